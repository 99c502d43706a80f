// Counting units by state and phase.
import { type Filter, matchesOwner, matchesTag } from './filter.js';
import type { History } from './history.js';
import { PHASES, type Phase, STATES, type State, type Status, stateOf } from './status.js';
import { isOk } from './verdict.js';

/** `finished` counts those that failed too, `failed` counts the aborted too, and `running` counts all the phases. */
export type Counts = Record<State | Phase | 'ok' | 'failed' | 'total', number>;

/** The counts of all selected units, and those of each tag in the order of its first unit. */
export type Summary = Counts & { tags: (Counts & { tag: string | null })[] };

/** What the journal alone says of a unit. The phase of a running one is in its log. */
export type Outcome = Exclude<State, 'finished'> | 'ok' | 'failed';

/** Units that are counted together. */
export interface Group {
  tag: string | null;
  owner?: string | undefined;
  superseded: boolean;
  outcome: Outcome;
}

export function outcomeOf(history: History): Outcome {
  const state = stateOf(history);
  if (state !== 'finished') return state;
  return isOk(history.attempts.at(-1)?.verdict) ? 'ok' : 'failed';
}

/** Whether the group's units pass the filter. Running units may end at any moment, so they can pass any test of state. */
export function mayMatch({ tag, owner, state, failed, superseded }: Filter, group: Group): boolean {
  const { outcome } = group;
  if (!matchesTag(tag, group.tag) || (superseded !== undefined && superseded !== group.superseded)) return false;
  if (!matchesOwner(owner, group.owner)) return false;
  if (outcome === 'running') return true;
  if (failed !== undefined && failed !== (outcome === 'failed' || outcome === 'aborted')) return false;
  return (
    state === undefined || [state].flat().includes(outcome === 'ok' || outcome === 'failed' ? 'finished' : outcome)
  );
}

export function noCounts(): Counts {
  return Object.fromEntries(['total', ...STATES, ...PHASES, 'ok', 'failed'].map((name) => [name, 0])) as Counts;
}

export function addOutcome(counts: Counts, outcome: Outcome, units: number): void {
  counts.total += units;
  counts[outcome] += units;
  if (outcome === 'ok' || outcome === 'failed') counts.finished += units;
  if (outcome === 'aborted') counts.failed += units;
}

export function addStatus(counts: Counts, status: Status): void {
  if (status.state === 'finished') addOutcome(counts, status.result.ok ? 'ok' : 'failed', 1);
  else addOutcome(counts, status.state, 1);
  if (status.phase) counts[status.phase] += 1;
}

export function countStatuses(statuses: Iterable<Status>): Counts {
  const counts = noCounts();
  for (const status of statuses) addStatus(counts, status);
  return counts;
}

export function summaryOf(byTag: Map<string | null, Counts>): Summary {
  const total = noCounts();
  for (const counts of byTag.values()) {
    for (const name of Object.keys(total) as (keyof Counts)[]) total[name] += counts[name];
  }
  return { ...total, tags: [...byTag].map(([tag, counts]) => ({ tag, ...counts })) };
}
