// What can be asked of one unit, state by state.
import { checkMessage } from '../box/box.js';
import { DcapiError } from '../errors.js';
import { listDir, lstat } from '../support/files.js';
import { abortable, atMost, sleep } from '../support/time.js';
import { sendMessage } from '../workunit/outbox.js';
import type { UnitRecord } from '../workunit/record.js';
import { refreshSnapshot } from '../workunit/restart.js';
import { hasFailed, isSettled, type Status, standing } from '../workunit/status.js';
import type { NewEntry, StoredResources } from '../workunit/stored.js';
import { CANCELLED } from '../workunit/verdict.js';
import type { Context } from './context.js';
import type { Monitor } from './follow/monitor.js';
import { until } from './follow/until.js';
import type { Order, Orders } from './orders.js';
import type { Submitter } from './submit/submitter.js';

type Signal = AbortSignal | undefined;

const FIRST_REPEAT_MS = 1000;
const LONGEST_REPEAT_MS = 32_000;
const RELAY_START_MS = 10_000;

function wrongState(status: Status, rule: string): DcapiError {
  const now = status.result?.ok ? 'finished and ok' : (status.phase ?? status.state);
  return new DcapiError('WRONG_STATE', `${rule}, and this one is ${now}.`, { unit: status.name });
}

export class Control {
  constructor(
    private readonly context: Context,
    private readonly submitter: Submitter,
    private readonly orders: Orders,
    private readonly monitor: Monitor,
  ) {}

  async submit(record: UnitRecord, signal: Signal): Promise<Status> {
    const { attempt } = record.look();
    await this.submitter.start(record, Math.max(attempt, 1), 'submit', signal);
    return record.look();
  }

  async cancel(record: UnitRecord, signal: Signal): Promise<Status> {
    record.look();
    await this.#ask(record, signal, () => {
      const { attempt: open, history } = record;
      if (open?.job) return open.cancel ? undefined : { type: 'cancel', attempt: open.number };
      const state = history.attempts.at(-1)?.verdict?.state;
      if (state === 'finished' || state === 'aborted') return undefined;
      return { type: 'ended', attempt: open?.number ?? history.attempts.length + 1, verdict: CANCELLED };
    });
    return this.#ended(record, signal);
  }

  async suspend(record: UnitRecord, force: boolean, signal: Signal): Promise<Status> {
    for (let status = record.look(); ; ) {
      if (status.state === 'ready') throw wrongState(status, 'Only a unit that has been submitted can be suspended');
      if (status.state !== 'running') return status;
      if (!force)
        await this.#needRelay(
          record,
          'the request to suspend. Let it finish, or use force, which loses the work since its last checkpoint',
          signal,
        );
      const { attempt } = status;
      await this.#ask(record, signal, () => {
        const open = record.attempt;
        if (open?.number !== attempt || open.cancel || (open.suspend && (open.suspend.force || !force)))
          return undefined;
        return open.job
          ? { type: 'suspend', attempt, force }
          : { type: 'ended', attempt, verdict: { state: 'suspended', evicted: true } };
      });
      status = await this.#ended(record, signal, attempt);
      // A failure that is being retried has not settled the unit, but somebody else's resume is theirs to keep.
      if (status.state !== 'running' || record.refresh().history.attempts[attempt]?.cause !== 'retries') return status;
    }
  }

  async resume(record: UnitRecord, signal: Signal): Promise<Status> {
    let status = record.look();
    if (status.phase === 'suspending') status = await this.#ended(record, signal);
    if (status.state !== 'suspended' && status.state !== 'running')
      throw wrongState(status, 'Only a suspended unit can be resumed');
    await this.submitter.start(record, status.attempt + Number(status.state === 'suspended'), 'resume', signal);
    return record.look();
  }

  async retry(record: UnitRecord, signal: Signal): Promise<Status> {
    let status = record.look();
    if (status.phase === 'held') status = await this.cancel(record, signal);
    if (hasFailed(status)) {
      for (const source of await refreshSnapshot(record, this.context.store, this.context.digests)) {
        this.context.log('warning', `${source} is gone, so ${record.name} is retried with the copy that it has`);
      }
    } else if (record.attempt?.cause !== 'retry')
      throw wrongState(status, 'Only a failed, aborted or held unit can be retried');
    await this.submitter.start(record, status.attempt + Number(hasFailed(status)), 'retry', signal);
    return record.look();
  }

  async hold(record: UnitRecord, signal: Signal): Promise<Status> {
    const status = await this.#when(
      record,
      signal,
      (each, now) => each.phase !== 'submitting' || !now.instance.calls.isActive(now.attempt?.call),
    );
    if (!record.refresh().attempt?.job || status.phase === 'suspending')
      throw wrongState(status, 'Only a queued or executing unit can be held');
    return this.#insist(record, { type: 'hold' }, signal, (each) => isSettled(each) || each.attempt !== status.attempt);
  }

  async release(record: UnitRecord, resources: StoredResources, signal: Signal): Promise<Status> {
    const status = record.look();
    const more = Object.keys(resources).length > 0;
    if (status.phase !== 'held') {
      if (status.state === 'running' && !more) return status;
      throw wrongState(status, 'Only a held unit can be released');
    }
    // Whether a job needs a GPU at all is written into its requirements at submit.
    if (resources.gpus && !record.resources.gpus) {
      throw new DcapiError('BAD_ARGUMENT', 'A job that was submitted without GPUs cannot get any. Create a new unit.', {
        unit: record.name,
      });
    }
    if (more) record.update(() => ({ type: 'resources', resources }));
    const holdOf = ({ log, attempt }: UnitRecord): string =>
      [attempt?.number, log.holdCount, attempt?.observations].join();
    const hold = holdOf(record);
    return this.#insist(
      record,
      { type: 'release', resources },
      signal,
      (each, now) => each.phase !== 'held' || holdOf(now) !== hold,
    );
  }

  async send(record: UnitRecord, text: string, signal: Signal): Promise<void> {
    checkMessage(text);
    const check = (status: Status): void => {
      if (status.state === 'finished' || status.state === 'aborted')
        throw wrongState(status, 'Only a unit that has yet to end can get a message');
    };
    check(record.look());
    const waited = this.#needRelay(record, 'a message', signal);
    // Without a wait, messages keep the order of the calls, awaited or not.
    if (waited) check(await waited.then(() => record.look()));
    sendMessage(record, text);
  }

  /** Journals a cancel or suspend, so that it holds even if this process dies, and then carries it out. */
  async #ask(record: UnitRecord, signal: Signal, decide: () => NewEntry | undefined): Promise<void> {
    const job = record.attempt?.job;
    if (job) await this.context.backends.of(job, record.name);
    if (record.update(decide)) this.context.changed([record.id]);
    await abortable(this.orders.enforce(record, { repeated: false }), signal);
  }

  /**
   * The log may show a state a moment before the queue has it, and then an order finds nothing to act on. Or the
   * scheduler is slow to log what it did, so the pauses grow. They end on the clock, so that many units repeat together.
   */
  async #insist(
    record: UnitRecord,
    order: Order,
    signal: Signal,
    done: (status: Status, record: UnitRecord) => boolean,
  ): Promise<Status> {
    for (let pause = FIRST_REPEAT_MS; ; pause = Math.min(2 * pause, LONGEST_REPEAT_MS)) {
      const status = record.look();
      const job = record.attempt?.job;
      if (!job || done(status, record)) return status;
      await abortable(this.orders.give(record, job, order), signal);
      this.context.changed([record.id]);
      await atMost(2 * pause - (Date.now() % pause), signal, (limited) => this.#when(record, limited, done));
    }
  }

  #ended(record: UnitRecord, signal: Signal, attempt: number = record.history.attempts.length): Promise<Status> {
    return this.#when(record, signal, (status) => status.state !== 'running' || status.attempt !== attempt);
  }

  async #when(
    record: UnitRecord,
    signal: Signal,
    test: (status: Status, record: UnitRecord) => boolean,
  ): Promise<Status> {
    const status = record.look();
    if (test(status, record)) return status;
    const unit = { id: record.id, name: record.name, nonce: record.spec.nonce };
    return (await until(this.monitor, unit, (seen) => test(seen.status, seen.record ?? record), signal)).status;
  }

  /** Undefined if the client can be reached, or will find its box when it starts. */
  #needRelay(record: UnitRecord, what: string, signal: Signal): Promise<void> | undefined {
    const cutOff = (): boolean => {
      const { attempt, log, paths } = record;
      if (!attempt?.job?.transfer || log.end || !standing(attempt, log).executing) return false;
      // The listing refreshes an NFS cache.
      return !(listDir(paths.ours) && lstat(paths.relayMark(attempt.number)));
    };
    if (!cutOff()) return undefined;
    const deadline = Math.min(record.log.executingSince ?? Date.now(), Date.now()) + RELAY_START_MS;
    return (async () => {
      while (Date.now() < deadline) {
        await sleep(100, signal);
        if (record.look() && !cutOff()) return;
      }
      const why =
        'The job shares no file system with this host, and has not reached it over chirp: the site may have turned chirp off, or the inputs are still on their way';
      throw new DcapiError('NO_CHIRP', `${why}. So it cannot get ${what}.`, { unit: record.name });
    })();
  }
}
