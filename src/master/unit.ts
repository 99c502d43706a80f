import type { Obstacle } from '../backend/backend.js';
import { asStorageError } from '../errors.js';
import { throwIfAborted } from '../support/time.js';
import type { UnitEvent } from '../workunit/events.js';
import { notFound, UnitRecord } from '../workunit/record.js';
import { checkResources, type Resources } from '../workunit/spec.js';
import { isSettled, type Status } from '../workunit/status.js';
import type { Created } from './creator.js';
import { type Details, detailsOf } from './details.js';
import { checkOptions } from './filter.js';
import { type Identity, isSame, until } from './follow/until.js';
import { refOf } from './orders.js';
import type { Services } from './services.js';
import { eventsOf, sight } from './sight.js';

export interface Waiting {
  /** Ends the wait with an `ABORTED` error. */
  signal?: AbortSignal | undefined;
}

/** A handle on a unit's directory. It keeps no state, so any number of them, in any process, agree. */
export class WorkUnit {
  /** DC-API's name, which never changes. `master.get(name)` finds the unit again. */
  readonly name: string;
  readonly id: string;
  readonly tag: string | undefined;
  readonly key: string | undefined;
  readonly meta: unknown;
  readonly dir: string;
  readonly #services: Services;
  readonly #nonce: string | undefined;

  /** @internal */
  constructor(services: Services, unit: Created) {
    const { tag, key, meta } = unit instanceof UnitRecord ? unit.spec : unit;
    this.name = unit.name;
    this.id = unit.id;
    this.tag = tag ?? undefined;
    this.key = key ?? undefined;
    this.meta = meta;
    this.dir = services.context.instance.paths.unit(unit.id);
    this.#services = services;
    this.#nonce = unit instanceof UnitRecord ? unit.spec.nonce : undefined;
  }

  async status(): Promise<Status> {
    const { context, caretakers } = this.#services;
    throwIfAborted(context.closing);
    const sighting = sight(context, this.id, { known: caretakers.following.live.get(this.id) });
    if (!sighting || !isSame(this.#identity, sighting)) throw notFound(this.name);
    if (sighting.record?.attempt?.job?.backend === 'local') context.backends.local.nudge();
    return sighting.status;
  }

  /** Resolves when nothing more happens by itself: the unit is not running, or is held. */
  async wait(options: Waiting = {}): Promise<Status> {
    this.#check(options);
    const status = await this.status();
    if (isSettled(status)) return status;
    return (await until(this.#services.monitor, this.#identity, (seen) => isSettled(seen.status), options.signal))
      .status;
  }

  /** Starts the unit if it is ready. */
  submit(options: Waiting = {}): Promise<Status> {
    return this.#act(options, [], (record) => this.#services.control.submit(record, options.signal));
  }

  /** Resolves when the job has ended. If it finishes first, its result stands. */
  cancel(options: Waiting = {}): Promise<Status> {
    return this.#act(options, [], (record) => this.#services.control.cancel(record, options.signal));
  }

  /** Asks the client to stop, and resolves when it has. `force` evicts it, which loses the work since its last checkpoint. */
  suspend(options: Waiting & { force?: boolean | undefined } = {}): Promise<Status> {
    return this.#act(options, ['force'], (record) =>
      this.#services.control.suspend(record, options.force ?? false, options.signal),
    );
  }

  resume(options: Waiting = {}): Promise<Status> {
    return this.#act(options, [], (record) => this.#services.control.resume(record, options.signal));
  }

  hold(options: Waiting = {}): Promise<Status> {
    return this.#act(options, [], (record) => this.#services.control.hold(record, options.signal));
  }

  release(options: Waiting & { resources?: Resources | undefined } = {}): Promise<Status> {
    const { control } = this.#services;
    return this.#act(options, ['resources'], (record) =>
      control.release(record, checkResources(options.resources ?? {}), options.signal),
    );
  }

  /** Starts a failed, aborted or held unit anew, taking its executable and copied inputs from their sources again. */
  retry(options: Waiting = {}): Promise<Status> {
    return this.#act(options, [], (record) => this.#services.control.retry(record, options.signal));
  }

  /** Leaves a message of up to 16 KiB for the client, which gets it in this run or its next. */
  send(text: string, options: Waiting = {}): Promise<void> {
    return this.#act(options, [], (record) => this.#services.control.send(record, text, options.signal));
  }

  /** Cancels a live job, deletes the unit's files unless `LeaveFiles` is set, and frees its key. */
  async destroy(options: Waiting = {}): Promise<void> {
    this.#check(options);
    await this.#services.destroyer.destroy(this.#identity, options.signal);
  }

  /** This unit's events that nobody has acknowledged. */
  pending(): Promise<UnitEvent[]> {
    return this.#act({}, [], async (record) => eventsOf({ record, status: record.look() }));
  }

  details(): Promise<Details> {
    return this.#act({}, [], async (record) => detailsOf(record));
  }

  /** Asks the scheduler why a queued unit has not started. Null if the unit is not queued. */
  explain(options: Waiting = {}): Promise<Obstacle | null> {
    return this.#act(options, [], async (record) => {
      const job = record.look().phase === 'queued' && record.attempt?.job;
      if (!job) return null;
      await this.#services.recovery.run();
      return (await this.#services.context.backends.of(job, this.name)).explain(refOf(record, job), options.signal);
    });
  }

  get #identity(): Identity {
    return { id: this.id, name: this.name, nonce: this.#nonce };
  }

  #check(options: Waiting, ...others: string[]): void {
    checkOptions('option', options, ['signal', ...others]);
    throwIfAborted(this.#services.context.closing);
    throwIfAborted(options.signal);
  }

  async #act<T>(options: Waiting, others: string[], action: (record: UnitRecord) => Promise<T>): Promise<T> {
    this.#check(options, ...others);
    try {
      const record = UnitRecord.open(this.#services.context.instance, this.id);
      if (this.#nonce && record.spec.nonce !== this.#nonce) throw notFound(this.name);
      return await action(record);
    } catch (error) {
      throw asStorageError(error);
    }
  }
}
