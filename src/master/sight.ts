// Looking at one unit, in a way that a damaged or destroyed one cannot upset.
import { hasCode, messageOf } from '../errors.js';
import { readEnd } from '../support/files.js';
import { pendingEvents, type UnitEvent } from '../workunit/events.js';
import { UnitPaths } from '../workunit/paths.js';
import { UnitRecord } from '../workunit/record.js';
import { type Status, unknownStatus } from '../workunit/status.js';
import { clearAway } from './clear-away.js';
import type { Context } from './context.js';

export interface Sighting {
  status: Status;
  /** Missing if the unit is damaged. */
  record?: UnitRecord;
}

export interface SightOptions {
  known?: UnitRecord | undefined;
  /** A unit with another tag counts as absent, and is not read any further. */
  tag?: string | undefined;
  /** Reports a verdict that cannot be written as `unknown`, rather than throwing. */
  tolerant?: boolean;
}

/** Undefined if there is no such unit. */
export function sight(context: Context, id: string, { known, tag, tolerant }: SightOptions = {}): Sighting | undefined {
  let record = known;
  try {
    record ??= UnitRecord.open(context.instance, id);
    return tag === undefined || record.spec.tag === tag ? { record, status: record.look() } : undefined;
  } catch (error) {
    if (hasCode(error, 'DAMAGED') || (tolerant && hasCode(error, 'STORAGE'))) {
      const status = damaged(context, id, record, messageOf(error));
      return tag === undefined || status.tag === tag ? { status } : undefined;
    }
    if (!hasCode(error, 'NOT_FOUND')) throw error;
    // Its key may have been used again.
    if (known) return sight(context, id, { tag, tolerant });
    // Whoever destroyed it may have been killed halfway.
    if (record?.history.destroyed?.leaveFiles === false)
      void context.background('Cannot delete a destroyed unit', clearAway(context, id, record));
    return undefined;
  }
}

/** The unit's events that nobody has acknowledged, in the order of delivery. */
export function eventsOf(sighting: Sighting | undefined): UnitEvent[] {
  try {
    return sighting?.record
      ? pendingEvents(sighting.record, sighting.status).flatMap((event) => event.read() ?? [])
      : [];
  } catch (error) {
    if (hasCode(error, 'NOT_FOUND', 'DAMAGED')) return [];
    throw error;
  }
}

function damaged({ instance: { paths } }: Context, id: string, record: UnitRecord | undefined, reason: string): Status {
  const dir = paths.unit(id);
  if (record) return unknownStatus({ id, dir, name: record.name, tag: record.spec.tag, key: record.spec.key }, reason);
  const stem = paths.unitName(id, '');
  let tag: string | undefined;
  try {
    const name = readEnd(new UnitPaths(dir).own('name'), 8192);
    if (name?.startsWith(stem)) tag = name.slice(stem.length);
  } catch {
    // The name without its tag finds the unit too.
  }
  return unknownStatus({ id, dir, name: paths.unitName(id, tag), tag }, reason);
}
