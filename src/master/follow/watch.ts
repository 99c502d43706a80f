import { hasCode } from '../../errors.js';
import { Bell, throwIfAborted } from '../../support/time.js';
import type { UnitEvent } from '../../workunit/events.js';
import { idOfKey } from '../../workunit/keys.js';
import type { Status } from '../../workunit/status.js';
import { checkFilter, type Filter, matches } from '../filter.js';
import type { Services } from '../services.js';
import { eventsOf, type Sighting, sight } from '../sight.js';

export interface WatchOptions extends Filter {
  /** Only these, which is cheaper than the whole instance. */
  units?: readonly { id: string }[] | undefined;
  signal?: AbortSignal | undefined;
}

// Past this, a slow reader's backlog is kept as ids, and read again when its turn comes.
const SIGHTINGS_KEPT = 1000;

export function watchStatuses(services: Services, options: WatchOptions): AsyncGenerator<Status, void> {
  return changes(services, options, false, ({ status }) => {
    const { state, phase, attempt, jobId, progress, reason, warnings, createdAt } = status;
    return new Map([[[state, phase, attempt, jobId, progress, reason, warnings.length, createdAt].join(), status]]);
  });
}

export function watchEvents(services: Services, options: WatchOptions): AsyncGenerator<UnitEvent, void> {
  return changes(
    services,
    options,
    true,
    (sighting) => new Map(eventsOf(sighting).map((event) => [event.eventId, event])),
  );
}

/** Yields those of a unit's items whose keys it did not have the last time. A slow reader skips to the latest. */
async function* changes<T>(
  { context, monitor }: Services,
  { units, signal, ...filter }: WatchOptions,
  boxes: boolean,
  itemsOf: (sighting: Sighting) => Map<string, T>,
): AsyncGenerator<T, void> {
  checkFilter(filter);
  throwIfAborted(signal);
  const ids =
    units?.map(({ id }) => id) ??
    (filter.key === undefined ? undefined : [idOfKey(context.instance.paths.instance, filter.key)]);
  const told = new Map<string, Set<string>>();
  const backlog = new Map<string, Sighting | undefined>();
  const bell = new Bell();
  let failure: unknown;
  const following = monitor.follow({
    everything: ids ? undefined : { tag: filter.tag },
    boxes,
    seen(id, sighting) {
      if (!sighting || !matches(filter, sighting.status)) return void [told.delete(id), backlog.delete(id)];
      if (!backlog.has(id) && [...itemsOf(sighting).keys()].every((key) => told.get(id)?.has(key))) return;
      backlog.set(id, backlog.size < SIGHTINGS_KEPT && !boxes ? sighting : undefined);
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
        const sighting = kept ?? sight(context, id);
        if (!sighting || !matches(filter, sighting.status)) continue;
        const [before, items] = [told.get(id), itemsOf(sighting)];
        told.set(id, new Set(items.keys()));
        for (const [key, item] of items) if (!before?.has(key)) yield item;
      }
      await bell.wait(60_000, signal);
    }
    if (!hasCode(failure, 'CLOSED')) throw failure;
  } finally {
    following.stop();
  }
}
