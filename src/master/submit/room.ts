import type { Backend } from '../../backend/backend.js';
import { sleep } from '../../support/time.js';
import type { Shard } from '../../workunit/instance.js';
import { takeLease } from '../../workunit/lease.js';
import type { Context } from '../context.js';

/** Keeps the instance's jobs in the queue within `MaxQueued`, whichever processes submit them. */
export class Room {
  readonly #listing = new Map<string, Shard>();
  #crowded = false;

  constructor(private readonly context: Context) {}

  /** Calls `fill` with the number of jobs that may be added, and lets nobody else add any until it is done. */
  async use(backend: Backend, signal: AbortSignal, fill: (room: number) => Promise<void>): Promise<void> {
    const { instance, config } = this.context;
    const limit = config.setting('MaxQueued');
    // With no more units than that, there is no need to ask the scheduler.
    if (!this.#crowded) {
      instance.relist(this.#listing);
      this.#crowded = [...this.#listing.values()].reduce((sum, { ids }) => sum + ids.length, 0) > limit;
      if (!this.#crowded) return fill(limit);
      this.#listing.clear();
    }
    for (;;) {
      const lease = takeLease(instance.owners, `${instance.paths.file('leases')}/queue`);
      if (lease) {
        try {
          return await fill(Math.max(0, limit - (await backend.count(signal))));
        } finally {
          lease.release();
        }
      }
      await sleep(25, signal);
    }
  }
}
