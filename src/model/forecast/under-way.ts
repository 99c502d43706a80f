// What a running campaign shows of itself, without a question to the scheduler.
import { highest } from '../../support/collections.js';
import type { Workload } from './forecast.js';
import type { Execution } from './measure.js';

const FEWEST_RUN_TIMES = 3;
const GRACE_SECONDS = 60;
const BETWEEN_JOBS_SECONDS = 5;

/** With short jobs, many of a campaign's slots are between two jobs at any moment. */
export function slotsInUse(running: number, executions: Execution[], now: number): number {
  const recent = executions.filter(({ endedAt }) => now - endedAt < BETWEEN_JOBS_SECONDS);
  return Math.max(running, new Set(recent.map(({ slot }) => slot)).size);
}

/** Jobs that all take far longer than any that has ended are not like those. */
export function isPredictable(work: Pick<Workload, 'runTimes' | 'running' | 'heldSlots'>): boolean {
  const { runTimes, running, heldSlots } = work;
  if (heldSlots === 0 || runTimes.length < FEWEST_RUN_TIMES) return false;
  const longest = 2 * highest(runTimes) + GRACE_SECONDS;
  return running.length === 0 || running.some(({ elapsed }) => elapsed <= longest);
}
