import { DcapiError } from '../errors.js';
import { didYouMean } from '../support/near-miss.js';
import { hasFailed, PHASES, type Phase, STATES, type State, type Status } from '../workunit/status.js';

/** A unit must meet all that is given. */
export interface Filter {
  tag?: string | undefined;
  key?: string | undefined;
  /** Any of these states or phases. */
  state?: State | Phase | readonly (State | Phase)[] | undefined;
  /** Aborted, or finished and not ok. */
  failed?: boolean | undefined;
}

/** `finished` counts those that failed too, `failed` counts the aborted too, and `running` counts all the phases. */
export type Counts = Record<State | Phase | 'ok' | 'failed' | 'total', number>;

/** A misspelt option must not widen a selection that is about to be cancelled or destroyed. */
export function checkOptions(what: string, options: object, known: string[]): void {
  if (typeof options !== 'object' || options === null)
    throw new DcapiError('BAD_ARGUMENT', `Expected the ${what}s as an object, got ${JSON.stringify(options)}.`);
  const odd = Object.keys(options).find((name) => !known.includes(name));
  if (odd)
    throw new DcapiError(
      'BAD_ARGUMENT',
      `There is no ${what} ${odd}.${didYouMean(odd, known) || ` There are: ${known.join(', ')}.`}`,
    );
}

export function checkFilter(filter: Filter): void {
  checkOptions('filter option', filter, ['tag', 'key', 'state', 'failed']);
  const names: readonly string[] = [...STATES, ...PHASES];
  const odd = [filter.state ?? []].flat().find((state) => !names.includes(state));
  if (odd !== undefined)
    throw new DcapiError(
      'BAD_ARGUMENT',
      `There is no state ${JSON.stringify(odd)}.${didYouMean(String(odd), names) || ` There are: ${names.join(', ')}.`}`,
    );
}

export function matches({ tag, key, state, failed }: Filter, status: Status): boolean {
  if (
    (tag !== undefined && status.tag !== tag) ||
    (key !== undefined && status.key !== key && status.state !== 'unknown')
  )
    return false;
  if (failed !== undefined && hasFailed(status) !== failed) return false;
  return state === undefined || [state].flat().some((wanted) => wanted === status.state || wanted === status.phase);
}

/** All that counting needs to know of a status. */
export type Standing = Exclude<State, 'running' | 'finished'> | Phase | 'ok' | 'failed';

export function standingOf({ state, phase, result }: Status): Standing {
  if (state === 'running') return phase ?? 'queued';
  if (state !== 'finished') return state;
  return result?.ok ? 'ok' : 'failed';
}

export function countUp(standings: Iterable<Standing>): Counts {
  const counts = Object.fromEntries(['total', ...STATES, ...PHASES, 'ok', 'failed'].map((name) => [name, 0])) as Counts;
  for (const standing of standings) {
    counts[standing] += 1;
    counts.total += 1;
  }
  counts.running = PHASES.reduce((sum, phase) => sum + counts[phase], 0);
  counts.finished = counts.ok + counts.failed;
  counts.failed += counts.aborted;
  return counts;
}

export function countStatuses(statuses: Iterable<Status>): Counts {
  return countUp(Array.from(statuses, standingOf));
}
