import type { Catalog } from '../../catalog/catalog.js';
import { notFound } from '../../catalog/unit-record.js';
import { DcapiError, hasCode } from '../../errors.js';
import { checkFilter, type Filter, matches } from '../../model/filter.js';
import { isSettled, type Status } from '../../model/status.js';
import { idOfKey } from '../../model/work.js';
import { Bell, throwIfAborted } from '../../support/time.js';
import type { Events, UnitEvent } from '../events/events.js';
import type { StatusSync, UnitSnapshot } from '../status-sync.js';
import type { Monitor } from './monitor.js';

export interface WatchOptions extends Omit<Filter, 'limit' | 'cursor'> {
  /** Only these, which is cheaper than the whole instance. */
  units?: readonly { id: string }[] | undefined;
  signal?: AbortSignal | undefined;
}

// Past this, a slow reader's backlog is kept as ids, and read again when its turn comes.
const SNAPSHOTS_KEPT = 1000;
const TOLD_KEPT = 1000;

export class Watcher {
  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
    private readonly events: Events,
    private readonly monitor: Monitor,
  ) {}

  statuses(options: WatchOptions): AsyncGenerator<Status, void> {
    return this.#changes(options, false, ({ status }) => {
      const { state, phase, attempt, jobId, progress, reason, warnings, superseded, cursor } = status;
      const key = `${state} ${phase} ${attempt} ${jobId} ${progress} ${reason} ${warnings.length} ${superseded} ${cursor}`;
      return [[key, status]];
    });
  }

  pendingEvents(options: WatchOptions): AsyncGenerator<UnitEvent, void> {
    return this.#changes(options, true, (snapshot) =>
      this.events.read(snapshot).map((event) => [event.eventId, event]),
    );
  }

  /** Yields each unit once, in lists, when it is settled. Unlike a watch, it fails if one of them can never get there. */
  async *settled(
    units: readonly { id: string; name: string }[],
    signal: AbortSignal | undefined,
  ): AsyncGenerator<Status[], void> {
    const left = new Map(units.map(({ id, name }) => [id, name]));
    const ready: Status[] = [];
    const bell = new Bell();
    let failure: unknown;
    const failed = (error: unknown): void => {
      failure ??= error;
      bell.ring();
    };
    const following = this.monitor.follow({
      seen(id, snapshot) {
        const name = left.get(id);
        if (name !== undefined && !snapshot) failed(notFound(name));
        if (!snapshot || !isSettled(snapshot.status) || !left.delete(id)) return;
        ready.push(snapshot.status);
        bell.ring();
      },
      failed,
      settledOnly: true,
    });
    for (const id of left.keys()) following.add(id);
    try {
      while (left.size + ready.length > 0) {
        if (ready.length === 0 && failure) throw failure;
        if (ready.length === 0) await bell.wait(60_000, signal);
        yield ready.splice(0);
      }
    } finally {
      following.stop();
    }
  }

  /** Yields those of a unit's items whose keys it did not have the last time. A slow reader skips to the latest. */
  async *#changes<T>(
    { units, signal, ...filter }: WatchOptions,
    ofEvents: boolean,
    itemsOf: (snapshot: UnitSnapshot) => [key: string, item: T][],
  ): AsyncGenerator<T, void> {
    checkFilter(filter);
    if (((filter as Filter).limit ?? (filter as Filter).cursor) !== undefined)
      throw new DcapiError('BAD_ARGUMENT', 'A watch has no pages, so it takes neither limit nor cursor.');
    throwIfAborted(signal);
    const keyed =
      filter.key === undefined ? undefined : [idOfKey(this.catalog.instance.paths.instance, filter.key, filter.owner)];
    const ids = units?.map(({ id }) => id) ?? keyed;
    const told = new Map<string, Set<string>>();
    let newlyTold = 0;
    const backlog = new Map<string, [key: string, item: T][] | undefined>();
    const bell = new Bell();
    let failure: unknown;
    const following = this.monitor.follow({
      everything: ids ? undefined : { tag: filter.tag, activeOnly: ofEvents },
      boxes: ofEvents,
      seen(id, snapshot) {
        if (!snapshot || !matches(filter, snapshot.status)) return void [told.delete(id), backlog.delete(id)];
        const isKept = backlog.size < SNAPSHOTS_KEPT && !ofEvents;
        const items = isKept || !backlog.has(id) ? itemsOf(snapshot) : undefined;
        if (!backlog.has(id) && items?.every(([key]) => told.get(id)?.has(key))) return;
        backlog.set(id, isKept ? items : undefined);
        bell.ring();
      },
      failed(error) {
        // A watcher may well be on a host that cannot submit.
        if (!hasCode(error, 'SCHEDULER_UNREACHABLE', 'BAD_CONFIG')) failure ??= error;
        bell.ring();
      },
    });
    for (const id of ids ?? []) following.add(id);
    try {
      while (!failure) {
        for (const [id, kept] of backlog) {
          throwIfAborted(signal);
          if (failure) break;
          backlog.delete(id);
          const snapshot = kept ? undefined : this.sync.load(this.catalog.find(id));
          const items = snapshot && matches(filter, snapshot.status) ? itemsOf(snapshot) : kept;
          if (!items) continue;
          const before = told.get(id);
          if (items.length > 0) told.set(id, new Set(items.map(([key]) => key)));
          else told.delete(id);
          // An acknowledgement is no news to the monitor, so a long watch looks again now and then, to forget those units.
          if (ofEvents && !before && ++newlyTold > Math.max(TOLD_KEPT, told.size / 2)) {
            newlyTold = 0;
            for (const each of told.keys()) backlog.set(each, undefined);
          }
          for (const [key, item] of items) if (!before?.has(key)) yield item;
        }
        await bell.wait(60_000, signal);
      }
      if (!hasCode(failure, 'CLOSED')) throw failure;
    } finally {
      following.stop();
    }
  }
}
