// A portal lists one owner's units after another's, and each list would parse the status cache of all of them.
import type { Position } from '../storage/journal.js';
import { headOf, readStatusCache, type StatusCache } from './status-cache.js';

const BATCHES_KEPT = 64;

export class KeptStatusCaches {
  readonly #batches = new Map<string, { head: string; cache: StatusCache }>();

  read(batchDir: string, position: Position): StatusCache | undefined {
    const head = headOf(batchDir, position);
    const kept = this.#batches.get(batchDir);
    if (kept?.head === head) return kept.cache;
    this.#batches.delete(batchDir);
    const cache = readStatusCache(batchDir, position);
    // Lists go through the batches in order, so making room would drop each one before its next use.
    if (cache && this.#batches.size < BATCHES_KEPT) this.#batches.set(batchDir, { head, cache });
    return cache;
  }
}
