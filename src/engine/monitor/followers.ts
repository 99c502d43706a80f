import { type Filter, matchesTag } from '../../model/filter.js';
import type { UnitSnapshot } from '../status-sync.js';

export interface Follower {
  /** Follows the whole instance, or all with a tag. Otherwise it follows the units that are added to it. */
  everything?: {
    tag?: Filter['tag'];
    /** It need not see units that are at rest and have no events. */
    activeOnly: boolean;
  };
  /** Whether it waits for what clients put into their boxes. */
  boxes?: boolean;
  /** It need not see a unit that is known to be queued. */
  settledOnly?: boolean;
  /** It serves other followers, and does not keep the monitor running by itself. */
  auxiliary?: boolean;
  /** Called after each look, whether or not anything has changed. No snapshot means that the unit is gone. */
  seen(id: string, snapshot: UnitSnapshot | undefined): void;
  /** Waiting any longer would be in vain. */
  failed(error: unknown): void;
}

export interface Following {
  add(id: string): void;
  stop(): void;
}

/** Who follows which unit. */
export class Followers {
  readonly #units = new Map<Follower, string[]>();
  readonly #ofEverything = new Set<Follower>();
  readonly #ofUnit = new Map<string, Set<Follower>>();

  get any(): boolean {
    for (const { auxiliary } of this.#units.keys()) if (!auxiliary) return true;
    return false;
  }

  get anyOfEverything(): boolean {
    return this.#ofEverything.size > 0;
  }

  has(follower: Follower): boolean {
    return this.#units.has(follower);
  }

  all(): Follower[] {
    return [...this.#units.keys()];
  }

  add(follower: Follower): void {
    this.#units.set(follower, []);
    if (follower.everything) this.#ofEverything.add(follower);
  }

  addUnit(follower: Follower, id: string): void {
    const followers = this.#ofUnit.get(id) ?? new Set();
    if (followers.has(follower)) return;
    this.#ofUnit.set(id, followers.add(follower));
    this.#units.get(follower)?.push(id);
  }

  delete(follower: Follower): void {
    for (const id of this.#units.get(follower) ?? []) {
      const followers = this.#ofUnit.get(id);
      if (followers?.delete(follower) && followers.size === 0) this.#ofUnit.delete(id);
    }
    this.#units.delete(follower);
    this.#ofEverything.delete(follower);
  }

  mayFollow(id: string): boolean {
    return this.anyOfEverything || this.#ofUnit.has(id);
  }

  wantOnlySettled(id: string): boolean {
    for (const { settledOnly } of this.#ofUnit.get(id) ?? []) if (!settledOnly) return false;
    return !this.anyOfEverything;
  }

  /** `tag` is undefined if it is not known, and null if the unit has none. */
  of(id: string, tag?: string | null): Follower[] {
    const own = [...(this.#ofUnit.get(id) ?? [])];
    if (!this.anyOfEverything) return own;
    const wide = [...this.#ofEverything].filter(
      ({ everything }) => tag === undefined || matchesTag(everything?.tag, tag),
    );
    return [...wide, ...own];
  }
}
