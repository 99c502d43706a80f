// Hands events to handlers, and acknowledges each when its handler has resolved.
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { asStorageError, hasCode } from '../../errors.js';
import { type Filter, matchesTag } from '../../model/filter.js';
import { isSettled } from '../../model/status.js';
import { leaseHolder, takeLease } from '../../storage/leases.js';
import { Bell, now, onAbort, Pace, throwIfAborted } from '../../support/time.js';
import type { Lifetime } from '../lifetime.js';
import type { Monitor } from '../monitor/monitor.js';
import type { StatusSync, UnitSnapshot } from '../status-sync.js';
import type { Events, PendingEvent, UnitEvent } from './events.js';
import type { Scope } from './scope.js';

export interface Recipient {
  tag: Filter['tag'];
  /** How many units' handlers may run at once. */
  concurrency: number;
  signal: AbortSignal | undefined;
  wants(type: UnitEvent['type']): boolean;
  handle(unit: UnitRecord, event: UnitEvent): unknown;
}

const RETRY_MS = 100;
const PATIENCE_MS = 5000;

export class Delivery {
  readonly #unsettled = new Set<string>();
  readonly #damaged = new Set<string>();
  /** Units with an event to deliver. A slow handler's backlog is only their ids. */
  readonly #todo = new Set<string>();
  readonly #busy = new Set<string>();
  /** Units whose events another process is delivering, and since when. It may die, so they are tried again. */
  readonly #taken = new Map<string, number>();
  readonly #bell = new Bell();
  #failure: { error: unknown } | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
    private readonly events: Events,
    private readonly monitor: Monitor,
    private readonly scope: Scope,
    private readonly lifetime: Lifetime,
    private readonly recipient: Recipient,
  ) {}

  /** Resolves when every unit in the scope is settled and handled. */
  async run(): Promise<void> {
    const { scope } = this;
    const { tag, signal, wants } = this.recipient;
    throwIfAborted(signal);
    const following = this.monitor.follow({
      everything: scope.everything ? { tag, activeOnly: true } : undefined,
      boxes: wants('message') || wants('subresult'),
      seen: (id, snapshot) => this.#see(id, matchesTag(tag, snapshot?.status.tag) ? snapshot : undefined),
      failed: (error) => this.#fail(error),
    });
    const ends = [following.stop, scope.share(following.add), onAbort(signal, (error) => this.#fail(error))];
    try {
      await this.#serve();
    } finally {
      for (const end of ends) end();
      // A handler may have closed the master, and its event has been acknowledged since.
      if (this.lifetime.closing.aborted) this.catalog.instance.owners.leave();
    }
    if (this.#failure) throw this.#failure.error;
  }

  async #serve(): Promise<void> {
    const idle = (): boolean =>
      this.#unsettled.size + this.#todo.size + this.#busy.size + this.#taken.size + this.scope.submits === 0;
    let retryAt = 0;
    let [checking, done] = [false, false];
    // Being idle proves nothing until the monitor has caught up, and on a large instance events flow long before that.
    const check = async (): Promise<void> => {
      checking = true;
      await this.monitor.catchUp();
      [checking, done] = [false, idle()];
      this.#bell.ring();
    };
    while (this.#busy.size > 0 || !(done || this.#failure)) {
      if (idle() && !checking) void check();
      if (now() >= retryAt) {
        for (const id of this.#taken.keys()) this.#todo.add(id);
        retryAt = now() + RETRY_MS;
      }
      while (this.#busy.size < this.recipient.concurrency && this.#next() !== undefined) void this.#work();
      await this.#bell.wait(this.#taken.size > 0 || this.scope.submits > 0 ? RETRY_MS : 1000);
    }
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#bell.ring();
  }

  #see(id: string, snapshot: UnitSnapshot | undefined): void {
    if (snapshot && !isSettled(snapshot.status)) this.#unsettled.add(id);
    else if (this.#unsettled.delete(id)) this.#bell.ring();
    if (!snapshot || this.#todo.has(id)) return;
    const { state, name, reason } = snapshot.status;
    if (state === 'unknown' && this.#damaged.size < this.#damaged.add(id).size)
      this.lifetime.log('warning', `${name} is damaged: ${reason}`);
    try {
      if (this.#wanted(snapshot).length === 0) return;
      this.#todo.add(id);
      this.#bell.ring();
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND', 'DAMAGED')) this.#fail(error);
    }
  }

  #wanted(snapshot: UnitSnapshot): PendingEvent[] {
    return this.events.pending(snapshot).filter(({ type }) => this.recipient.wants(type));
  }

  #next(): string | undefined {
    if (!this.#failure) for (const id of this.#todo) if (!this.#busy.has(id)) return id;
    return undefined;
  }

  async #work(): Promise<void> {
    const pace = new Pace();
    for (let id = this.#next(); id !== undefined; id = this.#next()) {
      this.#todo.delete(id);
      this.#busy.add(id);
      try {
        await this.#deliver(id);
      } catch (error) {
        if (hasCode(error, 'NOT_FOUND', 'DAMAGED')) this.monitor.lookSoon(id);
        else this.#fail(asStorageError(error));
      }
      if (pace.due) await pace.turn();
      this.#busy.delete(id);
    }
    this.#bell.ring();
  }

  async #deliver(id: string): Promise<void> {
    const { owners, paths } = this.catalog.instance;
    const stem = paths.lease(`${id}.delivery`);
    const lease = takeLease(owners, stem);
    if (!lease) return this.#noteTaken(id, leaseHolder(owners, stem));
    this.#taken.delete(id);
    try {
      owners.surviveBlocking();
      const snapshot = this.sync.load(this.catalog.find(id));
      for (const pending of snapshot ? this.#wanted(snapshot) : []) {
        const event = this.#failure ? undefined : pending.read();
        if (!event || !snapshot) continue;
        try {
          await this.recipient.handle(snapshot.unit, event);
        } catch (error) {
          return this.#fail(error);
        }
        this.events.acknowledge(event.eventId);
      }
    } finally {
      lease.release();
    }
  }

  #noteTaken(id: string, holder: string | undefined): void {
    const since = this.#taken.get(id) ?? now();
    this.#taken.set(id, since);
    if (!holder || now() - since < PATIENCE_MS) return;
    const who = this.catalog.instance.owners.describe(holder);
    this.lifetime.warn(
      `Waiting for ${who}`,
      `it is in a handler for unit ${id}. If it has been stopped, continue it or kill it`,
    );
  }
}
