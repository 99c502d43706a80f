import { DcapiError, type ErrorDetails } from '../errors.js';
import type { Launch } from '../launcher/plan.js';
import type { JobEnd } from '../model/job-log.js';
import type { BackendName, Hold, Job, Limits, StoredResources, StoredSpec, Usage } from '../model/schema.js';
import type { UnitPaths } from '../storage/paths.js';

export interface JobRequest extends Launch {
  name: string;
  paths: UnitPaths;
  limits: Limits;
  /** Set for a member of a bundle. The members of one bundle have the very same object. */
  bundle?: BundlePlace | undefined;
}

export interface BundlePlace {
  /** Bundles of one group can share a call. */
  group: string;
  transfer: boolean;
  /** After this long the bundle starts no further member. 0 means never. */
  longestSeconds: number;
}

/** How many jobs of one size can run at once. */
export interface Slots {
  total: number;
  free: number;
}

export interface PreparedJob {
  /** Jobs of one group can share a call. */
  group: string;
  /** What the user wrote in the scheduler's own language. If one job is malformed, so are all with the same. */
  userCommands: string;
  bytes: number;
  /** What the journal must know of the job with this id. */
  facts(id: string): Pick<Job, 'transfer' | 'stdout' | 'stderr' | 'releases'>;
}

export interface Call {
  id: string;
  signal: AbortSignal;
  /** Hears which schedd has taken the jobs, where that need not be the back end's own place. */
  onPlace(place: string): void;
}

export interface JobRef {
  unit: string;
  id: string;
  call?: string | undefined;
}

export interface QueuedJob extends JobRef {
  /** `staged` is our own submit on hold; `leaving` has been removed, or has ended. */
  state: 'staged' | 'idle' | 'running' | 'held' | 'leaving';
  /** The queue calls a job running from the moment it has a slot, when its inputs have yet to be transferred. */
  isStarting?: boolean;
  hold?: Hold;
  end?: JobEnd;
  usage?: Usage;
}

export interface Obstacle {
  /** No slot that the pool has now could ever take the job. */
  hopeless: boolean;
  text: string;
}

/** Acting on a job that is gone, or is not in the state for it, does nothing. A scheduler that does not answer throws. */
export interface Backend<Prepared extends PreparedJob = PreparedJob> {
  readonly name: BackendName;
  /** The schedd or host that this process would talk to. */
  place(): Promise<string>;
  /** Throws if the unit could never run here. */
  check(request: JobRequest): void;
  /** What the unit needs and a bundle cannot offer, if anything. */
  cannotBundle(spec: StoredSpec): string | undefined;
  slots(resources: StoredResources, signal?: AbortSignal): Promise<Slots>;
  /** Whether the unit's files would be transferred to a sandbox. */
  transfers(spec: StoredSpec): Promise<boolean>;
  /** Writes what the job needs into its unit's directory. */
  prepare(request: JobRequest, transfer: boolean): Prepared;
  /** Queues all the jobs, or none, staged and tagged with the call. Returns their ids. */
  submit(jobs: Prepared[], call: Call): Promise<string[]>;
  /** The place that has jobs of a call, if that is known to be another than this one. */
  placeOf(call: string, signal: AbortSignal): Promise<string | undefined>;
  /** Lets staged jobs run. */
  start(jobs: JobRef[], signal?: AbortSignal): Promise<void>;
  remove(jobs: JobRef[], reason: string, which: 'all' | 'waiting', signal?: AbortSignal): Promise<void>;
  hold(jobs: JobRef[], signal?: AbortSignal): Promise<void>;
  release(jobs: JobRef[], resources: StoredResources, signal?: AbortSignal): Promise<void>;
  /** These jobs, or all of the instance, as far as they are in the queue. */
  queue(jobs: JobRef[] | 'all', signal?: AbortSignal): Promise<QueuedJob[]>;
  count(signal?: AbortSignal): Promise<number>;
  /** How these jobs, which were submitted after `since`, left the queue, as far as that is on record. */
  history(jobs: JobRef[], since: number, signal?: AbortSignal): Promise<QueuedJob[]>;
  /** The ids of those jobs that are held, and that their own periodic_release will not release. */
  stayingHeld(jobs: JobRef[], signal?: AbortSignal): Promise<string[]>;
  /** Why a queued job has not started. */
  explain(job: JobRef, signal?: AbortSignal): Promise<Obstacle>;
}

/**
 * - `transient`: nothing happened, and it may work later. `unknown`: the same, but something may have happened.
 * - `rejected`: a job of the call is unacceptable. `malformed`: the same, and the user's submit commands are the cause.
 * - `too many`: the call must be split. `full`: the site allows this user fewer jobs in the queue.
 * - `fatal`: no call can work from this process.
 */
export type Failure = 'transient' | 'unknown' | 'rejected' | 'malformed' | 'too many' | 'full' | 'fatal';

export class SchedulerError extends DcapiError {
  constructor(
    readonly failure: Failure,
    message: string,
    details?: ErrorDetails,
  ) {
    super(
      failure === 'rejected' || failure === 'malformed' ? 'SUBMIT_REJECTED' : 'SCHEDULER_UNREACHABLE',
      message,
      details,
    );
  }
}

export function isTransient(error: unknown): boolean {
  return error instanceof SchedulerError && (error.failure === 'transient' || error.failure === 'unknown');
}
