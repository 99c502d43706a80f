// A portal lists one owner's units after another's, and each list would parse the status cache of all of them.
import { ownerOf } from '../catalog/packed-status.js';
import type { Position } from '../storage/journal.js';
import { groupBy } from '../support/collections.js';
import { type CachedUnit, headOf, readStatusCache } from './status-cache.js';

const BATCHES_KEPT = 64;

interface Split {
  head: string;
  /** As JSON, so that no two callers share a status's arrays. */
  byOwner: Map<string | null | undefined, string>;
}

export class StatusesByOwner {
  readonly #batches = new Map<string, Split>();

  /** As `readStatusCache`, without the units that are known to have another owner. */
  read(batchDir: string, position: Position, owner: string): CachedUnit[] | undefined {
    const head = headOf(batchDir, position);
    let split = this.#batches.get(batchDir);
    if (split?.head !== head) {
      this.#batches.delete(batchDir);
      const units = readStatusCache(batchDir, position);
      // Lists go through the batches in order, so making room would drop each one before its next use.
      if (!units || this.#batches.size >= BATCHES_KEPT) return units;
      const groups = groupBy(units, ([, packed]) => (packed ? ownerOf(packed) : undefined));
      split = { head, byOwner: new Map([...groups].map(([name, some]) => [name, JSON.stringify(some)])) };
      this.#batches.set(batchDir, split);
    }
    const [own, uncached] = [split.byOwner.get(owner), split.byOwner.get(undefined)];
    return [own, uncached].flatMap((json) => JSON.parse(json ?? '[]') as CachedUnit[]).sort(([a], [b]) => a - b);
  }
}
