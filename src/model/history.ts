// What a unit's journal says, as a pure fold over its entries. An entry that does not fit the state is passed over.
import { placesFiles } from './placement.js';
import type { ArgumentUse, Cause, Entry, Hold, Job, Limits, StoredSpec, UnitFile, Usage, Verdict } from './schema.js';

export interface Attempt {
  number: number;
  cause: Cause;
  /** An automatic attempt that does not count against `retries`. */
  free?: boolean;
  startedAt: number;
  /** It may not get a job before its upstream units are ok. */
  waiting?: boolean;
  /** The submit call that has taken this attempt on. Without one, the attempt waits its turn. */
  call?: string;
  job?: Job;
  /** The bundle that it has left without having started. */
  leftJob?: Job;
  cancel?: boolean;
  suspend?: { force: boolean };
  /** What the queue said while the log, which then had `events` events, said otherwise. */
  observed?: { events: number; executing: boolean; hold?: Hold };
  observations: number;
  /** The hold, by its `holdKey`, that the job's periodic_release will not lift. */
  stays?: string;
  verdict?: Verdict;
  usage?: Usage;
  holds?: Hold[];
  arguments?: ArgumentUse[];
  seconds?: number;
  boxless?: boolean;
  endedAt?: number;
}

export interface History {
  attempts: Attempt[];
  acknowledged: string[];
  /** These two start as in the spec. */
  limits: Limits;
  files: UnitFile[];
  /** The limits that a spec last gave, before any release raised them. */
  askedLimits: Limits;
  /** Whether it runs after other units. */
  hasUpstream: boolean;
  /** Somebody has to copy files to their places when the job ends. */
  placesFiles: boolean;
  hasMail: boolean;
  superseded: boolean;
  /** It is no longer put into bundles. */
  alone?: boolean;
  /** Some attempt's files may have moved to its own folder. */
  restarted: boolean;
  destroyed?: { leaveFiles: boolean };
  updatedAt: number;
}

export function limitsOf({ resources, priority, retries, timeLimit, steps, bundle }: Limits): Limits {
  return { resources, priority, retries, timeLimit, steps, bundle };
}

export function newHistory(spec: StoredSpec): History {
  const { files, createdAt: updatedAt } = spec;
  return {
    attempts: [],
    acknowledged: [],
    limits: limitsOf(spec),
    askedLimits: limitsOf(spec),
    files,
    hasUpstream: spec.after !== undefined,
    placesFiles: placesFiles(spec),
    hasMail: false,
    superseded: false,
    restarted: false,
    updatedAt,
  };
}

export function openAttempt(history: History): Attempt | undefined {
  const last = history.attempts.at(-1);
  return last?.verdict ? undefined : last;
}

/** How many new attempts `retries` has paid for since someone last asked for a start. */
export function retriesUsed({ attempts }: History): number {
  const asked = attempts.findLastIndex(({ cause }) => cause === 'submit' || cause === 'retry');
  return attempts.slice(asked + 1).filter(({ cause, free }) => cause === 'retries' && !free).length;
}

export function applyEntry(history: History, entry: Entry): void {
  if (history.destroyed) return;
  switch (entry.type) {
    case 'ack':
      history.acknowledged.push(entry.event);
      return;
    case 'mail':
      history.hasMail = entry.waiting;
      return;
    case 'limits':
      history.limits = entry.limits;
      if (!entry.raised) history.askedLimits = entry.limits;
      return;
    case 'files':
      history.files = withFiles(history, entry.files);
      return;
    case 'superseded':
      history.superseded = entry.superseded;
      return;
    case 'destroyed':
      history.destroyed = entry;
      return;
    case 'created':
    case 'damaged':
    case 'cleared':
      return;
  }
  history.updatedAt = entry.at;
  const next = !openAttempt(history) && entry.attempt === history.attempts.length + 1;
  if (next && entry.type === 'submit') begin(history, entry.cause, entry.at);
  // Cancelling a ready or suspended unit ends the attempt that would have come next.
  if (next && entry.type === 'ended' && entry.verdict.state === 'aborted') {
    const last = history.attempts.at(-1)?.verdict?.state;
    if (last === undefined || last === 'suspended') begin(history, last ? 'resume' : 'submit', entry.at);
  }
  const attempt = openAttempt(history);
  if (attempt?.number === entry.attempt) applyToAttempt(history, attempt, entry);
}

/** An attempt that has stopped waiting keeps its upstream results, whatever a slower process writes. */
function withFiles(history: History, files: UnitFile[]): UnitFile[] {
  const isOfUpstream = ({ use }: UnitFile): boolean => use === 'upstream' || use === 'gathered';
  const open = openAttempt(history);
  if (!open || open.waiting) return files;
  return [...files.filter((file) => !isOfUpstream(file)), ...history.files.filter(isOfUpstream)];
}

function begin(history: History, cause: Cause, at: number): Attempt {
  // With the fields that every attempt comes to have, so that V8 sees one shape.
  const attempt: Attempt = {
    number: history.attempts.length + 1,
    cause,
    startedAt: at,
    observations: 0,
    call: undefined,
    job: undefined,
    verdict: undefined,
    usage: undefined,
    holds: undefined,
    arguments: undefined,
    seconds: undefined,
    boxless: undefined,
    endedAt: undefined,
  };
  // A resume or an automatic retry goes on with the upstream results that the last attempt had, if it had any.
  const isNewStart = cause === 'submit' || cause === 'retry';
  if (isNewStart ? history.hasUpstream : history.attempts.at(-1)?.waiting) attempt.waiting = true;
  history.restarted ||= history.attempts.length > 0;
  history.attempts.push(attempt);
  return attempt;
}

/** Whether a handler may still have something to get from a unit that is not running. */
export function mayHaveEvents({ attempts, acknowledged, hasMail }: History): boolean {
  const state = attempts.at(-1)?.verdict?.state;
  return hasMail || ((state === 'finished' || state === 'aborted') && !acknowledged.includes(`end.${attempts.length}`));
}

function applyToAttempt(history: History, attempt: Attempt, entry: Extract<Entry, { attempt: number }>): void {
  switch (entry.type) {
    case 'submit':
      if (!attempt.job) attempt.call = entry.call;
      break;
    case 'proceed':
      if (!attempt.waiting) break;
      attempt.waiting = false;
      history.files = history.files
        .filter(({ use }) => use !== 'gathered')
        .map((file) => (file.use === 'upstream' ? { ...file, digest: entry.digest } : file))
        .concat(entry.gathered ? { use: 'gathered', ...entry.gathered } : []);
      break;
    case 'withdrawn':
      if (!attempt.job && !attempt.leftJob) history.attempts.pop();
      break;
    case 'queued':
      if (entry.job.call === attempt.call) attempt.job ??= entry.job;
      break;
    case 'requeued':
      if (!attempt.job) break;
      Object.assign(attempt, { leftJob: attempt.job, job: undefined, call: undefined, observed: undefined });
      // The holds of the next job are other events.
      attempt.observations += 1;
      history.alone ||= entry.alone;
      break;
    case 'cancel':
      attempt.cancel = true;
      break;
    case 'stays':
      attempt.stays = entry.hold;
      break;
    case 'suspend':
      attempt.suspend = { force: entry.force || (attempt.suspend?.force ?? false) };
      break;
    case 'observed':
      attempt.observed = entry;
      attempt.observations += 1;
      break;
    case 'ended':
      attempt.verdict = entry.verdict;
      attempt.usage = entry.usage;
      attempt.holds = entry.holds;
      attempt.arguments = entry.arguments;
      attempt.seconds = entry.seconds;
      attempt.boxless = entry.boxless;
      if (entry.verdict.state === 'aborted' && entry.verdict.cause === 'unbundled') history.alone = true;
      attempt.endedAt = history.updatedAt = entry.endedAt ?? entry.at;
      if (entry.limits) history.limits = entry.limits;
      if (entry.again) begin(history, 'retries', entry.at).free = entry.again === 'free';
      break;
    default:
      entry satisfies never;
  }
}
