// How an attempt ended: a pure function of the job's end, what we had asked for, and what the job left behind.
import os from 'node:os';
import { nextLimits, type Resource, resourcesNamedIn, resourcesOutgrown } from './escalation.js';
import { type Attempt, type History, retriesUsed } from './history.js';
import type { JobEnd, JobLog } from './job-log.js';
import type { ArgumentUse, Hold, NewEntry, Verdict } from './schema.js';

/** A back end puts these into the reason of an abort event, which is how we know a removal of our own. */
export const Removal = {
  cancel: 'dcapi: cancelled',
  suspend: 'dcapi: suspended',
  stray: 'dcapi: not the job of any attempt',
  moved: 'dcapi: moved',
  outgrown: 'dcapi: moving to the next step',
  requeue: 'dcapi: back to the queue',
  alone: 'dcapi: to a job of its own',
  timeLimit: 'DcapiTimeLimit',
  vanished: 'The job vanished',
} as const;

export const CANCELLED: Verdict = { state: 'aborted', cause: 'cancelled', reason: 'The unit was cancelled' };

export interface LeftBehind {
  acknowledged: boolean;
  outputs: string[];
  missing: string[];
  /** Files used in place that were not as submitted. */
  changed?: string[];
  fault?: string;
  arguments?: ArgumentUse[];
  stderrTail?: string;
  seconds?: number;
  boxless?: boolean;
}

export function isOk(verdict: Verdict | undefined): boolean {
  return verdict?.state === 'finished' && verdict.exitCode === 0 && verdict.missing.length === 0 && !verdict.fault;
}

/** Whether the attempt ended for a reason that says nothing about the work, so that asking for it again starts it. */
export function wasVoid(verdict: Verdict | undefined): boolean {
  return verdict?.state === 'aborted' && (verdict.cause === 'changed' || verdict.cause === 'copied');
}

export function wasInterrupted(verdict: Verdict | undefined): boolean {
  return (
    verdict?.state === 'suspended' ||
    (verdict?.state === 'aborted' &&
      ['time limit', 'vanished', 'site policy', 'moved', 'outgrown'].includes(verdict.cause))
  );
}

export function changedVerdict(files: string[]): Verdict {
  const reason = `${files.join(', ')} changed after the unit was submitted, so it has no result. A retry uses the new content. If the job itself writes there, give it a copy and not a link`;
  return { state: 'aborted', cause: 'changed', reason };
}

export function endAttempt(history: History, attempt: Attempt, log: JobLog, end: JobEnd, left: LeftBehind): NewEntry {
  const goesBack =
    end.type === 'abort' && leavesBundle(end.reason) && !attempt.cancel && !attempt.suspend && log.usage.starts === 0;
  if (goesBack) return { type: 'requeued', attempt: attempt.number, alone: end.reason === Removal.alone || undefined };
  const judged = judge(history.limits.timeLimit, attempt, log, end, left);
  const limits = nextLimits(history.limits, outgrownBy(judged, attempt, log, end));
  const verdict: Verdict =
    limits && judged.state === 'aborted' && (judged.cause === 'removed' || judged.cause === 'site policy')
      ? { ...judged, cause: 'outgrown' }
      : judged;
  const retry = deservesRetry(verdict) && retriesUsed(history) < history.limits.retries ? 'retry' : undefined;
  const moved = verdict.state === 'aborted' && (verdict.cause === 'moved' || verdict.cause === 'unbundled');
  return {
    type: 'ended',
    attempt: attempt.number,
    verdict,
    usage: log.usage,
    holds: log.holds.length > 0 ? log.holds : undefined,
    arguments: left.arguments,
    seconds: left.seconds,
    boxless: left.boxless,
    // The log has whole seconds, so a short job may seem to have ended before it began.
    endedAt: log.endedAt && Math.max(log.endedAt, attempt.startedAt),
    again: attempt.cancel ? undefined : moved || limits ? 'free' : retry,
    limits,
  };
}

function leavesBundle(reason: string): boolean {
  return reason === Removal.requeue || reason === Removal.alone;
}

function lastHold({ observed }: Attempt, log: JobLog): Hold | undefined {
  return observed?.hold ?? log.holds.at(-1);
}

function outgrownBy(verdict: Verdict, attempt: Attempt, log: JobLog, end: JobEnd): Resource[] {
  if (verdict.state !== 'aborted' || !('reason' in end)) return [];
  const hold = lastHold(attempt, log);
  if (verdict.cause === 'outgrown') return hold ? resourcesOutgrown(hold) : [];
  if (verdict.cause === 'time limit') return ['time'];
  // A reason may quote our own part of periodic_remove, and a person's removal is a decision.
  const isPolicy = verdict.cause === 'site policy' || (verdict.cause === 'removed' && !isByPerson(end.reason));
  return isPolicy ? resourcesNamedIn(end.reason.replace(/^.*DcapiTimeLimit/s, '')) : [];
}

function judge(timeLimit: number | undefined, attempt: Attempt, log: JobLog, end: JobEnd, left: LeftBehind): Verdict {
  if (end.type === 'copied') {
    const reason = `This folder is a copy, and the job belongs to the original in ${end.home}. A retry runs it here`;
    return { state: 'aborted', cause: 'copied', reason };
  }
  if (end.type === 'exit' && left.changed?.length) return changedVerdict(left.changed);
  if (end.type === 'exit' && !left.acknowledged) {
    const { outputs, missing, fault } = left;
    const verdict: Verdict = { state: 'finished', exitCode: end.exitCode, signal: end.signal, outputs, missing, fault };
    return isOk(verdict) ? verdict : { ...verdict, stderrTail: left.stderrTail };
  }
  if (attempt.cancel) return CANCELLED;
  if (end.type === 'exit') return { state: 'suspended', evicted: false };
  if (end.type === 'vanished') {
    if (attempt.suspend && log.executingSince === undefined) return { state: 'suspended', evicted: true };
    const reason = `${Removal.vanished}: it left the queue with no event in its log and no record in the history`;
    return { state: 'aborted', cause: 'vanished', reason };
  }
  if (attempt.suspend && end.reason.includes(Removal.suspend)) return { state: 'suspended', evicted: true };
  if (leavesBundle(end.reason)) {
    if (attempt.suspend) return { state: 'suspended', evicted: true };
    return { state: 'aborted', cause: 'unbundled', reason: 'Its bundle was interrupted while it ran' };
  }
  if (end.reason.includes(Removal.moved)) {
    if (attempt.suspend) return { state: 'suspended', evicted: true };
    return { state: 'aborted', cause: 'moved', reason: 'The job was queued for a folder or host that has moved since' };
  }
  if (end.reason.includes(Removal.outgrown)) {
    if (attempt.suspend) return { state: 'suspended', evicted: true };
    return {
      state: 'aborted',
      cause: 'outgrown',
      reason: `The job outgrew its limit: ${lastHold(attempt, log)?.reason}`,
    };
  }
  if (end.reason.startsWith(Removal.vanished)) return { state: 'aborted', cause: 'vanished', reason: end.reason };
  // The reason quotes the whole of periodic_remove, where the user's own condition may stand beside ours.
  const theirs = end.reason.includes('||') && log.lastSeconds < (timeLimit ?? 0);
  if (end.reason.includes(Removal.timeLimit) && !theirs) {
    return { state: 'aborted', cause: 'time limit', reason: `The job ran past its time limit of ${timeLimit} s` };
  }
  if (!isByPerson(end.reason) && !/^The job attribute |^no reason given|^dcapi: /.test(end.reason))
    return { state: 'aborted', cause: 'site policy', reason: `The site's policy removed the job: ${end.reason}` };
  return { state: 'aborted', cause: 'removed', reason: `The job was removed from the queue: ${end.reason}` };
}

/** condor_rm adds the name of its user. A site's own scripts run it as `condor`. */
export function isByPerson(reason: string): boolean {
  return /\(by user (?!condor[)@])/.test(reason);
}

/** A person's removal, or that of the job's own policy, is a decision, like a cancel, and a rejection would only be repeated. */
function deservesRetry(verdict: Verdict): boolean {
  if (verdict.state === 'aborted') return ['time limit', 'vanished', 'site policy'].includes(verdict.cause);
  return verdict.state === 'finished' && !isOk(verdict);
}

/** Why an attempt did not succeed. */
export function reasonOf(verdict: Verdict | undefined): string | null {
  if (verdict?.state === 'aborted') return verdict.reason;
  if (verdict?.state !== 'finished' || isOk(verdict)) return null;
  const name = Object.entries(os.constants.signals).find(([, number]) => number === verdict.signal)?.[0];
  const how =
    verdict.signal === null
      ? `Exited with code ${verdict.exitCode}`
      : `Killed by signal ${verdict.signal}${name ? ` (${name})` : ''}`;
  if (verdict.fault) return `${how}, but ${verdict.fault}`;
  return verdict.missing.length > 0 ? `${how} without writing ${verdict.missing.join(', ')}` : how;
}
