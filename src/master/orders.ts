// Removes, holds and releases jobs. Orders given at about the same time share a scheduler call.
import type { Backend, JobRef } from '../backend/backend.js';
import { nextTurn } from '../support/time.js';
import { askToSuspend } from '../workunit/outbox.js';
import type { UnitRecord } from '../workunit/record.js';
import { standing } from '../workunit/status.js';
import type { Job, StoredResources } from '../workunit/stored.js';
import { Removal } from '../workunit/verdict.js';
import { withBackoff } from './backoff.js';
import type { Context } from './context.js';

export type Order =
  | { type: 'remove'; reason: string; which: 'all' | 'waiting'; repeated: boolean }
  | { type: 'hold' }
  | { type: 'release'; resources: StoredResources };

// Fewer than for a submit: a cancel or suspend is in the journal, and whoever waits next repeats it.
const RETRIES = 2;

export function refOf(record: UnitRecord, { id, call }: Job): JobRef {
  return { unit: record.id, id, call };
}

export class Orders {
  /** By back end and order: the last call, and its jobs for as long as more can join. */
  readonly #calls = new Map<string, { jobs?: JobRef[]; done: Promise<void> }>();

  constructor(private readonly context: Context) {}

  async give(record: UnitRecord, job: Job, order: Order): Promise<void> {
    const backend = await this.context.backends.of(job, record.name);
    const key = JSON.stringify([backend.name, order]);
    let call = this.#calls.get(key);
    if (!call?.jobs) {
      const jobs: JobRef[] = [];
      const turn = call ? call.done.then(nextTurn, nextTurn) : nextTurn();
      const next: { jobs?: JobRef[]; done: Promise<void> } = {
        jobs,
        done: turn.then(() => {
          next.jobs = undefined;
          return this.#carryOut(backend, jobs, order);
        }),
      };
      this.#calls.set(key, next);
      call = next;
    }
    call.jobs?.push(refOf(record, job));
    return call.done;
  }

  /** Does what the journal asks of the open attempt's job: a cancel or a suspend. */
  async enforce(record: UnitRecord, { repeated }: { repeated: boolean }): Promise<void> {
    record.look();
    const { attempt, log } = record;
    const job = attempt?.job;
    if (!job || log.end) return;
    const remove = (reason: string, which: 'all' | 'waiting'): Promise<void> =>
      this.give(record, job, { type: 'remove', reason, which, repeated });
    if (attempt.cancel) return remove(Removal.cancel, 'all');
    if (!attempt.suspend) return;
    // First, so that a job which starts before it can be removed finds the command.
    askToSuspend(record);
    if (attempt.suspend.force) return remove(Removal.suspend, 'all');
    if (!standing(attempt, log).executing) return remove(Removal.suspend, 'waiting');
  }

  #carryOut(backend: Backend, jobs: JobRef[], order: Order): Promise<void> {
    const { context } = this;
    const retries = Math.min(RETRIES, context.config.setting('SubmitRetry'));
    const done = withBackoff(context, retries, context.closing, () => act(backend, jobs, order, context.closed));
    void context.finishBeforeClose(done);
    return done;
  }
}

async function act(backend: Backend, jobs: JobRef[], order: Order, signal: AbortSignal): Promise<void> {
  switch (order.type) {
    case 'hold':
      return backend.hold(jobs, signal);
    case 'release':
      return backend.release(jobs, order.resources, signal);
    case 'remove': {
      // A removal reaches the log only when the job has died and the schedd has got round to it. The queue knows at once.
      const left = order.repeated
        ? (await backend.queue(jobs, signal)).filter(({ state }) => state !== 'leaving')
        : jobs;
      return backend.remove(left, order.reason, order.which, signal);
    }
  }
}
