// Gets a batch of units into one queue: submit on hold under the call's tag, journal the job ids, sync, release.
import {
  type Backend,
  type JobRef,
  type JobRequest,
  mayPass,
  type PreparedJob,
  SchedulerError,
} from '../../backend/backend.js';
import { DcapiError, hasCode } from '../../errors.js';
import { chunks, groupBy } from '../../support/collections.js';
import { makeDurable } from '../../support/durable.js';
import { stat } from '../../support/files.js';
import { paced } from '../../support/time.js';
import type { UnitRecord } from '../../workunit/record.js';
import { prepareAttempt, refreshSnapshot } from '../../workunit/restart.js';
import type { Job } from '../../workunit/stored.js';
import { Removal } from '../../workunit/verdict.js';
import type { Context } from '../context.js';
import { endOldJobs } from './old-jobs.js';
import type { Room } from './room.js';
import type { Ticket } from './ticket.js';

const MAX_CALL_BYTES = 2 ** 23;

interface Ready {
  ticket: Ticket;
  job: PreparedJob;
  logStart: Job['logStart'];
}

function requestOf({ name, paths, spec, resources }: UnitRecord, attempt: number): JobRequest {
  return { name, paths, spec, attempt, resources };
}

export class SubmitCall {
  #id = '';
  #place = '';
  /** Units that are prepared and have no job yet, by id. */
  readonly #ready = new Map<string, Ready>();
  /** Jobs that are in the journal and not yet released. */
  readonly #staged = new Map<Ticket, JobRef>();
  /** Jobs that lost the journal, and must never be released. */
  #strays: JobRef[] = [];
  /** The queue may hold jobs of this call that we know nothing of. */
  #inDoubt = false;

  constructor(
    private readonly context: Context,
    private readonly backend: Backend,
    private readonly tickets: Ticket[],
    private readonly room: Room,
  ) {}

  /** One try. After a failure, the next goes on from where this one stopped. */
  async try(signal: AbortSignal): Promise<void> {
    const { backend, context } = this;
    this.#place ||= await backend.place();
    this.#id ||= context.instance.calls.begin({
      backend: backend.name,
      place: this.#place,
      units: this.tickets.map(({ record }) => record.id),
    });
    try {
      await this.#findOut(signal);
      if (this.#waiting().length > 0) await this.room.use(backend, signal, (room) => this.#fill(room, signal));
    } catch (error) {
      // The jobs that did get in need not sit out the others' backoff.
      await this.#release().catch(() => {});
      throw error;
    }
    await this.#release();
  }

  /** Leaves no job of this call on hold, or else leaves the call on record for whoever cleans up next. */
  async end(): Promise<void> {
    const { calls } = this.context.instance;
    if (!this.#id) return;
    try {
      await this.#findOut(this.context.closed);
      await this.#release();
      calls.finish(this.#id);
    } catch (error) {
      calls.abandon(this.#id);
      if (!mayPass(error)) throw error;
    }
  }

  #waiting(): Ticket[] {
    return this.tickets.filter((ticket) => !ticket.settled && !this.#staged.has(ticket));
  }

  async #fill(room: number, signal: AbortSignal): Promise<void> {
    const waiting = this.#waiting();
    await this.#defer(waiting.slice(room));
    await paced(waiting.slice(0, room), (ticket) => ticket.guard(() => ticket.claim(this.#id)));
    const fresh = this.#waiting().filter(({ record }) => !this.#ready.has(record.id));
    this.context.changed(fresh.map(({ record }) => record.id));
    await endOldJobs(
      this.context,
      this.backend,
      fresh.map(({ record }) => record),
      signal,
    );
    await paced(fresh, (ticket) => this.#prepare(ticket));
    const ready = this.#waiting().flatMap(({ record }) => this.#ready.get(record.id) ?? []);
    for (const group of groupBy(ready, ({ job }) => job.group).values()) {
      const largest = Math.max(1, ...group.map(({ job }) => job.bytes));
      for (const some of chunks(group, Math.ceil(MAX_CALL_BYTES / largest))) await this.#submit(some, signal);
    }
  }

  async #defer(tickets: Ticket[]): Promise<void> {
    const written: UnitRecord[] = [];
    await paced(tickets, (ticket) => ticket.guard(() => ticket.claim(undefined)) && written.push(ticket.record));
    await makeDurable(written.map(({ paths }) => paths.dir));
    this.context.changed(written.map(({ id }) => id));
    for (const ticket of tickets) ticket.succeed('deferred');
  }

  async #prepare(ticket: Ticket): Promise<void> {
    const { record } = ticket;
    try {
      if (ticket.settled) return;
      await this.#fetchMissingExecutable(record);
      await prepareAttempt(record, () => record.refresh() && ticket.isOurs());
      const job = await this.backend.prepare(requestOf(record, ticket.attempt));
      const log = stat(record.paths.named('CondorLog'));
      this.#ready.set(record.id, {
        ticket,
        job,
        logStart: log?.size ? { inode: log.ino, offset: log.size } : undefined,
      });
    } catch (error) {
      if (error instanceof SchedulerError) throw error;
      if (hasCode(error, 'BAD_SPEC')) ticket.guard(() => ticket.refuse(error));
      else ticket.fail(error);
    }
  }

  // A unit of the C master may have come to us without the copy of its program.
  async #fetchMissingExecutable(record: UnitRecord): Promise<void> {
    const { name } = record.spec.executable;
    if (!record.spec.adopted || !name || stat(record.paths.file(name))) return;
    const [gone] = await refreshSnapshot(record, this.context.store, this.context.digests);
    if (gone)
      throw new DcapiError(
        'BAD_CONFIG',
        `The unit's directory lacks its executable ${name}, and ${gone} does not exist either.`,
        { unit: record.name },
      );
  }

  async #submit(all: Ready[], signal: AbortSignal): Promise<void> {
    const some = all.filter(({ ticket }) => !ticket.settled);
    if (some.length === 0) return;
    let ids: string[];
    try {
      this.#inDoubt = true;
      const hintLog = this.context.hints.jobLog(this.backend.name);
      ids = await this.backend.submit(
        some.map(({ job }) => job),
        { id: this.#id, hintLog, signal },
      );
    } catch (error) {
      if (!(error instanceof SchedulerError)) throw error;
      this.#inDoubt = error.failure === 'unknown';
      if (this.#inDoubt) await this.#findOut(signal).catch(() => {});
      if (some.every(({ ticket }) => this.#staged.has(ticket))) return;
      if (mayPass(error) || error.failure === 'fatal') throw error;
      return this.#narrow(some, error, signal);
    }
    await paced(some.entries(), ([index, { ticket }]) => this.#journal(ticket.record.id, ids[index] ?? ''));
    this.#inDoubt = false;
  }

  /** One bad job fails its whole call, and the message does not say which. */
  async #narrow(some: Ready[], error: SchedulerError, signal: AbortSignal): Promise<void> {
    const kinds =
      error.failure === 'malformed' ? [...groupBy(some, ({ job }) => job.wording).values()] : some.map((one) => [one]);
    if (kinds.length === 1) for (const { ticket } of some) ticket.guard(() => ticket.refuse(error));
    else for (const half of chunks(kinds, Math.ceil(kinds.length / 2))) await this.#submit(half.flat(), signal);
  }

  #journal(unit: string, id: string): void {
    const ref = { unit, id, call: this.#id };
    const ready = this.#ready.get(unit);
    this.#ready.delete(unit);
    const job = ready && {
      id,
      backend: this.backend.name,
      place: this.#place,
      call: this.#id,
      logStart: ready.logStart,
      ...ready.job.facts(id),
    };
    if (job && ready.ticket.guard(() => ready.ticket.queue(job))) {
      this.#staged.set(ready.ticket, ref);
      return;
    }
    this.#strays.push(ref);
    ready?.ticket.succeed('busy');
  }

  // `condor_submit` can fail, or be killed, after the schedd has committed its jobs.
  async #findOut(signal: AbortSignal): Promise<void> {
    if (!this.#inDoubt) return;
    const known = new Set([...this.#staged.values(), ...this.#strays].map(({ id }) => id));
    for (const { call, state, unit, id } of await this.backend.queue('all', signal)) {
      if (call === this.#id && state === 'staged' && !known.has(id)) this.#journal(unit, id);
    }
    this.#inDoubt = false;
  }

  async #release(): Promise<void> {
    const { backend, context } = this;
    const staged = [...this.#staged];
    if (staged.length > 0) {
      // After a power cut, no job may have run that its unit's journal does not know.
      await makeDurable(staged.map(([{ record }]) => record.paths.dir));
      context.changed(staged.map(([, { unit }]) => unit));
      await backend.start(
        staged.map(([, job]) => job),
        context.closed,
      );
      this.#staged.clear();
      for (const [ticket, { id }] of staged) {
        context.log('info', `Submitted ${ticket.record.name} as job ${id}`);
        ticket.succeed('done');
      }
    }
    if (this.#strays.length > 0) await backend.remove(this.#strays, Removal.stray, 'all', context.closed);
    this.#strays = [];
  }
}
