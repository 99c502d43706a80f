import type { Backend } from '../../backend/backend.js';
import { sleep } from '../../support/time.js';
import { takeLease } from '../../workunit/lease.js';
import type { Context } from '../context.js';

// Well above what a file system can do.
const MOST_NEW_UNITS_A_MS = 20;

/** Keeps the instance's jobs in the queue within `MaxQueued`, whichever processes submit them. */
export class Room {
  #counted = { units: 0, at: Number.NEGATIVE_INFINITY };

  constructor(private readonly context: Context) {}

  /** Calls `fill` with the number of jobs that may be added, and lets nobody else add any until it is done. */
  async use(backend: Backend, signal: AbortSignal, fill: (room: number) => Promise<void>): Promise<void> {
    const { instance, config } = this.context;
    const limit = config.setting('MaxQueued');
    if (!this.#isCrowded(limit)) return fill(limit);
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

  /** With no more units than the limit, there is no need to ask the scheduler. */
  #isCrowded(limit: number): boolean {
    const { units, at } = this.#counted;
    if (units <= limit && units + (Date.now() - at) * MOST_NEW_UNITS_A_MS >= limit) {
      this.#counted = { at: Date.now(), units: [...this.context.instance.ids()].length };
    }
    return this.#counted.units > limit;
  }
}
