// What can be asked of one unit, state by state. Each command is defined here, and nowhere else.
import type { Obstacle } from '../../backends/backend.js';
import type { Backends } from '../../backends/backends.js';
import { checkMessage } from '../../box/box.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { DcapiError } from '../../errors.js';
import { type CheckedRoom, withRoom } from '../../model/limits.js';
import type { NewEntry, StoredResources } from '../../model/schema.js';
import { hasFailed, isSettled, queueState, type Status } from '../../model/status.js';
import { CANCELLED } from '../../model/verdict.js';
import { askForLiveLogs } from '../../storage/live-logs.js';
import { sendMessage } from '../../storage/outbox.js';
import { lstat, revalidate } from '../../support/files.js';
import { abortable, atMost, now, sleep } from '../../support/time.js';
import type { Plan } from '../create/planner.js';
import { type JournalWriter, writingTo } from '../journal-writer.js';
import type { Monitor } from '../monitor/monitor.js';
import type { StatusSync } from '../status-sync.js';
import { refOf } from '../submit/job-request.js';
import type { Submitter } from '../submit/submitter.js';
import type { UnitFiles } from '../unit-files.js';
import type { JobAction, JobActions } from './job-actions.js';

type Signal = AbortSignal | undefined;

const FIRST_REPEAT_MS = 1000;
const LONGEST_REPEAT_MS = 32_000;
const RELAY_START_MS = 10_000;
const MESSAGE = 'a message';

function wrongState(status: Status, rule: string): DcapiError {
  const state = status.result?.ok ? 'finished and ok' : (status.phase ?? status.state);
  return new DcapiError('WRONG_STATE', `${rule}, and this one is ${state}.`, { unit: status.name });
}

export class Commands {
  constructor(
    private readonly sync: StatusSync,
    private readonly writer: JournalWriter,
    private readonly files: UnitFiles,
    private readonly submitter: Submitter,
    private readonly actions: JobActions,
    private readonly backends: Backends,
    private readonly monitor: Monitor,
  ) {}

  async submit(unit: UnitRecord, signal: Signal): Promise<Status> {
    const { attempt } = this.sync.syncStatus(unit);
    await this.submitter.start(unit, Math.max(attempt, 1), 'submit', signal);
    return this.sync.syncStatus(unit);
  }

  async cancel(unit: UnitRecord, signal: Signal): Promise<Status> {
    this.sync.syncStatus(unit);
    const attempt = unit.history.attempts.length;
    await this.#request(unit, signal, () => {
      const { attempt: open, history } = unit;
      if (open?.job) return open.cancel ? undefined : { type: 'cancel', attempt: open.number };
      const state = history.attempts.at(-1)?.verdict?.state;
      if (state === 'finished' || state === 'aborted') return undefined;
      return { type: 'ended', attempt: open?.number ?? history.attempts.length + 1, verdict: CANCELLED };
    });
    return this.#ended(unit, signal, unit.attempt?.cancel ? unit.attempt.number : attempt);
  }

  async suspend(unit: UnitRecord, evict: boolean, signal: Signal): Promise<Status> {
    // A program with checkpoint files of its own never looks into its boxes, and loses nothing by an eviction.
    const force = evict || unit.spec.checkpoint !== undefined;
    for (let status = this.sync.syncStatus(unit); ; ) {
      if (status.state === 'ready') throw wrongState(status, 'Only a unit that has been submitted can be suspended');
      if (status.state !== 'running') return status;
      const what =
        'the request to suspend. Let it finish, or use force, which loses the work since its last checkpoint';
      if (!evict) await this.#needRelay(unit, what, signal);
      const { attempt } = status;
      await this.#request(unit, signal, () => {
        const open = unit.attempt;
        if (open?.number !== attempt || open.cancel || (open.suspend && (open.suspend.force || !force)))
          return undefined;
        return open.job
          ? { type: 'suspend', attempt, force }
          : { type: 'ended', attempt, verdict: { state: 'suspended', evicted: true } };
      });
      status = await this.#ended(unit, signal, attempt);
      // An automatic retry is suspended too, but somebody else's resume is theirs to keep.
      if (status.state !== 'running' || unit.history.attempts[attempt]?.cause !== 'retries') return status;
    }
  }

  async resume(unit: UnitRecord, signal: Signal): Promise<Status> {
    let status = this.sync.syncStatus(unit);
    if (status.phase === 'suspending') status = await this.#ended(unit, signal, status.attempt);
    if (status.state !== 'suspended' && status.state !== 'running')
      throw wrongState(status, 'Only a suspended unit can be resumed');
    await this.submitter.start(unit, status.attempt + Number(status.state === 'suspended'), 'resume', signal);
    return this.sync.syncStatus(unit);
  }

  async retry(unit: UnitRecord, room: CheckedRoom, signal: Signal): Promise<Status> {
    let status = this.sync.syncStatus(unit);
    if (status.phase === 'held') status = await this.cancel(unit, signal);
    if (hasFailed(status)) await this.files.refresh(unit);
    else if (unit.attempt?.cause !== 'retry')
      throw wrongState(status, 'Only a failed, aborted or held unit can be retried');
    const isRaised = room.timeLimit !== undefined || Object.keys(room.resources).length > 0;
    this.writer.update(
      unit,
      () => isRaised && { type: 'limits', limits: withRoom(unit.history.limits, room), raised: true },
    );
    await this.submitter.start(unit, status.attempt + Number(hasFailed(status)), 'retry', signal);
    return this.sync.syncStatus(unit);
  }

  /** Starts a unit anew with the files of a plan. `force` does so even if its job succeeds before it can be cancelled. */
  async restart(unit: UnitRecord, { spec, sources }: Plan, force: boolean, signal: Signal): Promise<void> {
    const status = await this.cancel(unit, signal);
    if (status.state === 'running' || (status.result?.ok && !force)) return;
    await this.files.adopt(unit, spec.files, sources);
    await this.submitter.start(unit, status.attempt + 1, 'retry', signal);
  }

  async hold(unit: UnitRecord, signal: Signal): Promise<Status> {
    const isBeingSubmitted = (status: Status): boolean =>
      status.phase === 'submitting' && unit.batch.instance.calls.isActive(unit.attempt?.call);
    const status = await this.monitor.until(unit, (each) => !isBeingSubmitted(each), signal);
    if (!unit.attempt?.job || status.phase === 'suspending')
      throw wrongState(status, 'Only a queued or executing unit can be held');
    return this.#repeatUntil(
      unit,
      { type: 'hold' },
      signal,
      (each) => isSettled(each) || each.attempt !== status.attempt,
    );
  }

  async release(unit: UnitRecord, resources: StoredResources, signal: Signal): Promise<Status> {
    const status = this.sync.syncStatus(unit);
    const more = Object.keys(resources).length > 0;
    if (status.phase !== 'held') {
      if (status.state === 'running' && !more) return status;
      throw wrongState(status, 'Only a held unit can be released');
    }
    // Whether a job needs a GPU at all is written into its requirements at submit.
    if (resources.gpus && !unit.history.limits.resources.gpus) {
      const message = 'A job that was submitted without GPUs cannot get any. Create a new unit.';
      throw new DcapiError('BAD_ARGUMENT', message, { unit: unit.name });
    }
    const currentHold = (): string => [unit.attempt?.number, unit.log.holdCount, unit.attempt?.observations].join();
    const hold = currentHold();
    this.writer.update(unit, () => {
      const { limits } = unit.history;
      return (
        more && {
          type: 'limits',
          limits: { ...limits, resources: { ...limits.resources, ...resources } },
          raised: true,
        }
      );
    });
    return this.#repeatUntil(
      unit,
      { type: 'release', resources },
      signal,
      ({ phase }) => phase !== 'held' || currentHold() !== hold,
    );
  }

  async send(unit: UnitRecord, text: string, signal: Signal): Promise<void> {
    checkMessage(text);
    const check = (): void => {
      const status = this.sync.syncStatus(unit);
      if (status.state === 'finished' || status.state === 'aborted')
        throw wrongState(status, 'Only a unit that has yet to end can get a message');
    };
    check();
    const waited = this.#needRelay(unit, MESSAGE, signal);
    // Without a wait, messages keep the order of the calls, awaited or not.
    if (waited) await waited.then(check);
    const { instance } = unit.batch;
    if (unit.history.attempts.every(({ job }) => !job)) instance.makeUnitDir(unit.id);
    writingTo(unit, () => sendMessage(instance.owners, unit.paths, text));
  }

  liveOutput(unit: UnitRecord): { stdout: string; stderr: string } | null {
    const { attempt } = unit.refresh();
    return attempt?.job?.transfer && !unit.member
      ? writingTo(unit, () => askForLiveLogs(unit.paths, attempt.number))
      : null;
  }

  async explain(unit: UnitRecord, signal: Signal): Promise<Obstacle | null> {
    const job = this.sync.syncStatus(unit).phase === 'queued' && unit.attempt?.job;
    if (!job) return null;
    const ref = refOf(unit, job);
    return (await this.backends.of(job, ref, unit.name)).explain(ref, signal);
  }

  /** Journals a cancel or suspend, so that it holds even if this process dies, and then carries it out. */
  async #request(unit: UnitRecord, signal: Signal, decide: () => NewEntry | undefined): Promise<void> {
    const job = unit.attempt?.job;
    if (job) await this.backends.of(job, refOf(unit, job), unit.name);
    this.writer.update(unit, decide);
    await abortable(this.actions.enforce(unit, { repeated: false }), signal);
  }

  /**
   * The log may show a state a moment before the queue has it, and then an action finds nothing to act on. Or the
   * scheduler is slow to log what it did, so the pauses grow. They end on the clock, so that many units repeat together.
   */
  async #repeatUntil(
    unit: UnitRecord,
    action: JobAction,
    signal: Signal,
    done: (status: Status) => boolean,
  ): Promise<Status> {
    for (let pause = FIRST_REPEAT_MS; ; pause = Math.min(2 * pause, LONGEST_REPEAT_MS)) {
      const status = this.sync.syncStatus(unit);
      const job = unit.attempt?.job;
      if (!job || done(status)) return status;
      await abortable(this.actions.apply(unit, job, action), signal);
      await atMost(2 * pause - (now() % pause), signal, (limited) => this.monitor.until(unit, done, limited));
    }
  }

  #ended(unit: UnitRecord, signal: Signal, attempt: number): Promise<Status> {
    return this.monitor.until(unit, (status) => status.state !== 'running' || status.attempt !== attempt, signal);
  }

  /** Undefined if the client can be reached, or will find its box when it starts. */
  #needRelay(unit: UnitRecord, what: string, signal: Signal): Promise<void> | undefined {
    const isBeyondReach = unit.member && unit.attempt?.job?.transfer && (what === MESSAGE || unit.log.executingSince);
    if (isBeyondReach) {
      const why = 'The unit is in a bundle, and shares no file system with this host';
      throw new DcapiError('NO_CHIRP', `${why}. So it cannot get ${what}.`, { unit: unit.name });
    }
    const isCutOff = (): boolean => {
      const { attempt, log, paths } = unit;
      if (!attempt?.job?.transfer || log.end || !queueState(attempt, log).executing) return false;
      return !(revalidate(paths.ours) && lstat(paths.relayMark(attempt.number)));
    };
    if (!isCutOff()) return undefined;
    const executingFor = Math.max(0, Date.now() - (unit.log.executingSince ?? Date.now()));
    return (async () => {
      for (const deadline = now() + RELAY_START_MS - executingFor; now() < deadline; ) {
        await sleep(100, signal);
        if (this.sync.syncStatus(unit) && !isCutOff()) return;
      }
      const why =
        'The job shares no file system with this host, and has not reached it over chirp. The site may have turned chirp off, the execute host may lack bash, or the inputs are still on their way';
      throw new DcapiError('NO_CHIRP', `${why}. So it cannot get ${what}.`, { unit: unit.name });
    })();
  }
}
