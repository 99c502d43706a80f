// Wraps a back end so that each member of a bundle looks like a job of its own. All other jobs pass through.
import { Script } from '../../launcher/scripts.js';
import { HOLD } from '../../model/bundle-log.js';
import { bundleName, memberId, memberOf, schedulerId } from '../../model/member.js';
import { uploadsOf } from '../../model/placement.js';
import type { BackendName, StoredResources, StoredSpec } from '../../model/schema.js';
import { refuse } from '../../model/spec.js';
import { Removal } from '../../model/verdict.js';
import type { Bundle, MemberEntry } from '../../storage/bundles.js';
import type { Instance } from '../../storage/instance.js';
import { type Group, groupBy } from '../../support/collections.js';
import { nonce } from '../../support/crypto.js';
import { lstat } from '../../support/files.js';
import {
  type Backend,
  type Call,
  type JobRef,
  type JobRequest,
  type Obstacle,
  type PreparedJob,
  type QueuedJob,
  SchedulerError,
  type Slots,
} from '../backend.js';
import { carrierRequest } from './carrier.js';
import { MemberPlans } from './member-plans.js';
import { type Carried, membersIn, splitJobs } from './members.js';

interface PreparedMember extends PreparedJob {
  request: JobRequest;
  entry: MemberEntry;
  transfer: boolean;
  carrier?: ReturnType<PreparedJob['facts']>;
}

export class BundlingBackend implements Backend {
  readonly name: BackendName;
  readonly #plans = new MemberPlans();
  readonly #scripts: Record<'bundle' | 'relay', Script>;

  constructor(
    private readonly inner: Backend,
    private readonly instance: Instance,
  ) {
    this.name = inner.name;
    this.#scripts = { bundle: new Script(instance, 'bundle'), relay: new Script(instance, 'bundle-relay') };
  }

  place(): Promise<string> {
    return this.inner.place();
  }

  check(request: JobRequest): void {
    const [upload] = uploadsOf(request.spec)[0] ?? [];
    if (upload !== undefined && this.name === 'local')
      refuse(
        `The output ${upload} goes to a URL, which only HTCondor can upload to, and the back end is local. Give a path instead.`,
      );
    this.inner.check(request);
    const obstacle = (request.limits.bundle ?? 1) !== 1 && this.cannotBundle(request.spec);
    if (obstacle) refuse(`A bundle cannot offer ${obstacle}. Leave out one of the two.`);
  }

  cannotBundle(spec: StoredSpec): string | undefined {
    if (spec.checkpoint) return 'checkpoint files';
    if (spec.placement) return "the placement of a submit file's job";
    const [upload] = uploadsOf(spec)[0] ?? [];
    if (upload !== undefined) return `an output that goes to a URL, such as ${upload}`;
    const url = spec.inputs.find(({ mode }) => mode === 'url');
    return url ? `an input from a URL, such as ${url.name}` : this.inner.cannotBundle(spec);
  }

  transfers(spec: StoredSpec): Promise<boolean> {
    return this.inner.transfers(spec);
  }

  slots(resources: StoredResources, signal?: AbortSignal): Promise<Slots> {
    return this.inner.slots(resources, signal);
  }

  prepare(request: JobRequest, transfer: boolean): PreparedJob {
    if (!request.bundle) return this.inner.prepare(request, transfer);
    const { id, args } = request.spec;
    const plan = this.#plans.of(request, transfer);
    const member: PreparedMember = {
      request,
      transfer,
      entry: { id, timeLimit: request.limits.timeLimit, plan, args },
      group: `bundle ${request.bundle.group}`,
      userCommands: '',
      bytes: 0,
      facts: () => member.carrier ?? {},
    };
    return member;
  }

  async submit(jobs: PreparedJob[], call: Call): Promise<string[]> {
    if (!jobs[0]?.group.startsWith('bundle ')) return this.inner.submit(jobs, call);
    const bundles = [...groupBy(jobs as PreparedMember[], ({ request }) => request.bundle).values()];
    const carriers = bundles.map((members) => this.#prepareCarrier(members));
    const ids = new Map<PreparedJob, string>();
    try {
      for (const some of groupBy(carriers, ({ job }) => job.group).values()) {
        const submitted = await this.inner.submit(
          some.map(({ job }) => job),
          call,
        );
        for (const [n, { bundle, members }] of some.entries()) {
          const carrier = submitted[n] ?? '';
          for (const [index, member] of members.entries())
            ids.set(member, memberId({ carrier, bundle: bundle.name, index }));
        }
      }
    } catch (error) {
      if (!(error instanceof SchedulerError) || error.failure === 'unknown') throw error;
      if (ids.size > 0) throw new SchedulerError('unknown', error.message, { cause: error });
      for (const { bundle } of carriers) await this.instance.discard(bundle.dir);
      throw error;
    }
    return jobs.map((job) => ids.get(job) ?? '');
  }

  placeOf(call: string, signal: AbortSignal): Promise<string | undefined> {
    return this.inner.placeOf(call, signal);
  }

  /** Members that are not named have lost their journals, and must not run. */
  start(jobs: JobRef[], signal?: AbortSignal): Promise<void> {
    const { plain, carried } = splitJobs(this.instance, jobs);
    for (const { bundle, members } of carried) {
      const named = new Set(members);
      const losers = [...bundle.units.keys()].filter((index) => !named.has(index));
      if (losers.length > 0) bundle.requestStop({ which: 'all', members: losers, reason: Removal.requeue });
    }
    return this.inner.start([...plain, ...carried.map(({ carrier }) => carrier)], signal);
  }

  async remove(jobs: JobRef[], reason: string, which: 'all' | 'waiting', signal?: AbortSignal): Promise<void> {
    const { plain, carried } = splitJobs(this.instance, jobs);
    await this.inner.remove(plain, reason, which, signal);
    await this.#stop(carried, reason, which, signal);
  }

  /** A held member leaves its bundle, so that its siblings go on. */
  async hold(jobs: JobRef[], signal?: AbortSignal): Promise<void> {
    const { plain, carried } = splitJobs(this.instance, jobs);
    await this.inner.hold(plain, signal);
    await this.#stop(carried, HOLD, 'all', signal);
  }

  /** A member goes back to the queue, where it gets a new job with the unit's resources. */
  async release(jobs: JobRef[], resources: StoredResources, signal?: AbortSignal): Promise<void> {
    const { plain, carried } = splitJobs(this.instance, jobs);
    await this.inner.release(plain, resources, signal);
    await this.#stop(carried, Removal.requeue, 'waiting', signal);
  }

  async queue(jobs: JobRef[] | 'all', signal?: AbortSignal): Promise<QueuedJob[]> {
    if (jobs === 'all') return membersIn(this.instance, await this.inner.queue('all', signal));
    const { plain, carried } = splitJobs(this.instance, jobs);
    const open = carried.filter(({ bundle, members }) =>
      members.some((index) => !bundle.refresh(10).log.isOver(index)),
    );
    const found = await this.inner.queue([...plain, ...open.map(({ carrier }) => carrier)], signal);
    return membersIn(this.instance, found, carried);
  }

  count(signal?: AbortSignal): Promise<number> {
    return this.inner.count(signal);
  }

  async history(jobs: JobRef[], since: number, signal?: AbortSignal): Promise<QueuedJob[]> {
    const { plain, carried } = splitJobs(this.instance, jobs);
    const carriers = carried.map(({ carrier }) => carrier);
    const found = await this.inner.history([...plain, ...carriers], since, signal);
    const lost = carriers.filter((carrier) => !found.some(({ unit }) => unit === carrier.unit));
    // "No such job" is an empty answer, and so is that of a broken tool. A count is never empty.
    if (lost.length > 0) await this.inner.count(signal);
    const vanished = lost.map((carrier): QueuedJob => ({ ...carrier, state: 'leaving', end: { type: 'vanished' } }));
    return membersIn(this.instance, [...found, ...vanished], carried);
  }

  async stayingHeld(jobs: JobRef[], signal?: AbortSignal): Promise<string[]> {
    const { plain, carried } = splitJobs(this.instance, jobs);
    const staying = new Set(await this.inner.stayingHeld([...plain, ...carried.map(({ carrier }) => carrier)], signal));
    return jobs.flatMap(({ id }) => (staying.has(schedulerId(id)) ? id : []));
  }

  async explain(job: JobRef, signal?: AbortSignal): Promise<Obstacle> {
    const member = memberOf(job.id);
    if (!member) return this.inner.explain(job, signal);
    const { carrier, log, units } = this.instance.bundles.get(member.bundle).refresh();
    if (carrier.executingSince === undefined)
      return this.inner.explain({ ...job, unit: member.bundle, id: member.carrier }, signal);
    const ahead = units.slice(0, member.index).filter((_, index) => !log.isOver(index)).length;
    return { hopeless: false, text: `Its bundle is running as job ${member.carrier}. Units ahead of it: ${ahead}.` };
  }

  #prepareCarrier(members: Group<PreparedMember>): { bundle: Bundle; members: PreparedMember[]; job: PreparedJob } {
    const [{ transfer }] = members;
    const bundle = this.instance.bundles.get(bundleName(nonce()));
    this.#scripts.bundle.install();
    if (transfer) this.#scripts.relay.install();
    this.instance.makeUnitDir(bundle.name);
    bundle.writeMembers(members.map(({ entry }) => entry));
    const requests = members.map(({ request }) => request) as Group<JobRequest>;
    const job = this.inner.prepare(carrierRequest(bundle, requests, transfer, this.#scripts), transfer);
    // Only a submit template makes them depend on the job's id.
    const facts = job.facts('');
    for (const member of members) member.carrier = facts;
    return { bundle, members, job };
  }

  /** A running carrier confirms a request in its events. Any other will read it before it starts a member. */
  async #stop(all: Carried[], reason: string, which: 'all' | 'waiting', signal?: AbortSignal): Promise<void> {
    const carried = all.filter(({ bundle }) => lstat(bundle.dir));
    const numbers = carried.map(({ bundle, members }) => bundle.requestStop({ which, members, reason }));
    const queue = await this.inner.queue(
      carried.map(({ carrier }) => carrier),
      signal,
    );
    const states = new Map(queue.map(({ unit, state }) => [unit, state]));
    const emptied: JobRef[] = [];
    for (const [n, { bundle, carrier }] of carried.entries()) {
      const state = states.get(bundle.name);
      const isExecuting = bundle.refresh().carrier.executingSince !== undefined;
      if (state === 'running' || state === 'leaving' || (state && isExecuting)) continue;
      bundle.confirmStop(numbers[n] ?? 0);
      if (state && bundle.units.every((_, index) => bundle.log.isOver(index))) emptied.push(carrier);
    }
    await this.inner.remove(emptied, Removal.stray, 'all', signal);
  }
}
