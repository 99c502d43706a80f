// Deals with jobs in the queue that no live process is looking after.
import type { Backend, QueuedJob } from '../../backend/backend.js';
import { hasCode } from '../../errors.js';
import { groupBy } from '../../support/collections.js';
import { makeDurable } from '../../support/durable.js';
import { paced } from '../../support/time.js';
import { UnitRecord } from '../../workunit/record.js';
import { Removal } from '../../workunit/verdict.js';
import type { Context } from '../context.js';

// A job that is still in the queue this long after its attempt ended is being run again.
const LINGER_MS = 10_000;
const NO_LIVE_CALL = 'void';

type Fate = 'start' | 'leave' | (typeof Removal)['cancel' | 'suspend' | 'stray'];

/** Releases the staged jobs that reached their journal, and removes the jobs that belong to no open attempt. */
export async function sortOut(context: Context, backend: Backend, jobs: QueuedJob[]): Promise<void> {
  const judged: (QueuedJob & { fate: Fate })[] = [];
  await paced(jobs, (job) => judged.push({ ...job, fate: fateOf(context, job) }));
  for (const [fate, some] of groupBy(judged, (job) => job.fate)) {
    if (fate === 'leave') continue;
    if (fate === 'start') {
      await makeDurable(some.map(({ unit }) => context.instance.paths.unit(unit)));
      await backend.start(some, context.closed);
    } else await backend.remove(some, fate, 'all', context.closed);
    context.log(
      'notice',
      `${fate === 'start' ? 'Released' : 'Removed'} ${some.length} jobs that another process left behind`,
    );
  }
}

function fateOf({ instance }: Context, { unit, id, call, state }: QueuedJob): Fate {
  if (state === 'leaving' || instance.calls.isActive(call)) return 'leave';
  try {
    const record = UnitRecord.open(instance, unit);
    // The call's process may only be stalled. Once this is written, it can no longer journal the job.
    record.update(() => {
      const open = record.attempt;
      return open && !open.job && open.call === call
        ? { type: 'submit', attempt: open.number, cause: open.cause, call: NO_LIVE_CALL }
        : undefined;
    });
    const attempt = record.history.attempts.find(({ job }) => job?.id === id && job.call === call);
    if (!attempt) return state === 'staged' ? Removal.stray : 'leave';
    if (attempt.endedAt)
      return state === 'staged' || Date.now() - attempt.endedAt > LINGER_MS ? Removal.stray : 'leave';
    if (state !== 'staged') return 'leave';
    if (attempt.cancel) return Removal.cancel;
    return attempt.suspend ? Removal.suspend : 'start';
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND')) return Removal.stray;
    if (hasCode(error, 'DAMAGED')) return 'leave';
    throw error;
  }
}
