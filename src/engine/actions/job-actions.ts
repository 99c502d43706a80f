// Removes, holds and releases jobs. Actions that are asked for at about the same time share a scheduler call.
import type { Backend, JobRef } from '../../backends/backend.js';
import type { Backends } from '../../backends/backends.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { memberOf } from '../../model/member.js';
import type { Job, StoredResources } from '../../model/schema.js';
import { hasOutgrownItsStep, queueState } from '../../model/status.js';
import { Removal } from '../../model/verdict.js';
import { askToSuspend } from '../../storage/outbox.js';
import { unlink } from '../../support/files.js';
import { nextTurn } from '../../support/time.js';
import type { Backoff } from '../backoff.js';
import { writingTo } from '../journal-writer.js';
import type { Lifetime } from '../lifetime.js';
import type { StatusSync } from '../status-sync.js';
import { refOf } from '../submit/job-request.js';

export type JobAction =
  | { type: 'remove'; reason: string; which: 'all' | 'waiting'; repeated: boolean }
  | { type: 'hold' }
  | { type: 'release'; resources: StoredResources };

// Fewer than for a submit: a cancel or suspend is in the journal, and whoever waits next repeats it.
const RETRIES = 2;

export class JobActions {
  /** By queue and action: the last call, and its jobs for as long as more can join. */
  readonly #calls = new Map<string, { jobs?: JobRef[]; done: Promise<void> }>();

  constructor(
    private readonly backends: Backends,
    private readonly sync: StatusSync,
    private readonly backoff: Backoff,
    private readonly lifetime: Lifetime,
  ) {}

  async apply(unit: UnitRecord, job: Job, action: JobAction): Promise<void> {
    const backend = await this.backends.of(job, refOf(unit, job), unit.name);
    const key = JSON.stringify([backend.name, job.place, action]);
    let call = this.#calls.get(key);
    if (!call?.jobs) {
      const jobs: JobRef[] = [];
      const turn = call ? call.done.then(nextTurn, nextTurn) : nextTurn();
      const next: { jobs?: JobRef[]; done: Promise<void> } = {
        jobs,
        done: turn.then(() => {
          next.jobs = undefined;
          return this.#carryOut(backend, jobs, action);
        }),
      };
      this.#calls.set(key, next);
      call = next;
    }
    call.jobs?.push(refOf(unit, job));
    return call.done;
  }

  /** Does what the journal asks of the open attempt's job: a cancel, a suspend, or a move to the next step. */
  async enforce(unit: UnitRecord, { repeated }: { repeated: boolean }): Promise<void> {
    this.sync.syncStatus(unit);
    const { attempt, log } = unit;
    const job = attempt?.job;
    if (!job || log.end) return;
    const remove = (reason: string, which: 'all' | 'waiting'): Promise<void> =>
      this.apply(unit, job, { type: 'remove', reason, which, repeated });
    if (attempt.cancel) return remove(Removal.cancel, 'all');
    if (hasOutgrownItsStep(unit.history, attempt, log)) return remove(Removal.outgrown, 'waiting');
    if (log.isStranded) return remove(Removal.requeue, 'waiting');
    if (!attempt.suspend) return;
    // First, so that a job which starts before it can be removed finds the command.
    const command = writingTo(unit, () => askToSuspend(unit.batch.instance.owners, unit.paths));
    if (command && unit.refresh().attempt !== attempt) unlink(command);
    if (attempt.suspend.force) return remove(Removal.suspend, 'all');
    if (!queueState(attempt, log).executing) return remove(Removal.suspend, 'waiting');
  }

  #carryOut(backend: Backend, jobs: JobRef[], action: JobAction): Promise<void> {
    const { backoff, lifetime } = this;
    const retries = Math.min(RETRIES, backoff.retries);
    const done = backoff.run(retries, lifetime.closing, () => act(backend, jobs, action, lifetime.closed));
    void lifetime.finishBeforeClose(done);
    return done;
  }
}

async function act(backend: Backend, jobs: JobRef[], action: JobAction, signal: AbortSignal): Promise<void> {
  switch (action.type) {
    case 'hold':
      return backend.hold(jobs, signal);
    case 'release':
      return backend.release(jobs, action.resources, signal);
    case 'remove': {
      // A removal reaches the log only when the job has died and the schedd has got round to it. The queue knows at once.
      const [members, own] = [jobs.filter(({ id }) => memberOf(id)), jobs.filter(({ id }) => !memberOf(id))];
      const left = action.repeated
        ? (await backend.queue(own, signal)).filter(({ state }) => state !== 'leaving')
        : own;
      return backend.remove([...left, ...members], action.reason, action.which, signal);
    }
  }
}
