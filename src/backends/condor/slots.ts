// How many jobs of one size the pool could run at once.
import type { StoredResources } from '../../model/schema.js';
import { now } from '../../support/time.js';
import type { Slots } from '../backend.js';
import type { Tools } from './tools.js';

// A large pool has tens of thousands of slots, and a rough figure will do.
const KEPT_MS = 600_000;
const MOST_LISTED = 2000;

export class PoolSlots {
  #listing: { lines: Promise<string[][]>; until: number } | undefined;

  constructor(private readonly tools: Tools) {}

  async fitting({ cpus = 1, memoryMb = 1, gpus = 0 }: StoredResources): Promise<Slots> {
    if (!this.#listing || now() > this.#listing.until) {
      const asked = this.tools.rows(
        'condor_status',
        ['-limit', `${MOST_LISTED}`],
        ['State', 'SlotType', 'Cpus', 'Memory', 'GPUs'],
      );
      this.#listing = { lines: asked.catch(() => []), until: now() + KEPT_MS };
    }
    const slots = { total: 0, free: 0 };
    for (const [state, type, ...sizes] of await this.#listing.lines) {
      const [hasCpus = 0, hasMemory = 0, hasGpus = 0] = sizes.map((size) => Number(size) || 0);
      const room = Math.floor(Math.min(hasCpus / cpus, hasMemory / memoryMb, gpus > 0 ? hasGpus / gpus : hasCpus));
      const jobs = type === 'Static' ? Math.min(room, 1) : room;
      slots.total += jobs;
      if (state === 'Unclaimed') slots.free += jobs;
    }
    return slots;
  }
}
