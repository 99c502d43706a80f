// The jobs that a number of units would become, as the submitter and the bundler make them.
import { automaticSizes, MANY_LOCAL, unitsPerCall } from '../bundle-sizes.js';

/** `implied` is the local back end's own choice when no size is asked for. */
export type Bundling = number | 'auto' | 'implied';

export interface SimulatedJob {
  units: number;
  /** When it is in the queue, in seconds from now. */
  queuedAt: number;
}

export interface Submitting {
  /** How many units go into the first of several calls, and into the others, if they are not bundled. */
  calls: [first: number, usual: number];
  /** The mean run time that the bundler would go by. */
  knownSeconds: number | undefined;
  longestSeconds: number;
}

/** A member needs no submit description, user log or job in the schedd. */
const MEMBER_SHARE_OF_SUBMIT = 0.3;
/** For the command to start and to load the instance. */
const STARTUP_SECONDS = 0.3;

export function jobsOf(
  count: number,
  bundling: Bundling,
  { calls, knownSeconds, longestSeconds }: Submitting,
  pool: { slots: number; overheadSeconds: number; submitSeconds: number },
): SimulatedJob[] {
  const perCall = (size: number): number => unitsPerCall(bundling === 'implied' ? undefined : bundling, size);
  const [first, usual] = [perCall(calls[0]), perCall(calls[1])];
  const jobs: SimulatedJob[] = [];
  let queuedAt = STARTUP_SECONDS;
  for (let left = count, most = count <= usual ? usual : first; left > 0; left -= most, most = usual) {
    const taken = Math.min(left, most);
    const size = bundling === 'implied' ? (taken >= MANY_LOCAL ? 'auto' : 1) : bundling;
    const sizes =
      size === 'auto'
        ? automaticSizes(taken, { ...pool, seconds: knownSeconds, longestSeconds }).flat()
        : Array.from({ length: Math.ceil(taken / size) }, (_, n) => Math.min(size, taken - n * size));
    queuedAt += pool.submitSeconds * (sizes.length + MEMBER_SHARE_OF_SUBMIT * (taken - sizes.length));
    for (const units of sizes) jobs.push({ units, queuedAt });
  }
  return jobs;
}
