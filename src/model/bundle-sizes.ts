// How many units go into each bundle.
import { mean } from './forecast/figures.js';
import type { BackendName, Limits } from './schema.js';

export const LARGEST_BUNDLE = 5000;
const LARGEST_AUTOMATIC = 2000;
/** Each call gives every slot a bundle of its own, so few calls make few jobs. No bundle spans two calls. */
const UNITS_PER_JOB_OF_A_CALL = 20;
/** The local back end bundles this many units by itself. */
export const MANY_LOCAL = 100;
/** The seconds of waiting members that make it worthwhile to take some back from a bundle. */
export const WORTH_TAKING_BACK = { local: 0.5, condor: 1 };
/** Run times are measured in hundredths of a second. */
const SHORTEST_SECONDS = 0.002;

export interface Conditions {
  slots: number;
  /** A unit's mean run time, if any has been measured. */
  seconds: number | undefined;
  /** How long a slot does nothing useful between two jobs. */
  overheadSeconds: number;
  /** After this long, a bundle starts no further member. */
  longestSeconds: number;
}

export function meanRunTime(runTimes: number[]): Conditions['seconds'] {
  return runTimes.length > 0 ? Math.max(mean(runTimes), SHORTEST_SECONDS) : undefined;
}

/** The local queue turns over quickly, so that a job with a higher priority never waits long behind a bundle. */
export function longestSeconds(backend: BackendName, { timeLimit = 1200 }: Limits): number {
  return backend === 'local' ? 5 : Math.min(1200, Math.max(60, timeLimit));
}

/**
 * The sizes in rounds, with a bundle for each slot in a round. Each round takes half of what is left, so the last
 * bundles are short and the slots finish together, however uneven the units are. Halving stops where a bundle would
 * spend more than a twentieth of its time on overhead. Without a measurement, the units are simply shared out.
 */
export function automaticSizes(count: number, conditions: Conditions): number[][] {
  const { slots, seconds, overheadSeconds, longestSeconds } = conditions;
  const fitting = seconds === undefined ? LARGEST_AUTOMATIC : Math.floor(longestSeconds / 2 / seconds);
  const largest = Math.max(1, Math.min(LARGEST_AUTOMATIC, fitting));
  const smallest = seconds === undefined ? largest : Math.ceil((20 * overheadSeconds) / seconds);
  const rounds: number[][] = [];
  for (let left = count; left > 0; ) {
    const half = Math.ceil(left / slots / 2);
    const taken = Math.min(left, slots * Math.min(largest, half < smallest ? 2 * half : half));
    const bundles = Math.min(slots, taken);
    rounds.push(Array.from({ length: bundles }, (_, n) => Math.floor((taken + bundles - 1 - n) / bundles)));
    left -= taken;
  }
  return rounds;
}

/** How many units with this setting are worth gathering for one submit call. */
export function unitsPerCall(bundle: Limits['bundle'], ordinary: number): number {
  if (bundle === undefined || bundle === 1) return ordinary;
  const wanted = UNITS_PER_JOB_OF_A_CALL * ordinary;
  return bundle === 'auto' ? wanted : Math.max(bundle, wanted - (wanted % bundle));
}
