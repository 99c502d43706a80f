import { Config, type ConfigOptions } from '../config/config.js';
import type { Log } from '../config/logger.js';
import { asStorageError } from '../errors.js';
import { abortable, throwIfAborted } from '../support/time.js';
import { acknowledge, parseEventId, type UnitEvent } from '../workunit/events.js';
import { UnitRecord } from '../workunit/record.js';
import type { Spec } from '../workunit/spec.js';
import type { Status } from '../workunit/status.js';
import type { Context } from './context.js';
import { type Created, Creator } from './creator.js';
import { Delivery, type Handlers, type ProcessOptions } from './delivery.js';
import { type Counts, checkFilter, checkOptions, countUp, type Filter, standingOf } from './filter.js';
import { type WatchOptions, watchEvents, watchStatuses } from './follow/watch.js';
import { collect, findByName } from './lookup.js';
import { Services } from './services.js';
import { type Setup, setupOf } from './setup.js';
import { eventsOf, type Sighting, sight } from './sight.js';
import { planAll, type Specs, submitMany } from './submit/many.js';
import { type Waiting, WorkUnit } from './unit.js';

export interface MasterOptions extends ConfigOptions {
  /** Gets warnings, and all else that `LogLevel` lets through. */
  onLog?: Log | undefined;
}

// How many units `close` looks at to learn whether a hint log can go.
const TIDY_LOOKS = 2000;

/** Creates, submits and follows the work units of one instance. Any number of masters may share it. */
export class Master {
  /** Our keys and the application's own. */
  readonly config: Config;
  /** The instance's directory. */
  readonly dir: string;
  readonly #services: Services;
  readonly #context: Context;
  #closed: Promise<void> | undefined;

  private constructor({ onLog, ...options }: MasterOptions) {
    this.config = new Config(options);
    this.#services = new Services(this.config, onLog);
    this.#context = this.#services.context;
    this.dir = this.#context.instance.paths.dir;
  }

  /** Takes a config file's path, or options. It writes nothing until a unit is created. */
  static async open(options: string | MasterOptions = {}): Promise<Master> {
    try {
      return new Master(typeof options === 'string' ? { config: options } : options);
    } catch (error) {
      throw asStorageError(error);
    }
  }

  /** Makes a ready unit, or finds the one that has the spec's key. */
  create(spec: Spec): Promise<WorkUnit> {
    return this.#run(async () => {
      const creator = new Creator(this.#context);
      const created = await creator.create(await creator.plan(spec));
      await creator.finishMoves();
      this.#context.onChange(created.id);
      return this.#handOut(created);
    });
  }

  /** Creates units and starts those that are ready. An array is checked whole before anything is created. */
  submit(specs: Specs, options: Waiting = {}): Promise<WorkUnit[]> {
    const { scope } = this.#services;
    return this.#run(async () => {
      checkOptions('option', options, ['signal']);
      scope.submits += 1;
      try {
        return await submitMany(this.#services, specs, options.signal);
      } finally {
        scope.submits -= 1;
      }
    });
  }

  /** Takes a unit's name, its id, or an unambiguous start of its id. */
  get(name: string): Promise<WorkUnit> {
    return this.#run(async () => this.#found(findByName(this.#context, name)));
  }

  /** Oldest first. */
  list(filter: Filter = {}): Promise<WorkUnit[]> {
    return this.#collect(filter, (sighting) => this.#found(sighting));
  }

  /** As `list`, with each unit's status in place of its handle. */
  statuses(filter: Filter = {}): Promise<Status[]> {
    return this.#collect(filter, ({ status }) => status);
  }

  async counts(filter: Filter = {}): Promise<Counts> {
    return countUp(await this.#collect(filter, ({ status }) => standingOf(status)));
  }

  /** Calls the handlers with each event, and resolves with the counts when every unit is settled and handled. */
  process(handlers: Handlers = {}, options: ProcessOptions = {}): Promise<Counts> {
    // Not through `#run`: what a handler throws is the caller's own, and passes unchanged.
    return this.#run(async () => new Delivery(this.#services, handlers, options)).then((delivery) => delivery.run());
  }

  /** The events that nobody has acknowledged. Like `process`, it also starts retries and notices vanished jobs. */
  async pending({ signal, ...filter }: Filter & Waiting = {}): Promise<UnitEvent[]> {
    throwIfAborted(signal);
    const caretaker = this.#services.caretakers.polling;
    const found = await this.#collect(filter, (sighting) => {
      const { record, status } = sighting;
      if (!record) this.#context.warn(`${status.name} cannot be read`, status.reason);
      if (!record?.attempt) return eventsOf(sighting);
      caretaker.see(record);
      return record;
    });
    try {
      await abortable(caretaker.tend(), signal);
    } finally {
      for (const each of found) if (each instanceof UnitRecord) caretaker.forget(each.id);
    }
    return this.#run(async () =>
      found.flatMap((each) =>
        each instanceof UnitRecord ? eventsOf(sight(this.#context, each.id, { known: each })) : each,
      ),
    );
  }

  /** Consumes an event. Doing so twice, or after its unit was destroyed, is harmless. */
  ack(eventId: string): Promise<void> {
    return this.#run(async () => {
      const sighting = sight(this.#context, parseEventId(eventId).unit);
      if (!sighting) return;
      // A damaged log leaves the journal fit to take it.
      acknowledge(sighting.record ?? UnitRecord.open(this.#context.instance, sighting.status.id).refresh(), eventId);
    });
  }

  /** Yields each unit's status, and then each change, until the loop is left, the signal aborts or the master closes. */
  watch(options: WatchOptions = {}): AsyncGenerator<Status, void> {
    return watchStatuses(this.#services, options);
  }

  /** As `watch`, for each pending event, once. It consumes nothing. */
  watchEvents(options: WatchOptions = {}): AsyncGenerator<UnitEvent, void> {
    return watchEvents(this.#services, options);
  }

  /** A key that changes with anything in the spec, the content of its files included. */
  keyOf(spec: Spec): Promise<string> {
    return this.#run(() => new Creator(this.#context).keyOf(spec));
  }

  /** Checks the specs as `submit` would, and gives the submit file of each. Nothing is created. */
  preview(specs: readonly Spec[]): Promise<string[]> {
    return this.#run(async () => {
      const creator = new Creator(this.#context);
      const files: string[] = [];
      for (const plan of await planAll(creator, [...specs], () => {}))
        files.push(await this.#context.backends.condor.preview(creator.requestOf(plan)));
      return files;
    });
  }

  /** Asks the scheduler, and tells where a client's new units would go. */
  setup({ client, signal }: Waiting & { client?: string | undefined } = {}): Promise<Setup> {
    return this.#run(() => setupOf(this.#context, client, signal));
  }

  /** Ends this master's waits with a `CLOSED` error, and lets go of the instance. Jobs run on. */
  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    const context = this.#context;
    const { resting } = this.#services.caretakers.following;
    let looks = 0;
    const isDone = (id: string): boolean =>
      resting.has(id) || (++looks <= TIDY_LOOKS && sight(context, id)?.status.state !== 'running');
    // A master that has only looked leaves that to those who follow or change units.
    if (resting.size > 0 || context.hints.written)
      void context.background('Cannot tidy the hint logs', (async () => context.hints.tidy(isDone))());
    await context.close();
  }

  #collect<T>(filter: Filter, take: (sighting: Sighting) => T): Promise<T[]> {
    return this.#run(async () => {
      checkFilter(filter);
      const found = await collect(this.#context, filter, take);
      this.#context.backends.local.nudge();
      return found;
    });
  }

  #found({ record, status }: Sighting): WorkUnit {
    return this.#handOut(record ?? status);
  }

  #handOut(unit: Created): WorkUnit {
    this.#services.scope.add(unit.id);
    return new WorkUnit(this.#services, unit);
  }

  async #run<T>(work: () => Promise<T>): Promise<T> {
    throwIfAborted(this.#context.closing);
    try {
      return await work();
    } catch (error) {
      throw asStorageError(error);
    }
  }
}
