import { nextLimits } from '../../model/escalation.js';
import { type History, openAttempt, retriesUsed } from '../../model/history.js';
import { memberOf } from '../../model/member.js';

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
  // A bundle may hand its members back.
  const isBundled = memberOf(attempt.job?.id) !== undefined;
  return isBundled || awaitsSubmit || isStopping || hasRetriesLeft || hasStepsLeft || history.placesFiles;
}
