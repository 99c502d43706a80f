// Follows the upstream units of the waiting units that somebody follows, so that they get their upkeep too.
import type { UnitRecord } from '../../catalog/unit-record.js';
import { hasCode } from '../../errors.js';
import type { Upstream } from '../dependencies/upstream.js';
import { listIdOf } from '../dependencies/upstream-list.js';
import type { Follower, Following } from './followers.js';

interface Watched {
  listId: string;
  dependents: Set<UnitRecord>;
  following: Following;
  /** As the dependents were last told. */
  stage?: 'moving' | 'blocked' | 'ok';
}

export class UpstreamWatch {
  readonly #byList = new Map<string, Watched>();
  readonly #byDependent = new Map<string, { unit: UnitRecord; watched: Watched }>();
  readonly #touched = new Set<Watched>();

  constructor(
    private readonly upstream: Upstream,
    private readonly follow: (follower: Follower) => Following,
    private readonly failed: (dependent: UnitRecord, error: unknown) => void,
  ) {}

  add(unit: UnitRecord): void {
    const listId = listIdOf(unit);
    const known = this.#byDependent.get(unit.id);
    if (known?.unit === unit && known.watched.listId === listId) return;
    this.delete(unit.id);
    const watched = this.#byList.get(listId) ?? this.#watch(listId);
    watched.dependents.add(unit);
    this.#byDependent.set(unit.id, { unit, watched });
  }

  delete(id: string): void {
    const known = this.#byDependent.get(id);
    if (!known) return;
    const { unit, watched } = known;
    this.#byDependent.delete(id);
    watched.dependents.delete(unit);
    if (watched.dependents.size > 0) return;
    watched.following.stop();
    this.#byList.delete(watched.listId);
    this.#touched.delete(watched);
  }

  /** The dependents that have become able to start, blocked or unblocked since the last call. */
  takeChanged(): UnitRecord[] {
    const touched = [...this.#touched];
    this.#touched.clear();
    return touched.flatMap((watched) => {
      const before = watched.stage;
      watched.stage = this.#stageOf(watched.listId);
      return watched.stage === before ? [] : [...watched.dependents];
    });
  }

  #stageOf(listId: string): Watched['stage'] {
    try {
      const { missing, blocked } = this.upstream.readProgress(listId);
      if (missing.length === 0) return 'ok';
      return blocked ? 'blocked' : 'moving';
    } catch (error) {
      if (hasCode(error, 'DAMAGED')) return undefined;
      throw error;
    }
  }

  #watch(listId: string): Watched {
    const members = this.upstream.membersOf(listId);
    const dependents = new Set<UnitRecord>();
    let isFailing = false;
    const following = this.follow({
      auxiliary: true,
      seen: () => void this.#touched.add(watched),
      failed: (error) => {
        if (isFailing) return;
        // Units may wait for each other in a cycle.
        isFailing = true;
        for (const unit of dependents) this.failed(unit, error);
        isFailing = false;
      },
    });
    const watched: Watched = { listId, dependents, following };
    this.#byList.set(listId, watched);
    for (const { id, unit } of members) if (unit) following.add(id);
    return watched;
  }
}
