// Does, for the units that are being followed, all that needs a process but that no caller asks for.
import { mayPass } from '../../backend/backend.js';
import { hasCode } from '../../errors.js';
import type { UnitRecord } from '../../workunit/record.js';
import { pauseMs } from '../backoff.js';
import type { Context } from '../context.js';
import type { Orders } from '../orders.js';
import { BATCH, type Submitter } from '../submit/submitter.js';
import { Chore } from './chore.js';
import { reconcile } from './reconcile.js';
import type { Recovery } from './recovery.js';

const RECOVER_MS = 1000;
const ENFORCE_MS = 2000;
const CANNOT_ENFORCE = 'Cannot cancel or suspend a job';
const FULL_QUEUE_MS = 10_000;
const LONGEST_PAUSE_MS = 60_000;
// The schedd's work in listing jobs, and ours in reading the list, stay a small share of the time.
const RECONCILE_MS_A_JOB = 30;

export class Caretaker {
  /** The running units. */
  readonly live = new Map<string, UnitRecord>();
  /** The units that were last seen not running. */
  readonly resting = new Set<string>();
  /** Hears of a unit that cannot be submitted from this process, however long it tries. */
  onStuck: (record: UnitRecord, error: unknown) => void = () => {};
  /** Attempts with neither a job nor a live call: retries, those that wait their turn, and those cut short. */
  readonly #unsubmitted = new Set<UnitRecord>();
  /** Attempts that are to be cancelled or suspended. */
  readonly #asked = new Set<UnitRecord>();
  readonly #chores: Record<'recover' | 'feed' | 'enforce' | 'reconcile', Chore>;
  #local = false;
  #failures = 0;
  /** While the queue is full: how long to wait after a job has left it. */
  #refillMs: number | undefined;

  constructor(
    private readonly context: Context,
    private readonly submitter: Submitter,
    private readonly orders: Orders,
    recovery: Recovery,
  ) {
    this.#chores = {
      recover: new Chore(context, 'Cannot clean up', () => recovery.run().then(() => RECOVER_MS)),
      feed: new Chore(context, 'Cannot submit', () => this.#feed()),
      enforce: new Chore(context, CANNOT_ENFORCE, () => this.#enforce()),
      reconcile: new Chore(context, 'Cannot compare the logs with the queue', () => this.#reconcile()),
    };
  }

  /** Takes note of a unit that has just been looked at. */
  see(record: UnitRecord): void {
    const { id, attempt } = record;
    if (this.live.get(id) !== record || !attempt) this.forget(id);
    if (!attempt) return void this.resting.add(id);
    this.live.set(id, record);
    this.#local ||= attempt.job?.backend === 'local';
    if (attempt.job || record.instance.calls.isActive(attempt.call)) this.#unsubmitted.delete(record);
    else this.#unsubmitted.add(record);
    if (attempt.cancel || attempt.suspend) this.#asked.add(record);
    else this.#asked.delete(record);
  }

  forget(id: string): void {
    const record = this.live.get(id);
    this.resting.delete(id);
    if (!record) return;
    this.live.delete(id);
    this.#unsubmitted.delete(record);
    this.#asked.delete(record);
    if (this.#refillMs !== undefined) this.#chores.feed.dueWithin(this.#refillMs);
  }

  /** For when there is reason to think that a log is incomplete. */
  reconcileSoon(): void {
    this.#chores.reconcile.dueWithin(0);
  }

  /** Starts whatever is due, and resolves when that is done. It never rejects. */
  async tend(): Promise<void> {
    if (this.context.closing.aborted) return;
    const { recover, feed, enforce, reconcile } = this.#chores;
    const work = [
      recover.runIfDue(),
      this.#unsubmitted.size > 0 && feed.runIfDue(),
      this.#asked.size > 0 && enforce.runIfDue(),
      this.live.size > this.#unsubmitted.size && reconcile.runIfDue(),
    ];
    try {
      if (this.#local) this.context.backends.local.nudge();
    } catch (error) {
      this.context.warn('Cannot start the local runner', error);
    }
    await Promise.all(work);
  }

  /** Whoever asked has seen to it, unless they died. And a job that was evicted before it answered can be removed now. */
  async #enforce(): Promise<number> {
    const overdue = [...this.#asked].filter(({ history }) => Date.now() - history.updatedAt >= ENFORCE_MS);
    const failed = (error: unknown): void => {
      if (!hasCode(error, 'NOT_FOUND', 'DAMAGED')) this.context.warn(CANNOT_ENFORCE, error);
    };
    await Promise.all(overdue.map((record) => this.orders.enforce(record, { repeated: true }).catch(failed)));
    return overdue.length > 0 ? ENFORCE_MS : 0;
  }

  async #reconcile(): Promise<number> {
    const listed = await reconcile(this.context, this.live.values(), (id) => this.resting.has(id));
    return Math.max(this.context.config.setting('ReconcileInterval') * 1000, listed * RECONCILE_MS_A_JOB);
  }

  async #feed(): Promise<number> {
    const inTurn = [...this.#unsubmitted].sort(
      ({ spec: a }, { spec: b }) => (b.priority ?? 0) - (a.priority ?? 0) || a.createdAt - b.createdAt,
    );
    for (let from = 0; from < inTurn.length; from += BATCH) {
      const began = Date.now();
      const outcomes = await Promise.all(inTurn.slice(from, from + BATCH).map((record) => this.#takeUp(record)));
      this.#failures = outcomes.includes('failed') ? this.#failures + 1 : 0;
      this.#refillMs = outcomes.includes('deferred') ? Date.now() - began : undefined;
      if (this.#failures > 0) return Math.min(Math.max(pauseMs(this.context, this.#failures), 100), LONGEST_PAUSE_MS);
      if (this.#refillMs !== undefined) return FULL_QUEUE_MS;
    }
    return 0;
  }

  async #takeUp(record: UnitRecord): Promise<string> {
    try {
      const outcome = await this.submitter.takeUp(record);
      if (outcome === 'deferred') return outcome;
    } catch (error) {
      if (!hasCode(error, 'SUBMIT_REJECTED', 'NOT_FOUND', 'DAMAGED')) {
        this.context.warn('Cannot submit, and will try again', error);
        if (!mayPass(error)) this.onStuck(record, error);
        return 'failed';
      }
    }
    this.#unsubmitted.delete(record);
    this.context.onChange(record.id);
    return 'done';
  }
}
