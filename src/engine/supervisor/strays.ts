// Deals with jobs in the queue that no live process is looking after.
import type { Backend, QueuedJob } from '../../backends/backend.js';
import type { Catalog } from '../../catalog/catalog.js';
import { Removal } from '../../model/verdict.js';
import { groupBy } from '../../support/collections.js';
import { paced } from '../../support/time.js';
import type { JournalWriter } from '../journal-writer.js';
import type { Lifetime } from '../lifetime.js';
import type { Preparer } from '../submit/preparer.js';

// A job that is still in the queue this long after its attempt ended is being run again.
const LINGER_MS = 10_000;
const NO_LIVE_CALL = 'void';

type Fate = 'start' | 'leave' | (typeof Removal)['cancel' | 'suspend' | 'stray'];

export class Strays {
  constructor(
    private readonly catalog: Catalog,
    private readonly writer: JournalWriter,
    private readonly preparer: Preparer,
    private readonly lifetime: Lifetime,
  ) {}

  /** Releases the staged jobs that reached their journal, and removes the jobs that belong to no open attempt. */
  async handle(backend: Backend, jobs: QueuedJob[]): Promise<void> {
    const { closed, log } = this.lifetime;
    const judged: (QueuedJob & { fate: Fate })[] = [];
    await paced(jobs, (job) => judged.push({ ...job, fate: this.#fateOf(job) }));
    for (const [fate, some] of groupBy(judged, (job) => job.fate)) {
      if (fate === 'leave') continue;
      if (fate === 'start') {
        await this.preparer.makeDurable(some.flatMap(({ unit }) => this.catalog.find(unit) ?? []));
        await backend.start(some, closed);
      } else await backend.remove(some, fate, 'all', closed);
      log(
        'notice',
        `${fate === 'start' ? 'Released' : 'Removed'} ${some.length} jobs that another process left behind`,
      );
    }
  }

  #fateOf({ unit: unitId, id, call, state }: QueuedJob): Fate {
    const known = this.catalog.find(unitId);
    const job = known && !known.isDestroyed && !known.damage ? known.attempt?.job : undefined;
    const isAsExpected = (state === 'idle' || state === 'running') && job?.id === id && job.call === call;
    if (isAsExpected || state === 'leaving' || this.catalog.instance.calls.isActive(call)) return 'leave';
    // The call may have journaled the job, and ended, since the first look.
    const unit = this.catalog.find(unitId);
    // An instance that has moved away from this path may still have jobs running under its tag.
    if (!unit || unit.isDestroyed || unit.lostItsDirectory)
      return state === 'staged' || state === 'held' ? Removal.stray : 'leave';
    if (unit.damage) return 'leave';
    // The call's process may only be stalled. Once this is written, it can no longer journal the job.
    this.writer.updateAll([unit], ({ attempt: open }) =>
      open && !open.job && open.call === call
        ? { type: 'submit', attempt: open.number, cause: open.cause, call: NO_LIVE_CALL }
        : undefined,
    );
    const attempt = unit.history.attempts.find(({ job }) => job?.id === id && job.call === call);
    // After a backup has been restored, the queue may have jobs that the journal has never heard of.
    if (!attempt) return Removal.stray;
    if (attempt.endedAt)
      return state === 'staged' || Math.abs(Date.now() - attempt.endedAt) > LINGER_MS ? Removal.stray : 'leave';
    if (state !== 'staged') return 'leave';
    if (attempt.cancel) return Removal.cancel;
    return attempt.suspend ? Removal.suspend : 'start';
  }
}
