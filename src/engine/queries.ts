// Lists and counts. The catalog's summaries answer for units at rest, and only running units have their logs read.
import type { Catalog } from '../catalog/catalog.js';
import { findByKey, placeOfCursor } from '../catalog/lookup.js';
import { groupOf, isActive } from '../catalog/summarize.js';
import type { UnitRecord } from '../catalog/unit-record.js';
import { addOutcome, addStatus, type Counts, mayMatch, noCounts } from '../model/counts.js';
import { type Filter, matches } from '../model/filter.js';
import { Pace, paced } from '../support/time.js';
import type { StatusSync, UnitSnapshot } from './status-sync.js';

export class Queries {
  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
  ) {}

  /** What `take` makes of each unit that passes the filter, oldest first. `activeOnly` leaves out units with no events. */
  async select<T>(filter: Filter, take: (snapshot: UnitSnapshot) => T, activeOnly = false): Promise<T[]> {
    const found: T[] = [];
    const pace = new Pace();
    for (const unit of filter.limit === 0 ? [] : this.#candidates(filter, activeOnly)) {
      const snapshot = this.sync.load(unit, true);
      if (snapshot && matches(filter, snapshot.status) && found.push(take(snapshot)) === filter.limit) break;
      if (pace.due) await pace.turn();
    }
    return found;
  }

  async countByTag(filter: Filter): Promise<Map<string | null, Counts>> {
    const byTag = new Map<string | null, Counts>();
    const countsOf = (tag: string | null): Counts => byTag.get(tag) ?? (byTag.set(tag, noCounts()).get(tag) as Counts);
    const count = ({ status }: UnitSnapshot): void => addStatus(countsOf(status.tag), status);
    if ((filter.key ?? filter.limit ?? filter.cursor) !== undefined)
      return this.select(filter, count).then(() => byTag);

    await paced(this.catalog.batchesFor(filter), ({ number, groups }) => {
      if (groups.every(({ outcome }) => outcome !== 'running')) {
        for (const { tag, outcome, units } of groups) addOutcome(countsOf(tag), outcome, units);
        return;
      }
      const units = this.catalog.batch(number).present();
      this.sync.syncAll(units.filter((unit) => mayMatch(filter, groupOf(unit))));
      for (const unit of units) {
        const group = groupOf(unit);
        if (!mayMatch(filter, group)) continue;
        if (group.outcome !== 'running') addOutcome(countsOf(group.tag), group.outcome, 1);
        const snapshot = group.outcome === 'running' ? this.sync.load(unit, true) : undefined;
        if (snapshot && matches(filter, snapshot.status)) count(snapshot);
      }
    });
    return byTag;
  }

  async countUnits(ids: Iterable<string>, filter: Filter): Promise<Counts> {
    const counts = noCounts();
    await paced(ids, (id) => {
      const status = this.sync.load(this.catalog.find(id), true)?.status;
      if (status && matches(filter, status)) addStatus(counts, status);
    });
    return counts;
  }

  *#candidates(filter: Filter, activeOnly: boolean): Generator<UnitRecord> {
    const [firstBatch, lastSlot] = placeOfCursor(this.catalog, filter.cursor);
    const isAfterCursor = ({ batch, slot }: UnitRecord): boolean =>
      batch.number > firstBatch || (batch.number === firstBatch && slot > lastSlot);
    if (filter.key !== undefined) {
      const unit = findByKey(this.catalog, filter.key);
      if (unit && isAfterCursor(unit)) yield unit;
      return;
    }
    // Parsing a unit costs more than searching its spec for the tag.
    const tags =
      filter.tag === undefined ? undefined : [filter.tag].flat().map((tag) => `"tag":${JSON.stringify(tag)}`);
    for (const { number, groups } of this.catalog.batchesFor(filter, firstBatch)) {
      if (!groups.some(({ active }) => active > 0 || !activeOnly)) continue;
      for (const unit of this.catalog.batch(number).present()) {
        if (!isAfterCursor(unit) || tags?.every((tag) => !unit.lines[0]?.includes(tag)) || unit.isDestroyed) continue;
        if (mayMatch(filter, groupOf(unit)) && (!activeOnly || isActive(unit))) yield unit;
      }
    }
  }
}
