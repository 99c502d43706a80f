// Tells how far the upstream units of a waiting unit have got. The answer is never journaled, so the retry of a failed
// unit unblocks all that comes after it.
import type { Batch } from '../../catalog/batch.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { outcomeOf } from '../../model/counts.js';
import { isSettled } from '../../model/status.js';
import type { Blocker, UpstreamProgress } from '../../model/upstream.js';
import { now } from '../../support/time.js';
import type { StatusSync } from '../status-sync.js';
import { listIdOf, type Member, readList } from './upstream-list.js';

/** Thousands of dependents may share a list, so an answer is kept this long, unless a journal is seen to change. */
const KEEP_MS = 50;
const MEMBERS_KEPT = 100_000;
/** The status of a waiting unit needs that of the one before it, and a long chain would overflow the stack. */
const DEEPEST_RECURSION = 100;
const DESTROYED = 'was destroyed';

interface Answer {
  progress: UpstreamProgress;
  /** All that it depends on, through a chain too. */
  batches: Set<Batch>;
  positions: string;
  at: number;
}

export class Upstream {
  readonly #members = new Map<string, Member[]>();
  readonly #answers = new Map<string, Answer>();
  readonly #asking = new Set<string>();
  #membersKept = 0;

  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
  ) {}

  membersOf(listId: string): Member[] {
    const known = this.#members.get(listId);
    if (known) return known;
    if (this.#membersKept > MEMBERS_KEPT && this.#asking.size === 0) {
      this.#members.clear();
      this.#answers.clear();
      this.#membersKept = 0;
    }
    const members = readList(this.catalog, listId);
    this.#membersKept += members.length;
    this.#members.set(listId, members);
    return members;
  }

  /** It may be a moment old. */
  progressOf(unit: UnitRecord): UpstreamProgress {
    const listId = listIdOf(unit);
    const known = this.#answers.get(listId);
    const isFresh = known && now() - known.at < KEEP_MS && known.positions === positionsOf(known.batches);
    return isFresh ? known.progress : this.readProgress(listId);
  }

  readProgress(listId: string): UpstreamProgress {
    const members = this.membersOf(listId);
    if (this.#asking.has(listId)) return circular(members);
    this.#asking.add(listId);
    try {
      if (this.#asking.size === DEEPEST_RECURSION)
        for (const earlier of this.#chainBefore(listId).reverse()) this.readProgress(earlier);
      const batches = new Set(members.flatMap(({ unit }) => unit?.batch ?? []));
      for (const batch of batches) batch.refresh();
      const progress = this.#survey(members, batches);
      this.#answers.set(listId, { progress, batches, positions: positionsOf(batches), at: now() });
      return progress;
    } finally {
      this.#asking.delete(listId);
    }
  }

  /** The running units that these wait for, through chains too. */
  runningBefore(dependents: UnitRecord[]): UnitRecord[] {
    const lists = new Set(dependents.filter(isWaitingForUpstream).map(listIdOf));
    const running = new Set<UnitRecord>();
    for (const listId of lists) {
      for (const { unit } of this.membersOf(listId)) {
        if (!unit || !isOpen(unit) || this.sync.load(unit, true)?.status.state !== 'running') continue;
        running.add(unit);
        if (isWaitingForUpstream(unit)) lists.add(listIdOf(unit));
      }
    }
    return [...running];
  }

  /** The lists that this one waits for in turn, nearest first. */
  #chainBefore(listId: string): string[] {
    const lists = new Set([listId]);
    for (const each of lists) {
      for (const { unit } of this.membersOf(each)) if (unit && isWaitingForUpstream(unit)) lists.add(listIdOf(unit));
    }
    return [...lists].filter((each) => !this.#asking.has(each));
  }

  #survey(members: Member[], batches: Set<Batch>): UpstreamProgress {
    const stuck = new Map<UnitRecord, string>();
    // One unit that still moves settles the question, so the logs of the others are not read.
    const isMoving = members.some(({ unit }) => {
      const status = unit && isOpen(unit) ? this.sync.load(unit, true)?.status : undefined;
      if (!unit || !status) return false;
      if (status.phase === 'waiting')
        for (const batch of this.#answers.get(listIdOf(unit))?.batches ?? []) batches.add(batch);
      if (!isSettled(status)) return true;
      if (status.phase) stuck.set(unit, status.phase === 'held' ? 'is held' : 'cannot start either');
      else if (status.state === 'unknown') stuck.set(unit, 'cannot be read');
      return false;
    });
    const missing: string[] = [];
    const blockers: Blocker[] = [];
    for (const { id, unit } of members) {
      const isGone = !unit || unit.isDestroyed || (!isMoving && unit.lostItsDirectory);
      const what = isGone ? DESTROYED : (stuck.get(unit) ?? troubleOf(unit));
      if (what) blockers.push({ id, what });
      if (what || unit?.attempt) missing.push(id);
    }
    const isFinal = blockers.some(({ what }) => what === DESTROYED);
    return {
      total: members.length,
      missing,
      blockers,
      blocked: isFinal || (!isMoving && blockers.length > 0 && blockers.length === missing.length),
    };
  }
}

export function isWaitingForUpstream(unit: UnitRecord): boolean {
  return isOpen(unit) && unit.attempt?.waiting === true;
}

function isOpen(unit: UnitRecord): boolean {
  return !unit.isDestroyed && !unit.damage && unit.attempt !== undefined;
}

/** Undefined for a unit that is current, and running or ok. */
function troubleOf(unit: UnitRecord): string | undefined {
  if (unit.damage) return 'is damaged';
  if (unit.history.superseded) return 'was superseded';
  const outcome = outcomeOf(unit.history);
  if (outcome === 'ok' || outcome === 'running') return undefined;
  if (outcome === 'ready') return 'has not been submitted';
  if (outcome === 'suspended') return 'is suspended';
  const verdict = unit.history.attempts.at(-1)?.verdict;
  return verdict?.state === 'aborted' && verdict.cause === 'cancelled' ? 'was cancelled' : 'has failed';
}

// A rerun under a key takes the tag's units anew, and one of them may wait for that very unit.
function circular(members: Member[]): UpstreamProgress {
  const blockers = members.map(({ id }) => ({ id, what: 'is part of a cycle' }));
  return { total: members.length, missing: members.map(({ id }) => id), blockers, blocked: true };
}

function positionsOf(batches: Set<Batch>): string {
  return Array.from(batches, ({ journal: { position } }) => `${position.generation}/${position.files}`).join();
}
