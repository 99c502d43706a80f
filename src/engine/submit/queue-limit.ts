import type { Backend } from '../../backends/backend.js';
import { BATCH_SLOTS } from '../../catalog/batch.js';
import type { Catalog } from '../../catalog/catalog.js';
import { leaseHolder, takeLease } from '../../storage/leases.js';
import { now, sleep } from '../../support/time.js';
import type { Lifetime } from '../lifetime.js';

const PATIENCE_MS = 30_000;

/** Keeps the instance's jobs in the queue within `MaxQueued`, whichever processes submit them. */
export class QueueLimit {
  constructor(
    private readonly catalog: Catalog,
    private readonly lifetime: Lifetime,
    private readonly limit: number,
  ) {}

  /** Calls `fill` with the number of jobs that may be added, and lets nobody else add any until it is done. */
  async use(backend: Backend, signal: AbortSignal, fill: (room: number) => Promise<void>): Promise<void> {
    const { owners, paths } = this.catalog.instance;
    if (!this.#isCrowded()) return fill(this.limit);
    for (const began = now(); ; await sleep(25, signal)) {
      const lease = takeLease(owners, paths.lease('queue'));
      if (lease) {
        try {
          return await fill(Math.max(0, this.limit - (await backend.count(signal))));
        } finally {
          lease.release();
        }
      }
      const holder = now() - began > PATIENCE_MS && leaseHolder(owners, paths.lease('queue'));
      if (holder && holder !== owners.self)
        this.lifetime.warn('Waiting to submit', `${owners.describe(holder)} is filling the queue, and may be stopped`);
    }
  }

  /** With no more units than the limit, there is no need to ask the scheduler. */
  #isCrowded(): boolean {
    const size = this.catalog.size();
    return size > 0 && (size - 1) * BATCH_SLOTS + this.catalog.batch(size).units.length > this.limit;
  }
}
