// Which units a call is about.
import { DcapiError } from '../errors.js';
import { didYouMean } from '../support/near-miss.js';
import { hasFailed, PHASES, type Phase, STATES, type State, type Status } from './status.js';

/** A unit must meet all that is given. */
export interface Filter {
  /** Any of these tags. */
  tag?: string | readonly string[] | undefined;
  /** Null selects the units that have no owner. A `key` is looked up among this owner's, or else among those. */
  owner?: string | null | undefined;
  key?: string | undefined;
  /** Any of these states or phases. */
  state?: State | Phase | readonly (State | Phase)[] | undefined;
  /** Aborted, or finished and not ok. */
  failed?: boolean | undefined;
  /** Whether a newer version of the unit's row has taken its place. */
  superseded?: boolean | undefined;
  /** At most this many units. */
  limit?: number | undefined;
  /** Only units after this one: the `cursor` of its status, or its name. */
  cursor?: string | undefined;
}

function refuse(message: string): never {
  throw new DcapiError('BAD_ARGUMENT', message);
}

/** A misspelt option must not widen a selection that is about to be cancelled or destroyed. */
export function checkOptions(what: string, options: object, known: string[]): void {
  if (typeof options !== 'object' || options === null)
    refuse(`Expected the ${what}s as an object, got ${JSON.stringify(options)}.`);
  const odd = Object.keys(options).find((name) => !known.includes(name));
  if (odd) refuse(`There is no ${what} ${odd}.${didYouMean(odd, known) || ` There are: ${known.join(', ')}.`}`);
}

export function checkFilter(filter: Filter): void {
  checkOptions('filter option', filter, ['tag', 'owner', 'key', 'state', 'failed', 'superseded', 'limit', 'cursor']);
  const names: readonly string[] = [...STATES, ...PHASES];
  const odd = [filter.state ?? []].flat().find((state) => !names.includes(state));
  if (odd !== undefined)
    refuse(
      `There is no state ${JSON.stringify(odd)}.${didYouMean(String(odd), names) || ` There are: ${names.join(', ')}.`}`,
    );
  const { limit } = filter;
  if (limit !== undefined && !(Number.isInteger(limit) && limit >= 0))
    refuse(`limit must be a whole number of 0 or more, not ${JSON.stringify(limit)}.`);
}

export function matchesTag(wanted: Filter['tag'], tag: string | null | undefined): boolean {
  if (wanted === undefined) return true;
  return Array.isArray(wanted) ? wanted.includes(tag) : wanted === tag;
}

export function matchesOwner(wanted: Filter['owner'], owner: string | null | undefined): boolean {
  return wanted === undefined || wanted === (owner ?? null);
}

/** Tests one status, so it ignores `limit` and `cursor`. */
export function matches({ tag, owner, key, state, failed, superseded }: Filter, status: Status): boolean {
  if (!matchesTag(tag, status.tag) || (key !== undefined && status.key !== key && status.state !== 'unknown'))
    return false;
  if (!matchesOwner(owner, status.owner)) return false;
  if (failed !== undefined && hasFailed(status) !== failed) return false;
  if (superseded !== undefined && status.superseded !== superseded) return false;
  return state === undefined || [state].flat().some((wanted) => wanted === status.state || wanted === status.phase);
}
