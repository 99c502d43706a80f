import { type Group, outcomeOf } from '../model/counts.js';
import { mayHaveEvents } from '../model/history.js';
import type { BatchSummary, CountedGroup } from '../storage/summaries.js';
import type { Batch } from './batch.js';
import { prefixOf } from './prefix-index.js';
import type { UnitRecord } from './unit-record.js';

export function groupOf(unit: UnitRecord): Group {
  if (unit.damage) return { tag: unit.tag ?? null, owner: unit.owner, superseded: false, outcome: 'unknown' };
  return {
    tag: unit.spec.tag ?? null,
    owner: unit.spec.owner,
    superseded: unit.history.superseded,
    outcome: outcomeOf(unit.history),
  };
}

/** Whether somebody who delivers events, or waits for the instance, has to look at the unit. */
export function isActive(unit: UnitRecord): boolean {
  return unit.damage !== undefined || unit.attempt !== undefined || mayHaveEvents(unit.history);
}

export function prefixesOf(batch: Batch): Pick<BatchSummary, 'ids' | 'rows'> {
  const units = batch.units.filter((unit): unit is UnitRecord => unit !== undefined && !unit.isCleared);
  return {
    ids: units.map(({ id }) => prefixOf(id)).join(''),
    rows: units.map(({ row }) => (row ? prefixOf(row) : '')).join(''),
  };
}

/** Those that the units need, each once. It passes over damaged and destroyed units. */
export function snapshotsOf(units: UnitRecord[]): string[] {
  const snapshots = new Set<string>();
  for (const unit of units) {
    if (unit.damage || unit.isDestroyed) continue;
    for (const { snapshot } of unit.history.files) if (snapshot) snapshots.add(snapshot);
  }
  return [...snapshots];
}

export function summarize(batch: Batch): BatchSummary {
  const groups = new Map<string, CountedGroup>();
  let damaged = batch.damage !== undefined;
  for (const unit of batch.present()) {
    const group = groupOf(unit);
    const name = `${group.outcome} ${group.superseded} ${group.owner ?? ''}\n${group.tag === null ? '' : `:${group.tag}`}`;
    const counted = groups.get(name) ?? { ...group, units: 0, active: 0 };
    groups.set(name, counted);
    counted.units += 1;
    counted.active += Number(isActive(unit));
    // A unit that was imported as damaged never had a snapshot.
    if (unit.damage) damaged ||= !unit.lines[0]?.startsWith('{"type":"damaged"');
  }
  return {
    position: batch.journal.position,
    full: batch.full,
    groups: [...groups.values()],
    hasDependents: batch.present().some((unit) => !unit.damage && unit.history.hasUpstream),
    ...prefixesOf(batch),
    snapshots: damaged ? undefined : snapshotsOf(batch.present()).join(' '),
  };
}
