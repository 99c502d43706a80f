// The rules for a unit that runs after others, which are its upstream units.
import { hashOf } from '../support/crypto.js';
import type { History } from './history.js';
import type { StoredSpec, Verdict } from './schema.js';
import { isOk } from './verdict.js';

const NAMED = 3;

/** Ends a unit that is superseded while it waits. Asking for its work again starts it. */
export const SUPERSEDED: Verdict = {
  state: 'aborted',
  cause: 'changed',
  reason: 'It was superseded before it started',
};

/** An upstream unit that will not succeed unless somebody acts. */
export interface Blocker {
  id: string;
  /** Completes a sentence about the unit, such as "was cancelled". */
  what: string;
}

export interface UpstreamProgress {
  total: number;
  /** The ids of the units that have not succeeded. */
  missing: string[];
  blockers: Blocker[];
  /** Waiting any longer changes nothing. */
  blocked: boolean;
}

/**
 * Stands for the results of these units, and can be known before they exist. Failures and retries leave it as it is,
 * and it changes as soon as a unit that has succeeded is started again.
 */
export function resultsDigest(units: { spec: StoredSpec; history: History }[]): string {
  const versions = units.map(({ spec, history }) => {
    const replaced = history.attempts.slice(0, -1).filter(({ verdict }) => isOk(verdict));
    return `${spec.id} ${spec.nonce} ${replaced.length}`;
  });
  return hashOf(versions.sort().join('\n'));
}

export function describeWait(tags: string[], { total, missing, blockers, blocked }: UpstreamProgress): string {
  const tagged = `with the tag ${tags.join(' or ')}`;
  if (missing.length === 0) return `All units ${tagged} are ok; the next command or master that waits will submit it`;
  const share = total === 1 ? 'the unit' : `${missing.length} of the ${total} units`;
  const which = blockers.length > 0 ? listOf(blockers, nameBlocker) : listOf(missing, short);
  return `${blocked ? 'It cannot start, because it needs' : 'It waits for'} ${share} ${tagged}: ${which}`;
}

function short(id: string): string {
  return id.slice(0, 8);
}

function nameBlocker({ id, what }: Blocker): string {
  return `${short(id)} ${what}`;
}

function listOf<T>(items: T[], describe: (item: T) => string): string {
  return (
    items.slice(0, NAMED).map(describe).join(', ') + (items.length > NAMED ? ` and ${items.length - NAMED} more` : '')
  );
}
