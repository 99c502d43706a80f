// Hands events to handlers, and acknowledges each when its handler has resolved.
import { asStorageError, DcapiError, hasCode } from '../errors.js';
import { Bell, onAbort, Pace, throwIfAborted } from '../support/time.js';
import { acknowledge, type PendingEvent, pendingEvents, type UnitEvent } from '../workunit/events.js';
import { takeLease } from '../workunit/lease.js';
import { UnitRecord } from '../workunit/record.js';
import { isSettled, type Result } from '../workunit/status.js';
import type { Hold } from '../workunit/stored.js';
import { type Counts, checkOptions, countUp, type Standing, standingOf } from './filter.js';
import type { Services } from './services.js';
import type { Sighting } from './sight.js';
import { WorkUnit } from './unit.js';

export interface EventInfo {
  /** The same if the event comes again after a crash. */
  eventId: string;
}

export interface Handlers {
  result?(unit: WorkUnit, result: Result, event: EventInfo): unknown;
  subresult?(unit: WorkUnit, subresult: { label: string; path: string }, event: EventInfo): unknown;
  message?(unit: WorkUnit, text: string, event: EventInfo): unknown;
  held?(unit: WorkUnit, hold: Hold, event: EventInfo): unknown;
  aborted?(unit: WorkUnit, reason: string, event: EventInfo): unknown;
}

export interface ProcessOptions {
  tag?: string | undefined;
  /** How many units' handlers may run at once. Default: 1. */
  concurrency?: number | undefined;
  signal?: AbortSignal | undefined;
}

const RETRY_MS = 100;
// Past this, the backlog of a slow handler is kept as ids.
const RECORDS_KEPT = 1000;

export class Delivery {
  readonly #standings = new Map<string, Standing>();
  readonly #unsettled = new Set<string>();
  /** Units with an event to deliver. */
  readonly #todo = new Map<string, UnitRecord | undefined>();
  readonly #busy = new Set<string>();
  /** Units whose events another process is delivering. It may die, so they are tried again. */
  readonly #taken = new Set<string>();
  readonly #bell = new Bell();
  readonly #concurrency: number;
  #failure: { error: unknown } | undefined;

  constructor(
    private readonly services: Services,
    private readonly handlers: Handlers,
    private readonly options: ProcessOptions,
  ) {
    // An instance of a class may have members of its own.
    if (Object.getPrototypeOf(handlers ?? 0) === Object.prototype)
      checkOptions('handler', handlers, ['result', 'subresult', 'message', 'held', 'aborted']);
    checkOptions('option', options, ['tag', 'concurrency', 'signal']);
    this.#concurrency = options.concurrency ?? 1;
    if (!(this.#concurrency >= 1))
      throw new DcapiError('BAD_ARGUMENT', `concurrency must be 1 or more, not ${options.concurrency}.`);
  }

  async run(): Promise<Counts> {
    const { context, monitor, scope } = this.services;
    const { tag, signal } = this.options;
    throwIfAborted(signal);
    const following = monitor.follow({
      everything: scope.everything ? { tag } : undefined,
      boxes: Boolean(this.handlers.message ?? this.handlers.subresult),
      seen: (id, sighting) => this.#see(id, tag === undefined || sighting?.status.tag === tag ? sighting : undefined),
      failed: (error) => this.#fail(error),
    });
    const ends = [following.stop, scope.share(following.add), onAbort(signal, (error) => this.#fail(error))];
    try {
      await this.#serve();
    } finally {
      for (const end of ends) end();
      // A handler may have closed the master, and its event has been acknowledged since.
      if (context.closing.aborted) context.instance.owners.leave();
    }
    if (this.#failure) throw this.#failure.error;
    return countUp(this.#standings.values());
  }

  async #serve(): Promise<void> {
    const { monitor, recovery, scope } = this.services;
    const idle = (): boolean =>
      this.#unsettled.size + this.#todo.size + this.#busy.size + this.#taken.size + scope.submits === 0;
    let retryAt = 0;
    let [checking, done] = [false, false];
    // Being idle proves nothing until the monitor has caught up, and on a large instance events flow long before that.
    const check = async (): Promise<void> => {
      checking = true;
      await recovery.run();
      await monitor.catchUp();
      [checking, done] = [false, idle()];
      this.#bell.ring();
    };
    while (this.#busy.size > 0 || !(done || this.#failure)) {
      if (idle() && !checking) void check();
      if (Date.now() >= retryAt) {
        for (const id of this.#taken) if (this.#taken.delete(id)) this.#todo.set(id, undefined);
        retryAt = Date.now() + RETRY_MS;
      }
      while (this.#busy.size < this.#concurrency && this.#next() !== undefined) void this.#work();
      await this.#bell.wait(RETRY_MS);
    }
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#bell.ring();
  }

  #see(id: string, sighting: Sighting | undefined): void {
    const before = this.#standings.get(id);
    if (sighting) this.#standings.set(id, standingOf(sighting.status));
    else this.#standings.delete(id);
    if (sighting && !isSettled(sighting.status)) this.#unsettled.add(id);
    else if (this.#unsettled.delete(id)) this.#bell.ring();
    if (!sighting) return;
    const { record, status } = sighting;
    if (!record && before !== 'unknown')
      this.services.context.log('warning', `${status.name} is damaged: ${status.reason}`);
    if (!record || this.#todo.has(id)) return;
    try {
      if (this.#wanted(pendingEvents(record, status)).length === 0) return;
      this.#todo.set(id, this.#todo.size < RECORDS_KEPT ? record : undefined);
      this.#bell.ring();
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND', 'DAMAGED')) this.#fail(error);
    }
  }

  #wanted(events: PendingEvent[]): PendingEvent[] {
    return events.filter(({ type }) => this.handlers[type]);
  }

  #next(): string | undefined {
    if (!this.#failure) for (const id of this.#todo.keys()) if (!this.#busy.has(id)) return id;
    return undefined;
  }

  async #work(): Promise<void> {
    const pace = new Pace();
    for (let id = this.#next(); id !== undefined; id = this.#next()) {
      const known = this.#todo.get(id);
      this.#todo.delete(id);
      this.#busy.add(id);
      try {
        await this.#deliver(known ?? UnitRecord.open(this.services.context.instance, id));
      } catch (error) {
        if (hasCode(error, 'NOT_FOUND', 'DAMAGED')) this.services.context.onChange(id);
        else this.#fail(asStorageError(error));
      }
      if (pace.due) await pace.turn();
      this.#busy.delete(id);
    }
    this.#bell.ring();
  }

  async #deliver(record: UnitRecord): Promise<void> {
    const lease = record.writing(() => takeLease(record.instance.owners, record.paths.lease('delivery')));
    if (!lease) return void this.#taken.add(record.id);
    try {
      const unit = new WorkUnit(this.services, record);
      for (const pending of this.#wanted(pendingEvents(record, record.look()))) {
        const event = this.#failure ? undefined : pending.read();
        if (!event) continue;
        try {
          await this.#handle(unit, event);
        } catch (error) {
          return this.#fail(error);
        }
        acknowledge(record, event.eventId);
      }
    } finally {
      lease.release();
    }
  }

  #handle(unit: WorkUnit, event: UnitEvent): unknown {
    const { handlers } = this;
    const info = { eventId: event.eventId };
    switch (event.type) {
      case 'message':
        return handlers.message?.(unit, event.text, info);
      case 'subresult':
        return handlers.subresult?.(unit, { label: event.label, path: event.path }, info);
      case 'result':
        return handlers.result?.(unit, event.result, info);
      case 'held':
        return handlers.held?.(unit, event.hold, info);
      case 'aborted':
        return handlers.aborted?.(unit, event.reason, info);
    }
  }
}
