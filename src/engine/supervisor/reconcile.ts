// Compares what the logs say with the queue and the history, which know better when an event was never written.
import type { Backend, JobRef, QueuedJob } from '../../backends/backend.js';
import type { Backends } from '../../backends/backends.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import type { Attempt } from '../../model/history.js';
import { schedulerId } from '../../model/member.js';
import type { Job } from '../../model/schema.js';
import { queueState } from '../../model/status.js';
import { Removal } from '../../model/verdict.js';
import { groupBy } from '../../support/collections.js';
import { paced, sleep } from '../../support/time.js';
import type { JournalWriter } from '../journal-writer.js';
import type { Lifetime } from '../lifetime.js';
import type { StatusSync } from '../status-sync.js';
import { refOf } from '../submit/job-request.js';
import type { Strays } from './strays.js';

// An event reaches the log a moment after the queue has changed, and later still over NFS.
const SECOND_LOOK_MS = 1500;
// The schedd's work in listing jobs, and ours in reading the list, stay a small share of the time.
const PAUSE_MS_A_JOB = 30;

/** A job as its log showed it before the scheduler was asked. */
interface ExpectedJob {
  unit: UnitRecord;
  attempt: Attempt;
  job: Job;
  events: number;
}

export class Reconciler {
  /** Hears of a unit whose log has had news. */
  onChange: (id: string) => void = () => {};

  constructor(
    private readonly sync: StatusSync,
    private readonly writer: JournalWriter,
    private readonly backends: Backends,
    private readonly strays: Strays,
    private readonly lifetime: Lifetime,
    readonly intervalMs: number,
  ) {}

  /** Returns the pause until the next run. */
  async run(units: UnitRecord[]): Promise<number> {
    const expected = units.flatMap((unit) => {
      const attempt = unit.damage ? undefined : unit.attempt;
      return attempt?.job && !unit.log.isParked ? [{ unit, attempt, job: attempt.job, events: unit.log.events }] : [];
    });
    let listed = 0;
    for (const group of groupBy(expected, ({ job }) => `${job.backend} ${job.place}`).values()) {
      const { unit, job } = group[0];
      const backend = await this.backends.locate(job, refOf(unit, job));
      if (backend) listed += await this.#compare(backend, group);
      else
        this.lifetime.warn(
          `Cannot check on the jobs at ${job.place}`,
          'only their logs are followed from here. If that schedd is gone, remove them with dcapi rm --force',
        );
    }
    return Math.max(this.intervalMs, listed * PAUSE_MS_A_JOB);
  }

  async #compare(backend: Backend, group: ExpectedJob[]): Promise<number> {
    const { closing, closed } = this.lifetime;
    const queue = await backend.queue('all', closing);
    const current = new Set(group.map(({ unit, job }) => `${unit.id} ${job.id}`));
    await this.strays.handle(
      backend,
      queue.filter(({ state, unit, id }) => state === 'staged' || !current.has(`${unit} ${id}`)),
    );

    // The instance's tag is not on a job of the C master, or on one from before the instance was moved.
    const hasMoved = ({ unit, job }: ExpectedJob): boolean =>
      backend.name === 'condor' && unit.batch.instance.relocation(job.home, unit.id) === 'moved';
    const untagged = await backend.queue(refs(group.filter((each) => !each.job.call || hasMoved(each))), closing);
    // Such a job would start in a directory that is no longer there.
    const inQueue = finder(untagged);
    const stranded = group.filter(
      (each) => hasMoved(each) && inQueue(each) && inQueue(each)?.state !== 'running' && !inQueue(each)?.hold?.byUser,
    );
    if (stranded.length > 0) await backend.remove(refs(stranded), Removal.moved, 'waiting', closed);

    const doubts = await this.#inDoubt(group, [...queue, ...untagged]);
    const suspects = [...new Set([...doubts, ...stranded])];
    if (suspects.length > 0) await this.#resolve(backend, suspects);
    return new Set(queue.map(({ id }) => schedulerId(id))).size;
  }

  /** Those that disagree with the queue, although their logs have had nothing new to say. */
  async #inDoubt(expected: ExpectedJob[], queue: QueuedJob[]): Promise<ExpectedJob[]> {
    const find = finder(queue);
    const doubts: ExpectedJob[] = [];
    await paced(expected, (each) => !agrees(each, find(each)) && this.#isUnchanged(each) && doubts.push(each));
    return doubts;
  }

  async #resolve(backend: Backend, suspects: ExpectedJob[]): Promise<void> {
    const { closing } = this.lifetime;
    await sleep(SECOND_LOOK_MS, closing);
    const queue = await backend.queue(refs(suspects), closing);
    const inQueue = finder(queue);
    const doubts = await this.#inDoubt(suspects, queue);
    const gone = doubts.filter((each) => !inQueue(each));
    const since = gone.reduce(
      (first, { unit, attempt }) => Math.min(first, unit.spec.adopted ? 0 : attempt.startedAt),
      Date.now(),
    );
    const inHistory = finder(gone.length > 0 ? await backend.history(refs(gone), since, closing) : []);
    // "No such job" is an empty answer, and so is that of a broken tool. A count is never empty.
    if (gone.some((each) => !inHistory(each))) await backend.count(closing);

    await paced(doubts, (each) => {
      const { unit, attempt, job, events } = each;
      if (!this.#isUnchanged(each)) return;
      const found = inQueue(each) ?? inHistory(each);
      this.lifetime.log(
        'notice',
        `The log of ${unit.name} lacks an event of job ${job.id}, which is ${found?.state ?? 'gone'}`,
      );
      if (!found || found.end)
        return this.sync.endWithoutEvent(unit, attempt, found?.end ?? { type: 'vanished' }, found?.usage);
      const executing = found.state === 'running';
      this.writer.updateAll([unit], () => ({
        type: 'observed',
        attempt: attempt.number,
        events,
        executing,
        hold: found.hold,
      }));
    });
  }

  /** Whether a new look at the unit shows what was expected. */
  #isUnchanged({ unit, attempt, job, events }: ExpectedJob): boolean {
    const running = this.sync.load(unit)?.status.state === 'running';
    if (running && unit.attempt === attempt && attempt.job === job && unit.log.events === events && !unit.log.end)
      return true;
    this.onChange(unit.id);
    return false;
  }
}

function refs(expected: ExpectedJob[]): JobRef[] {
  return expected.map(({ unit, job }) => refOf(unit, job));
}

function finder(jobs: QueuedJob[]): (expected: ExpectedJob) => QueuedJob | undefined {
  const byId = new Map(jobs.map((job) => [`${job.unit} ${job.id} ${job.call}`, job]));
  return ({ unit, job }) => byId.get(`${unit.id} ${job.id} ${job.call}`);
}

function agrees({ unit, attempt }: ExpectedJob, found: QueuedJob | undefined): boolean {
  if (!found || found.end) return false;
  if (found.state === 'staged' || found.state === 'leaving') return true;
  const { executing, hold } = queueState(attempt, unit.log);
  if (found.isStarting && !hold) return true;
  return executing === (found.state === 'running') && (hold !== undefined) === (found.state === 'held');
}
