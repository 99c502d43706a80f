import { type Backend, type JobRef, SchedulerError } from '../../backends/backend.js';
import type { Backends } from '../../backends/backends.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { Removal } from '../../model/verdict.js';
import { groupBy } from '../../support/collections.js';
import { now, sleep } from '../../support/time.js';
import { refOf } from './job-request.js';

const POLL_MS = 200;
// A job leaves the queue a moment after its last event.
const POLLS_BEFORE_REMOVAL = 5;

/** A schedd that dies just after a job's terminate event may run that job again, beside the unit's next one. */
export class OldJobs {
  constructor(
    private readonly backends: Backends,
    private readonly timeoutSeconds: number,
  ) {}

  /** Makes sure that the jobs of the units' earlier attempts are gone. */
  async end(next: Backend, units: UnitRecord[], signal: AbortSignal): Promise<void> {
    const old = units.flatMap((unit) => {
      const job =
        unit.attempt?.leftJob ?? unit.history.attempts.findLast((attempt) => attempt.job && attempt.verdict)?.job;
      return job && !this.backends.isOfTheOriginal(job, unit.id) ? [{ job, ref: refOf(unit, job) }] : [];
    });
    for (const members of groupBy(old, ({ job }) => `${job.backend} ${job.place}`).values()) {
      const { job, ref } = members[0];
      try {
        const backend = await this.backends.locate(job, ref);
        if (backend)
          await this.awaitGone(
            backend,
            members.map((member) => member.ref),
            signal,
          );
      } catch (error) {
        // The instance has moved to the other back end, perhaps because this one is no more.
        if (!(error instanceof SchedulerError) || job.backend === next.name) throw error;
      }
    }
  }

  /** Resolves when none of the jobs can be running, and removes those that do not leave by themselves. */
  async awaitGone(backend: Backend, jobs: JobRef[], signal: AbortSignal): Promise<void> {
    const deadline = now() + this.timeoutSeconds * 1000;
    const dying = new Set<string>();
    for (let polls = 0; ; polls += 1) {
      const left = (await backend.queue(jobs, signal)).filter(({ id, state }) => state !== 'leaving' || dying.has(id));
      if (left.length === 0) return;
      if (now() > deadline)
        throw new SchedulerError('transient', `The earlier job ${left[0]?.id} does not leave the queue.`);
      if (polls >= POLLS_BEFORE_REMOVAL) {
        for (const { id, state } of left) if (state === 'running') dying.add(id);
        await backend.remove(left, Removal.stray, 'all', signal);
      }
      await sleep(POLL_MS, signal);
    }
  }
}
