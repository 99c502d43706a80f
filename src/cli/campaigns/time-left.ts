// Estimates when a campaign will end.

export interface Evidence {
  /** The seconds that successful units took. */
  durations: number[];
  executing: number;
  /** Units that will start without anybody's help. */
  waiting: number;
  /** Undefined if the last unit to succeed is not known. */
  secondsSinceLastSuccess?: number | undefined;
}

const FEWEST_DURATIONS = 3;
const GRACE_SECONDS = 60;

/** Assumes that the campaign keeps the slots that it has now. Null if there is too little to go by. */
export function secondsLeft({ durations, executing, waiting, secondsSinceLastSuccess = 0 }: Evidence): number | null {
  if (executing === 0 || durations.length < FEWEST_DURATIONS) return null;
  const mean = durations.reduce((sum, seconds) => sum + seconds, 0) / durations.length;
  // The log has whole seconds, and the scheduler's own delays outweigh such short jobs.
  if (mean < 1) return null;
  // Jobs that take far longer than any that has ended are not like those.
  if (secondsSinceLastSuccess > 2 * Math.max(...durations) + GRACE_SECONDS) return null;
  // On average an executing job is half done.
  return Math.round(mean * (waiting / executing + 0.5));
}
