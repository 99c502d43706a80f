import type { Backend } from '../../backends/backend.js';
import { BATCH_SLOTS } from '../../catalog/batch.js';
import type { Catalog } from '../../catalog/catalog.js';
import { leaseHolder, takeLease } from '../../storage/leases.js';
import { now, sleep } from '../../support/time.js';
import type { Lifetime } from '../lifetime.js';

const PATIENCE_MS = 30_000;
const LEARNED_MS = 60_000;

/** Keeps the instance's jobs in the queue within `MaxQueued` and the site's own limit, whichever processes submit them. */
export class QueueLimit {
  /** Starts a supervisor, which is a job too, and so must get in before the queue is full. */
  onSiteLimit: (backend: Backend) => Promise<void> = async () => {};
  #supervised: Promise<void> | undefined;
  /** How many of our jobs the site took before it refused one. */
  #learned: { jobs: number; until: number } | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly lifetime: Lifetime,
    private readonly limit: number,
  ) {}

  /** Calls `fill` with the number of jobs that may be added, and lets nobody else add any until it is done. */
  async use(backend: Backend, signal: AbortSignal, fill: (room: number) => Promise<void>): Promise<void> {
    const { owners, paths } = this.catalog.instance;
    const learned = this.#learned && now() < this.#learned.until ? this.#learned.jobs : undefined;
    const limit = Math.min(this.limit, learned ?? this.limit);
    if (learned === undefined && !this.#isCrowded()) return fill(limit);
    for (const began = now(); ; await sleep(25, signal)) {
      const lease = takeLease(owners, paths.lease('queue'));
      if (lease) {
        try {
          return await fill(Math.max(0, limit - (await backend.count(signal))));
        } finally {
          lease.release();
        }
      }
      const holder = now() - began > PATIENCE_MS && leaseHolder(owners, paths.lease('queue'));
      if (holder && holder !== owners.self)
        this.lifetime.warn('Waiting to submit', `${owners.describe(holder)} is filling the queue, and may be stopped`);
    }
  }

  beforeFilling(backend: Backend): Promise<void> {
    this.#supervised ??= this.onSiteLimit(backend);
    return this.#supervised;
  }

  /** For when the site has refused a single job. The user's other jobs count there too, so the figure soon expires. */
  async learn(backend: Backend, signal: AbortSignal): Promise<void> {
    const jobs = await backend.count(signal);
    if (!this.#learned)
      this.lifetime.log(
        'warning',
        `The site limits your jobs in the queue, and has taken ${jobs} of these. The others follow in turns.`,
      );
    this.#learned = { jobs, until: now() + (jobs > 0 ? LEARNED_MS : 0) };
  }

  /** With no more units than the limit, there is no need to ask the scheduler. */
  #isCrowded(): boolean {
    const size = this.catalog.size();
    return size > 0 && (size - 1) * BATCH_SLOTS + this.catalog.batch(size).units.length > this.limit;
  }
}
