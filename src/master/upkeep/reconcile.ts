// Compares what the logs say with the queue and the history, which know better when an event was never written.
import type { Backend, JobRef, QueuedJob } from '../../backend/backend.js';
import { hasCode } from '../../errors.js';
import { groupBy } from '../../support/collections.js';
import { lstat } from '../../support/files.js';
import { paced, sleep } from '../../support/time.js';
import type { Attempt } from '../../workunit/history.js';
import type { UnitRecord } from '../../workunit/record.js';
import { standing } from '../../workunit/status.js';
import type { Job } from '../../workunit/stored.js';
import type { Context } from '../context.js';
import { refOf } from '../orders.js';
import { sortOut } from './strays.js';

// An event reaches the log a moment after the queue has changed, and later still over NFS.
const SECOND_LOOK_MS = 1500;

/** A job as its log showed it before the scheduler was asked. */
interface Belief {
  record: UnitRecord;
  attempt: Attempt;
  job: Job;
  events: number;
}

/** `hasEnded` tells of a unit that is known to be at rest. Returns how many jobs the scheduler had to list. */
export async function reconcile(
  context: Context,
  records: Iterable<UnitRecord>,
  hasEnded: (id: string) => boolean,
): Promise<number> {
  const beliefs = [...records].flatMap((record) => {
    const { attempt, log } = record;
    return attempt?.job ? [{ record, attempt, job: attempt.job, events: log.events }] : [];
  });
  let listed = 0;
  for (const group of groupBy(beliefs, ({ job }) => `${job.backend} ${job.place}`).values()) {
    const { job } = group[0];
    if (!(await context.backends.isHere(job))) continue;
    const backend = context.backends[job.backend];
    const queue = await backend.queue('all', context.closing);
    listed += queue.length;
    const homeless = ({ state, unit }: QueuedJob): boolean =>
      state === 'held' && !lstat(context.instance.paths.unit(unit));
    await sortOut(
      context,
      backend,
      queue.filter((each) => each.state === 'staged' || hasEnded(each.unit) || homeless(each)),
    );
    // A job of the C master has no tag, and must be asked for by its id.
    const untagged = await backend.queue(refs(group.filter((belief) => !belief.job.call)), context.closing);
    const doubts = await inDoubt(context, group, [...queue, ...untagged]);
    if (doubts.length > 0) await settle(context, backend, doubts);
  }
  return listed;
}

/** Those that disagree with the queue, although their logs have had nothing new to say. */
async function inDoubt(context: Context, beliefs: Belief[], queue: QueuedJob[]): Promise<Belief[]> {
  const find = finder(queue);
  const doubts: Belief[] = [];
  await paced(beliefs, (belief) => !agrees(belief, find(belief)) && stillHeld(context, belief) && doubts.push(belief));
  return doubts;
}

async function settle(context: Context, backend: Backend, suspects: Belief[]): Promise<void> {
  const { closing } = context;
  await sleep(SECOND_LOOK_MS, closing);
  const queue = await backend.queue(refs(suspects), closing);
  const inQueue = finder(queue);
  const doubts = await inDoubt(context, suspects, queue);
  const gone = doubts.filter((belief) => !inQueue(belief));
  const since = gone.reduce(
    (first, { record, attempt }) => Math.min(first, record.spec.adopted ? 0 : attempt.startedAt),
    Date.now(),
  );
  const inHistory = finder(gone.length > 0 ? await backend.history(refs(gone), since, closing) : []);
  // "No such job" is an empty answer, and so is that of a broken tool. A count is never empty.
  if (gone.some((belief) => !inHistory(belief))) await backend.count(closing);

  await paced(doubts, (belief) => {
    const { record, attempt, job, events } = belief;
    if (!stillHeld(context, belief)) return;
    const found = inQueue(belief) ?? inHistory(belief);
    context.log(
      'notice',
      `The log of ${record.name} lacks an event of job ${job.id}, which is ${found?.state ?? 'gone'}`,
    );
    if (!found || found.end) record.endWithoutEvent(attempt.number, found?.end ?? { type: 'vanished' }, found?.usage);
    else
      record.update(() => ({
        type: 'observed',
        attempt: attempt.number,
        events,
        executing: found.state === 'running',
        hold: found.hold,
      }));
    context.changed([record.id]);
  });
}

function refs(beliefs: Belief[]): JobRef[] {
  return beliefs.map(({ record, job }) => refOf(record, job));
}

function finder(jobs: QueuedJob[]): (belief: Belief) => QueuedJob | undefined {
  const byId = new Map(jobs.map((job) => [`${job.unit} ${job.id} ${job.call}`, job]));
  return ({ record, job }) => byId.get(`${record.id} ${job.id} ${job.call}`);
}

function agrees({ record, attempt }: Belief, found: QueuedJob | undefined): boolean {
  if (!found || found.end) return false;
  if (found.state === 'staged' || found.state === 'leaving') return true;
  const { executing, hold } = standing(attempt, record.log);
  return executing === (found.state === 'running') && (hold !== undefined) === (found.state === 'held');
}

/** Whether a new look at the unit leaves the belief as it was. */
function stillHeld(context: Context, { record, attempt, events }: Belief): boolean {
  try {
    record.look();
    if (record.attempt === attempt && record.log.events === events && !record.log.end) return true;
  } catch (error) {
    if (!hasCode(error, 'NOT_FOUND', 'DAMAGED')) throw error;
  }
  context.onChange(record.id);
  return false;
}
