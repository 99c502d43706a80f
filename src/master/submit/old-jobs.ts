import { type Backend, type JobRef, SchedulerError } from '../../backend/backend.js';
import { groupBy } from '../../support/collections.js';
import { sleep } from '../../support/time.js';
import type { UnitRecord } from '../../workunit/record.js';
import { Removal } from '../../workunit/verdict.js';
import type { Context } from '../context.js';
import { refOf } from '../orders.js';

const POLL_MS = 200;
// A job leaves the queue a moment after its last event.
const POLLS_BEFORE_REMOVAL = 5;

/** A schedd that dies just after a job's terminate event may run that job again, beside the unit's next one. */
export async function endOldJobs(
  context: Context,
  next: Backend,
  records: UnitRecord[],
  signal: AbortSignal,
): Promise<void> {
  const old = records.flatMap((record) => {
    const job = record.history.attempts.findLast((attempt) => attempt.job && attempt.verdict)?.job;
    return job ? [{ job, ref: refOf(record, job) }] : [];
  });
  for (const members of groupBy(old, ({ job }) => `${job.backend} ${job.place}`).values()) {
    const { job } = members[0];
    try {
      if (!(await context.backends.isHere(job))) continue;
      await seeGone(
        context,
        context.backends[job.backend],
        members.map(({ ref }) => ref),
        signal,
      );
    } catch (error) {
      // The instance has moved to the other back end, perhaps because this one is no more.
      if (!(error instanceof SchedulerError) || job.backend === next.name) throw error;
    }
  }
}

/** Resolves when none of the jobs can be running, and removes those that do not leave by themselves. */
export async function seeGone(
  { config }: Context,
  backend: Backend,
  jobs: JobRef[],
  signal: AbortSignal,
): Promise<void> {
  const deadline = Date.now() + config.setting('SchedulerTimeout') * 1000;
  const dying = new Set<string>();
  for (let polls = 0; ; polls += 1) {
    const left = (await backend.queue(jobs, signal)).filter(({ id, state }) => state !== 'leaving' || dying.has(id));
    if (left.length === 0) return;
    if (Date.now() > deadline)
      throw new SchedulerError('transient', `The earlier job ${left[0]?.id} does not leave the queue.`);
    if (polls >= POLLS_BEFORE_REMOVAL) {
      for (const { id, state } of left) if (state === 'running') dying.add(id);
      await backend.remove(left, Removal.stray, 'all', signal);
    }
    await sleep(POLL_MS, signal);
  }
}
