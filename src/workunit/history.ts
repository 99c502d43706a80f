// What a unit's journal says, as a pure fold over its entries. An entry that does not fit the state is passed over.
import type { Cause, Entry, Hold, Job, StoredResources, Usage, Verdict } from './stored.js';

export interface Attempt {
  number: number;
  cause: Cause;
  startedAt: number;
  /** The submit call that has taken this attempt on. Without one, the attempt waits its turn. */
  call?: string;
  job?: Job;
  cancel?: boolean;
  suspend?: { force: boolean };
  /** What the queue said while the log, which then had `events` events, said otherwise. */
  observed?: { events: number; executing: boolean; hold?: Hold };
  observations: number;
  verdict?: Verdict;
  usage?: Usage;
  holds?: Hold[];
  endedAt?: number;
}

export interface History {
  attempts: Attempt[];
  acknowledged: string[];
  resources: StoredResources;
  refreshes: { nonce: string; digests: [string, string][] }[];
  destroyed?: { leaveFiles: boolean };
  /** Some attempt's files may have moved to its own folder. */
  restarted: boolean;
  updatedAt: number;
}

export function emptyHistory(): History {
  return { attempts: [], acknowledged: [], resources: {}, refreshes: [], restarted: false, updatedAt: 0 };
}

export function openAttempt(history: History): Attempt | undefined {
  const last = history.attempts.at(-1);
  return last?.verdict ? undefined : last;
}

/** How many new attempts `retries` has paid for since someone last asked for a start. */
export function retriesUsed({ attempts }: History): number {
  const asked = attempts.findLastIndex(({ cause }) => cause === 'submit' || cause === 'retry');
  return attempts.slice(asked + 1).filter(({ cause }) => cause === 'retries').length;
}

export function applyEntry(history: History, entry: Entry): void {
  if (history.destroyed) return;
  if (entry.type !== 'ack') history.updatedAt = entry.at;
  switch (entry.type) {
    case 'ack':
      history.acknowledged.push(entry.event);
      return;
    case 'resources':
      history.resources = { ...history.resources, ...entry.resources };
      return;
    case 'refreshed':
      history.refreshes.push(entry);
      return;
    case 'destroyed':
      history.destroyed = entry;
      return;
  }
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

function begin(history: History, cause: Cause, at: number): void {
  history.restarted ||= history.attempts.length > 0;
  history.attempts.push({ number: history.attempts.length + 1, cause, startedAt: at, observations: 0 });
}

function applyToAttempt(history: History, attempt: Attempt, entry: Extract<Entry, { attempt: number }>): void {
  switch (entry.type) {
    case 'submit':
      if (!attempt.job) attempt.call = entry.call;
      break;
    case 'withdrawn':
      if (!attempt.job) history.attempts.pop();
      break;
    case 'queued':
      if (entry.job.call === attempt.call) attempt.job ??= entry.job;
      break;
    case 'cancel':
      attempt.cancel = true;
      break;
    case 'suspend':
      attempt.suspend = { force: entry.force || (attempt.suspend?.force ?? false) };
      break;
    case 'observed':
      attempt.observed = entry;
      attempt.observations += 1;
      break;
    case 'ended':
      Object.assign(attempt, { verdict: entry.verdict, usage: entry.usage, holds: entry.holds, endedAt: entry.at });
      if (entry.again) begin(history, 'retries', entry.at);
      break;
    default:
      entry satisfies never;
  }
}
