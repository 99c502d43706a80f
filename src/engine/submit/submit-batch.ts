// Gets a batch of units into one queue: submit on hold under the call's tag, journal the job ids, sync, release.
import { type Backend, isTransient, type JobRef, type QueuedJob, SchedulerError } from '../../backends/backend.js';
import type { Backends } from '../../backends/backends.js';
import { notFound } from '../../catalog/unit-record.js';
import type { NewEntry } from '../../model/schema.js';
import { Removal } from '../../model/verdict.js';
import type { SubmitCalls } from '../../storage/submit-calls.js';
import { chunks, groupBy } from '../../support/collections.js';
import { paced } from '../../support/time.js';
import type { Bundler } from '../bundles/bundler.js';
import type { JournalWriter } from '../journal-writer.js';
import type { Lifetime } from '../lifetime.js';
import type { OldJobs } from './old-jobs.js';
import type { Preparer, Ready } from './preparer.js';
import type { QueueLimit } from './queue-limit.js';
import type { SubmitRequest } from './submit-request.js';

/** The schedd answers nobody else during a call, and the time for each job grows with the size of the call. */
export const BATCH = 500;
const MAX_CALL_BYTES = 2 ** 23;
const MANY_REFUSALS = 20;

type Placed = JobRef & { place: string };

export class SubmitBatch {
  #id = '';
  #place = '';
  /** Units that are prepared and have no job yet, by id. */
  readonly #ready = new Map<string, Ready>();
  /** Jobs that are in the journal and not yet released. */
  readonly #staged = new Map<SubmitRequest, Placed>();
  /** Jobs that lost the journal, and must never be released. */
  #strays: Placed[] = [];
  /** The queue may hold jobs of this call that we know nothing of. */
  #inDoubt = false;
  /** A schedd that a site's wrapper has picked may show a try's jobs only later, so the end of the call looks again. */
  #hasDoubted = false;
  /** The site takes no more jobs of this user. */
  #isFull = false;
  /** Since the last job that was accepted. */
  #refusals = 0;

  constructor(
    private readonly calls: SubmitCalls,
    private readonly writer: JournalWriter,
    private readonly preparer: Preparer,
    private readonly bundler: Bundler,
    private readonly oldJobs: OldJobs,
    private readonly limit: QueueLimit,
    private readonly lifetime: Lifetime,
    private readonly backends: Backends,
    private readonly backend: Backend,
    private readonly requests: SubmitRequest[],
  ) {}

  /** One try. After a failure, the next goes on from where this one stopped. */
  async try(signal: AbortSignal): Promise<void> {
    const { backend } = this;
    this.#place ||= await backend.place();
    this.#id ||= this.calls.begin({ backend: backend.name, place: this.#place });
    try {
      await this.#askTheQueue(signal);
      if (this.#waiting().length > 0) await this.limit.use(backend, signal, (room) => this.#fill(room, signal));
    } catch (error) {
      // The jobs that did get in need not sit out the others' backoff.
      await this.#release().catch(() => {});
      throw error;
    }
    await this.#release();
  }

  /** Leaves no job of this call on hold, or else leaves the call on record for whoever cleans up next. */
  async end(): Promise<void> {
    if (!this.#id) return;
    this.#inDoubt ||= this.#hasDoubted;
    try {
      await this.#askTheQueue(this.lifetime.closed);
      await this.#release();
      this.calls.finish(this.#id);
    } catch (error) {
      this.calls.abandon(this.#id);
      if (!isTransient(error)) throw error;
    }
  }

  #waiting(): SubmitRequest[] {
    return this.requests.filter((request) => !request.answered && !this.#staged.has(request));
  }

  /** Writes each request's entry, and returns the requests that had one. */
  #journal(requests: SubmitRequest[], entryOf: (request: SubmitRequest) => NewEntry | undefined): Set<SubmitRequest> {
    const byId = new Map(requests.map((request) => [request.unit.id, request]));
    const decide = ({ id }: { id: string }): NewEntry | undefined => {
      const request = byId.get(id);
      return request?.guard(() => entryOf(request));
    };
    const written = this.writer.updateAll(
      requests.map(({ unit }) => unit),
      decide,
    );
    for (const request of requests) if (request.unit.isDestroyed) request.fail(notFound(request.unit.name));
    return new Set(written.flatMap(({ id }) => byId.get(id) ?? []));
  }

  #assign(requests: SubmitRequest[], call: string | undefined): Set<SubmitRequest> {
    const written = this.#journal(requests, (request) => request.assignment(call));
    for (const request of requests) request.assigned(call, written.has(request));
    return written;
  }

  async #fill(room: number, signal: AbortSignal): Promise<void> {
    const all = this.#waiting();
    const bundles = await this.bundler.assign(
      this.backend,
      all.flatMap(({ unit }) => (this.#ready.has(unit.id) ? [] : unit)),
      signal,
    );
    const jobs = [
      ...groupBy(all, ({ unit }) => this.#ready.get(unit.id)?.bundle ?? bundles.get(unit) ?? unit).values(),
    ];
    await this.#defer(jobs.splice(room).flat());

    await this.preparer.directories.begin(jobs.flat().flatMap(({ unit }) => (bundles.has(unit) ? unit : [])));
    this.#assign(this.#waiting(), this.#id);
    const fresh = this.#waiting().filter(({ unit }) => !this.#ready.has(unit.id));
    await this.oldJobs.end(
      this.backend,
      fresh.map(({ unit }) => unit),
      signal,
    );
    await paced(fresh, async (request) => {
      const ready = await this.preparer.prepare(this.backend, request, bundles.get(request.unit));
      if (ready) this.#ready.set(request.unit.id, ready);
    });
    const ready = this.#waiting().flatMap(({ unit }) => this.#ready.get(unit.id) ?? []);
    for (const group of groupBy(ready, ({ job }) => job.group).values()) {
      const largest = Math.max(1, ...group.map(({ job }) => job.bytes));
      const most = largest > 1 ? Math.min(BATCH, Math.ceil(MAX_CALL_BYTES / largest)) : group.length;
      for (const some of chunks(group, most)) await this.#submit(some, signal);
    }
  }

  async #defer(requests: SubmitRequest[]): Promise<void> {
    await this.preparer.makeDurable([...this.#assign(requests, undefined)].map(({ unit }) => unit));
    for (const request of requests) request.succeed('deferred');
  }

  async #submit(all: Ready[], signal: AbortSignal): Promise<void> {
    const some = all.filter(({ request }) => !request.answered);
    if (some.length === 0) return;
    if (this.#isFull) return this.#defer(some.map(({ request }) => request));
    const places = new Set<string>();
    let ids: string[];
    try {
      this.#inDoubt = true;
      const call = { id: this.#id, signal, onPlace: (place: string) => places.add(place) };
      ids = await this.backend.submit(
        some.map(({ job }) => job),
        call,
      );
      if (places.size > 1) throw new SchedulerError('unknown', 'The jobs of one call have gone to several schedds.');
    } catch (error) {
      if (!(error instanceof SchedulerError)) throw error;
      this.#inDoubt = error.failure === 'unknown';
      if (this.#inDoubt) await this.#askTheQueue(signal).catch(() => {});
      if (some.every(({ request }) => this.#staged.has(request))) return;
      if (isTransient(error) || error.failure === 'fatal') throw error;
      return this.#narrow(some, error, signal);
    }
    this.#refusals = 0;
    const refs = some.map(({ request }, index) => ({ unit: request.unit.id, id: ids[index] ?? '', call: this.#id }));
    await this.#recordJobs(refs, [...places][0] ?? this.#place);
    this.#inDoubt = false;
  }

  /** One bad job, or one too many, fails its whole call, and the message does not say which. */
  async #narrow(some: Ready[], error: SchedulerError, signal: AbortSignal): Promise<void> {
    if (error.failure === 'full') await this.limit.beforeFilling(this.backend);
    // When the site refuses job after job, the cause is what they have in common.
    const byCommands =
      error.failure === 'malformed' || (error.failure === 'rejected' && this.#refusals >= MANY_REFUSALS);
    const kinds = [...groupBy(some, (one) => (byCommands ? one.job.userCommands : (one.bundle ?? one))).values()];
    if (kinds.length > 1) {
      for (const half of chunks(kinds, Math.ceil(kinds.length / 2))) await this.#submit(half.flat(), signal);
    } else if (error.failure === 'full') {
      this.#isFull = true;
      await this.limit.learn(this.backend, signal);
      await this.#defer(some.map(({ request }) => request));
    } else {
      this.#refusals += 1;
      for (const { request } of some) request.guard(() => request.refuse(error));
    }
  }

  async #recordJobs(refs: JobRef[], place: string): Promise<void> {
    await this.preparer.directories.finish(this.requests);
    const found = new Map<SubmitRequest, { ready: Ready; ref: JobRef }>();
    const spare: JobRef[] = [];
    for (const ref of refs) {
      const ready = this.#ready.get(ref.unit);
      if (ready && !found.has(ready.request)) found.set(ready.request, { ready, ref });
      else spare.push(ref);
    }
    const written = this.#journal([...found.keys()], (request) => {
      const { ready, ref } = found.get(request) as { ready: Ready; ref: JobRef };
      const where = { id: ref.id, backend: this.backend.name, place, call: this.#id };
      return request.queued(Object.assign(where, ready.facts, ready.job.facts(ref.id)));
    });
    for (const [request, { ref }] of found) {
      this.#ready.delete(ref.unit);
      if (written.has(request)) this.#staged.set(request, { ...ref, place });
      else if (spare.push(ref)) request.succeed('busy');
    }
    for (const ref of spare) this.#strays.push({ ...ref, place });
  }

  // `condor_submit` can fail, or be killed, after the schedd has committed its jobs.
  async #askTheQueue(signal: AbortSignal): Promise<void> {
    if (!this.#inDoubt) return;
    this.#hasDoubted = true;
    const known = new Set([...this.#staged.values(), ...this.#strays].map(({ id, place }) => `${place} ${id}`));
    const places = [this.#place, (await this.backend.placeOf(this.#id, signal)) ?? []].flat();
    for (const place of places) {
      const queue = await (await this.#at(place)).queue('all', signal);
      const isNew = ({ call, state, id }: QueuedJob): boolean =>
        call === this.#id && state === 'staged' && !known.has(`${place} ${id}`);
      await this.#recordJobs(queue.filter(isNew), place);
    }
    this.#inDoubt = false;
  }

  async #at(place: string): Promise<Backend> {
    return (
      (place !== this.#place && (await this.backends.locate({ backend: this.backend.name, place }))) || this.backend
    );
  }

  async #release(): Promise<void> {
    const { closed, log } = this.lifetime;
    if (this.#staged.size > 0) await this.preparer.makeDurable([...this.#staged.keys()].map(({ unit }) => unit));
    for (const [place, staged] of groupBy(this.#staged, ([, job]) => job.place)) {
      this.writer.flushHints();
      await (await this.#at(place)).start(
        staged.map(([, job]) => job),
        closed,
      );
      for (const [request, { id }] of staged) {
        this.#staged.delete(request);
        log('info', `Submitted ${request.unit.name} as job ${id}`);
        request.succeed('done');
      }
    }
    for (const [place, jobs] of groupBy(this.#strays, (job) => job.place))
      await (await this.#at(place)).remove(jobs, Removal.stray, 'all', closed);
    this.#strays = [];
  }
}
