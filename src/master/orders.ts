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
  | { type: 'remove'; reason: string; which: 'all' | 'waiting' }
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

  /** Does what the journal asks of the open attempt's job: a cancel or a suspend. It can be repeated. */
  async enforce(record: UnitRecord): Promise<void> {
    record.look();
    const { attempt, log } = record;
    if (!attempt?.job || log.end) return;
    if (attempt.cancel) return this.give(record, attempt.job, { type: 'remove', reason: Removal.cancel, which: 'all' });
    if (!attempt.suspend) return;
    // First, so that a job which starts before it can be removed finds the command.
    askToSuspend(record);
    const { force } = attempt.suspend;
    if (!force && standing(attempt, log).executing) return;
    return this.give(record, attempt.job, {
      type: 'remove',
      reason: Removal.suspend,
      which: force ? 'all' : 'waiting',
    });
  }

  #carryOut(backend: Backend, jobs: JobRef[], order: Order): Promise<void> {
    const { closing, closed, config } = this.context;
    const done = withBackoff(this.context, Math.min(RETRIES, config.setting('SubmitRetry')), closing, () => {
      if (order.type === 'remove') return backend.remove(jobs, order.reason, order.which, closed);
      return order.type === 'hold' ? backend.hold(jobs, closed) : backend.release(jobs, order.resources, closed);
    });
    // Those who gave the order hear of its failure.
    void this.context.background(
      '',
      done.catch(() => {}),
    );
    return done;
  }
}
