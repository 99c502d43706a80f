// Does, for the running units that it is shown, all that needs a process but that no caller asks for.
import { isTransient } from '../../backends/backend.js';
import type { Backends } from '../../backends/backends.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { hasCode } from '../../errors.js';
import { hasOutgrownItsStep, mayPass } from '../../model/status.js';
import { now } from '../../support/time.js';
import type { JobActions } from '../actions/job-actions.js';
import type { Backoff } from '../backoff.js';
import type { BundleUpkeep } from '../bundles/upkeep.js';
import type { Lifetime } from '../lifetime.js';
import { callSize, type Submitter } from '../submit/submitter.js';
import type { HoldChecks } from './hold-checks.js';
import { PeriodicTask } from './periodic-task.js';
import type { Reconciler } from './reconcile.js';
import type { Recovery } from './recovery.js';

const RECOVER_MS = 1000;
const ENFORCE_MS = 2000;
const CANNOT_ENFORCE = 'Cannot cancel or suspend a job';
const COSTLY_TO_CHECK = 500;
const FULL_QUEUE_MS = 10_000;
const LONGEST_PAUSE_MS = 60_000;

export class Supervisor {
  /** The running units. */
  readonly live = new Map<string, UnitRecord>();
  /** Hears of a unit that cannot be submitted from this process, however long it tries. */
  onStuck: (unit: UnitRecord, error: unknown) => void = () => {};
  /** Attempts with neither a job nor a live call: retries, those that wait their turn, and those cut short. */
  readonly #unsubmitted = new Set<UnitRecord>();
  /** Attempts that are to be cancelled, suspended, or moved to the next step or out of a held bundle. */
  readonly #asked = new Set<UnitRecord>();
  /** Held attempts that their own periodic_release may release. */
  readonly #passing = new Set<UnitRecord>();
  readonly #tasks: Record<'bundles' | 'holds' | 'recover' | 'feed' | 'enforce' | 'reconcile', PeriodicTask>;
  /** The hosts whose local queues have jobs of these units. */
  readonly #localHosts = new Set<string | undefined>();
  #hasSeenBundles = false;
  /** Many jobs that this process has just submitted need no check yet. */
  #firstCheckAt: number | undefined;
  #failures = 0;
  /** While the queue is full: how long to wait after a job has left it. */
  #refillMs: number | undefined;

  constructor(
    private readonly submitter: Submitter,
    private readonly actions: JobActions,
    private readonly recovery: Recovery,
    private readonly reconciler: Reconciler,
    holdChecks: HoldChecks,
    bundles: BundleUpkeep,
    private readonly backends: Backends,
    private readonly backoff: Backoff,
    private readonly lifetime: Lifetime,
  ) {
    const reconcile = (): Promise<number> => reconciler.run([...this.live.values()]);
    this.#tasks = {
      recover: new PeriodicTask(lifetime, 'Cannot clean up', () => recovery.run().then(() => RECOVER_MS)),
      holds: new PeriodicTask(lifetime, 'Cannot ask about held jobs', () => holdChecks.run([...this.#passing])),
      bundles: new PeriodicTask(lifetime, 'Cannot look after the bundles', () => bundles.run([...this.live.values()])),
      feed: new PeriodicTask(lifetime, 'Cannot submit', () => this.#feed()),
      enforce: new PeriodicTask(lifetime, CANNOT_ENFORCE, () => this.#enforce()),
      reconcile: new PeriodicTask(lifetime, 'Cannot compare the logs with the queue', reconcile, reconciler.intervalMs),
    };
  }

  /** Takes note of a unit whose status has just been read. */
  see(unit: UnitRecord): void {
    const { id, attempt } = unit;
    if (this.live.get(id) !== unit || !attempt) this.forget(id);
    if (!attempt) return;
    this.live.set(id, unit);
    if (attempt.job) {
      const isOwn = unit.batch.instance.owners.hasMade(attempt.job.call);
      this.#firstCheckAt = isOwn ? (this.#firstCheckAt ?? now() + this.reconciler.intervalMs) : 0;
    }
    this.#hasSeenBundles ||= unit.member !== undefined;
    if (attempt.job?.backend === 'local') this.#localHosts.add(attempt.job.place);
    if (attempt.job || unit.batch.instance.calls.isActive(attempt.call)) this.#unsubmitted.delete(unit);
    else this.#unsubmitted.add(unit);
    const mustMove = unit.log.isStranded || hasOutgrownItsStep(unit.history, attempt, unit.log);
    if (attempt.cancel || attempt.suspend || mustMove) this.#asked.add(unit);
    else this.#asked.delete(unit);
    if (mayPass(attempt, unit.log)) this.#passing.add(unit);
    else this.#passing.delete(unit);
  }

  forget(id: string): void {
    const unit = this.live.get(id);
    if (!unit) return;
    this.live.delete(id);
    this.#unsubmitted.delete(unit);
    this.#asked.delete(unit);
    this.#passing.delete(unit);
    if (this.#refillMs !== undefined) this.#tasks.feed.dueWithin(this.#refillMs);
  }

  recover(): Promise<void> {
    return this.recovery.run();
  }

  /** For when there is reason to think that a log is incomplete. */
  reconcileSoon(): void {
    this.#firstCheckAt = 0;
    this.#tasks.reconcile.dueWithin(0);
  }

  /** Starts whatever is due, and resolves when that is done. It never rejects. */
  async tend(): Promise<void> {
    if (this.lifetime.closing.aborted) return;
    const { recover, feed, enforce, reconcile, holds, bundles } = this.#tasks;
    const putsOffCheck = this.live.size >= COSTLY_TO_CHECK && now() < (this.#firstCheckAt ?? 0);
    const work = [
      recover.runIfDue(),
      this.#unsubmitted.size > 0 && feed.runIfDue(),
      this.#asked.size > 0 && enforce.runIfDue(),
      this.#hasSeenBundles && bundles.runIfDue(),
      this.#passing.size > 0 && holds.runIfDue(),
      this.live.size > this.#unsubmitted.size && !putsOffCheck && reconcile.runIfDue(),
    ];
    for (const host of this.#localHosts) {
      const trouble = this.backends.localAt(host).nudge();
      if (trouble) this.lifetime.warn('Jobs cannot start', trouble);
    }
    await Promise.all(work);
  }

  /**
   * The process that requested a cancel removes the job, so it is done here only if that process may have died. A job
   * that was evicted before it answered a suspend can be removed now too.
   */
  async #enforce(): Promise<number> {
    const overdue = [...this.#asked].filter(
      (unit) => !unit.damage && Math.abs(Date.now() - unit.history.updatedAt) >= ENFORCE_MS,
    );
    const failed = (error: unknown): void => {
      if (!hasCode(error, 'NOT_FOUND', 'DAMAGED')) this.lifetime.warn(CANNOT_ENFORCE, error);
    };
    await Promise.all(overdue.map((unit) => this.actions.enforce(unit, { repeated: true }).catch(failed)));
    return overdue.length > 0 ? ENFORCE_MS : 0;
  }

  async #feed(): Promise<number> {
    const priority = (unit: UnitRecord): number => unit.history.limits.priority ?? 0;
    const inTurn = [...this.#unsubmitted]
      .filter((unit) => !unit.damage)
      .sort((a, b) => priority(b) - priority(a) || a.batch.number - b.batch.number || a.slot - b.slot);
    while (inTurn.length > 0) {
      const began = now();
      const outcomes = await Promise.all(inTurn.splice(0, callSize(inTurn[0])).map((unit) => this.#takeUp(unit)));
      this.#failures = outcomes.includes('failed') ? this.#failures + 1 : 0;
      this.#refillMs = outcomes.includes('deferred') ? now() - began : undefined;
      if (this.#failures > 0) return Math.min(Math.max(this.backoff.pauseMs(this.#failures), 100), LONGEST_PAUSE_MS);
      if (this.#refillMs !== undefined) return FULL_QUEUE_MS;
    }
    return 0;
  }

  async #takeUp(unit: UnitRecord): Promise<string> {
    try {
      const outcome = await this.submitter.takeUp(unit);
      if (outcome === 'deferred') return outcome;
    } catch (error) {
      if (!hasCode(error, 'SUBMIT_REJECTED', 'NOT_FOUND', 'DAMAGED')) {
        this.lifetime.warn('Cannot submit, and will try again', error);
        if (!isTransient(error)) this.onStuck(unit, error);
        return 'failed';
      }
    }
    // Its job may have failed by now, and opened yet another attempt.
    if (unit.damage || unit.isDestroyed) this.#unsubmitted.delete(unit);
    else if (this.live.get(unit.id) === unit && unit.attempt) this.see(unit);
    return 'done';
  }
}
