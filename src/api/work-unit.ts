import type { Obstacle } from '../backends/backend.js';
import { type Details, detailsOf } from '../catalog/details.js';
import { notFound, UnitRecord } from '../catalog/unit-record.js';
import type { Engine } from '../engine/engine.js';
import type { UnitEvent } from '../engine/events/events.js';
import { asStorageError, DcapiError, hasCode } from '../errors.js';
import { checkOptions } from '../model/filter.js';
import { checkRoom, checkSingleRoom, type Room } from '../model/limits.js';
import type { Resources } from '../model/spec.js';
import { isSettled, type Status } from '../model/status.js';
import { throwIfAborted } from '../support/time.js';

export interface Waiting {
  /** Ends the wait with an `ABORTED` error. */
  signal?: AbortSignal | undefined;
}

export function checkUnits(units: unknown): void {
  if (!Array.isArray(units) || !units.every((unit) => unit instanceof WorkUnit))
    throw new DcapiError(
      'BAD_ARGUMENT',
      'Expected an array of units, such as `submit` returns and a sweep has in `units`.',
    );
}

/** A handle on a unit. It keeps no state, so any number of them, in any process, agree. */
export class WorkUnit {
  /** DC-API's name, which never changes. `master.get(name)` finds the unit again. */
  readonly name: string;
  readonly id: string;
  readonly tag: string | undefined;
  readonly key: string | undefined;
  readonly meta: unknown;
  readonly dir: string;
  readonly #engine: Engine;
  readonly #batch: number;
  readonly #slot: number;

  /** @internal */
  constructor(engine: Engine, unit: UnitRecord | Status) {
    const { key, meta } = !(unit instanceof UnitRecord) ? unit : unit.damage ? unit.statusAsUnknown('') : unit.spec;
    this.name = unit.name;
    this.id = unit.id;
    this.tag = unit.tag ?? undefined;
    this.key = key ?? undefined;
    this.meta = meta;
    this.dir = unit.dir;
    this.#engine = engine;
    [this.#batch, this.#slot] = unit.cursor.split(':').map(Number) as [number, number];
  }

  status(): Promise<Status> {
    return this.#use({}, [], async (unit) => {
      const status = this.#engine.sync.load(unit)?.status;
      if (!status) throw notFound(this.name);
      if (status.state === 'running' && unit.attempt?.job?.backend === 'local') this.#engine.backends.local.nudge();
      return status;
    });
  }

  /** Resolves when nothing more happens by itself: the unit is not running, or is held. */
  wait(options: Waiting = {}): Promise<Status> {
    return this.#use(options, [], (unit) =>
      this.#engine.monitor
        .until(unit, isSettled, options.signal)
        .catch((error: unknown) => (hasCode(error, 'DAMAGED') ? this.status() : Promise.reject(error))),
    );
  }

  /** Starts the unit if it is ready. */
  submit(options: Waiting = {}): Promise<Status> {
    return this.#start(options, [], (unit) => this.#engine.commands.submit(unit, options.signal));
  }

  /** Resolves when the job has ended. If it finishes first, its result stands. */
  cancel(options: Waiting = {}): Promise<Status> {
    return this.#use(options, [], (unit) => this.#engine.commands.cancel(unit, options.signal));
  }

  /** Asks the client to stop, and resolves when it has. `force` evicts it, which loses the work since its last checkpoint. */
  suspend(options: Waiting & { force?: boolean | undefined } = {}): Promise<Status> {
    return this.#use(options, ['force'], (unit) =>
      this.#engine.commands.suspend(unit, options.force ?? false, options.signal),
    );
  }

  resume(options: Waiting = {}): Promise<Status> {
    return this.#start(options, [], (unit) => this.#engine.commands.resume(unit, options.signal));
  }

  hold(options: Waiting = {}): Promise<Status> {
    return this.#use(options, [], (unit) => this.#engine.commands.hold(unit, options.signal));
  }

  release(options: Waiting & { resources?: Resources | undefined } = {}): Promise<Status> {
    return this.#start(options, ['resources'], (unit) =>
      this.#engine.commands.release(unit, checkSingleRoom(options.resources ?? {}), options.signal),
    );
  }

  /** Starts a failed, aborted or held unit anew, with its files as their sources are now, and any new limits. */
  retry(options: Waiting & Room = {}): Promise<Status> {
    return this.#start(options, ['resources', 'timeLimit'], (unit) =>
      this.#engine.commands.retry(unit, checkRoom(options), options.signal),
    );
  }

  /** Leaves a message of up to 16 KiB for the client, which gets it in this run or its next. */
  send(text: string, options: Waiting = {}): Promise<void> {
    return this.#use(options, [], (unit) => this.#engine.commands.send(unit, text, options.signal));
  }

  /** Cancels a live job, deletes the unit's files unless `LeaveFiles` is set, and frees its key. */
  async destroy(options: Waiting = {}): Promise<void> {
    this.#check(options, []);
    await this.#engine.destroyer.destroy(() => this.#find(), options.signal ?? this.#engine.lifetime.closing);
  }

  /** This unit's events that nobody has acknowledged. */
  pending(): Promise<UnitEvent[]> {
    return this.#use({}, [], async (unit) =>
      this.#engine.events.read({ unit, status: this.#engine.sync.syncStatus(unit) }),
    );
  }

  details(): Promise<Details> {
    return this.#use({}, [], async (unit) => this.#engine.sync.syncStatus(unit) && detailsOf(unit));
  }

  /**
   * The files in which the running job's stdout and stderr can be followed. Null unless the job is in a sandbox, which
   * sends them only once it has been asked by this call.
   */
  liveOutput(): Promise<{ stdout: string; stderr: string } | null> {
    return this.#use({}, [], async (unit) => this.#engine.commands.liveOutput(unit));
  }

  /** Asks the scheduler why a queued unit has not started. Null if the unit is not queued. */
  explain(options: Waiting = {}): Promise<Obstacle | null> {
    return this.#use(options, [], async (unit) => {
      await this.#engine.monitor.catchUp();
      return this.#engine.commands.explain(unit, options.signal);
    });
  }

  /** The running units that a waiting unit waits for, through chains too. */
  waitsFor(): Promise<WorkUnit[]> {
    return this.#use({}, [], async (unit) =>
      this.#engine.upstream.runningBefore([unit.refresh()]).map((each) => new WorkUnit(this.#engine, each)),
    );
  }

  #find(): UnitRecord | undefined {
    const unit = this.#engine.catalog.batch(this.#batch).units[this.#slot];
    return unit?.id === this.id ? unit : undefined;
  }

  #check(options: Waiting, others: string[]): void {
    checkOptions('option', options, ['signal', ...others]);
    throwIfAborted(this.#engine.lifetime.closing);
    throwIfAborted(options.signal);
  }

  /** Whoever starts a unit is the one to get its result. */
  #start(options: Waiting, others: string[], action: (unit: UnitRecord) => Promise<Status>): Promise<Status> {
    this.#engine.scope.add(this.id);
    this.#engine.handover.noteAll();
    return this.#use(options, others, async (unit) => {
      const before = unit.refresh().history.attempts.length;
      const status = await action(unit);
      if (status.state === 'running' || status.attempt > before) await this.#engine.notifier.afterRestart(status.tag);
      return status;
    });
  }

  async #use<T>(options: Waiting, others: string[], action: (unit: UnitRecord) => Promise<T>): Promise<T> {
    this.#check(options, others);
    try {
      const unit = this.#find();
      if (!unit) throw notFound(this.name);
      return await action(unit);
    } catch (error) {
      throw asStorageError(error);
    }
  }
}
