import { nextLimits } from '../../model/escalation.js';
import { type History, openAttempt, retriesUsed } from '../../model/history.js';

/**
 * Whether a unit may come to a point where only a dcapi process can move it on. `beingSubmitted` says that a live
 * process is submitting its open attempt.
 */
export function needsSupervisor(history: History, beingSubmitted: boolean): boolean {
  const attempt = openAttempt(history);
  if (!attempt) return false;
  const awaitsSubmit = !attempt.job && !beingSubmitted;
  const isStopping = attempt.cancel === true || attempt.suspend !== undefined;
  const hasRetriesLeft = retriesUsed(history) < (history.limits.retries ?? 0);
  const hasStepsLeft = nextLimits(history.limits, ['memory', 'time']) !== undefined;
  return awaitsSubmit || isStopping || hasRetriesLeft || hasStepsLeft;
}
