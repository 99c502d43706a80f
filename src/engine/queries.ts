// Lists and counts. Summaries and cached statuses answer for units at rest, and only running units have their logs read.
import fs from 'node:fs';
import type { Batch } from '../catalog/batch.js';
import type { Catalog } from '../catalog/catalog.js';
import { findByKey, placeOfCursor } from '../catalog/lookup.js';
import { ownerOf, unpack } from '../catalog/packed-status.js';
import { groupOf, isActive } from '../catalog/summarize.js';
import { UnitRecord } from '../catalog/unit-record.js';
import { addOutcome, addStatus, type Counts, mayMatch, noCounts } from '../model/counts.js';
import { type Filter, matches, matchesOwner } from '../model/filter.js';
import type { Status } from '../model/status.js';
import type { BatchSummary, CountedGroup } from '../storage/summaries.js';
import { Pace, paced } from '../support/time.js';
import { KeptStatusCaches } from './kept-status-caches.js';
import {
  emptyStatusCache,
  makeStatusCache,
  readStatusCache,
  type StatusCache,
  UNITS_WORTH_CACHING,
} from './status-cache.js';
import type { StatusSync, UnitSnapshot } from './status-sync.js';

export class Queries {
  readonly #kept = new KeptStatusCaches();

  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
  ) {}

  /** What `take` makes of each unit that passes the filter, oldest first. `activeOnly` leaves out units with no events. */
  select<T>(filter: Filter, take: (snapshot: UnitSnapshot) => T, activeOnly = false): Promise<T[]> {
    return collect(filter, this.#candidates(filter, activeOnly), (unit) => {
      const snapshot = this.sync.load(unit, true);
      return snapshot && matches(filter, snapshot.status) ? [take(snapshot)] : undefined;
    });
  }

  /** As `select`, for a caller that needs only statuses, which may then come from the cache. */
  statuses<T>(filter: Filter, take: (status: Status) => T): Promise<T[]> {
    if (filter.key !== undefined) return this.select(filter, ({ status }) => take(status));
    return collect(filter, this.#statusCandidates(filter), (found) => {
      const status = found instanceof UnitRecord ? this.#loadIfMatching(filter, found) : this.isPresent(found) && found;
      return status ? [take(status)] : undefined;
    });
  }

  /** As `statuses` with no key or limit, for a caller that reads the units' files, and so can often spare `isPresent`. */
  *unchecked(filter: Filter): Generator<Status> {
    for (const found of this.#statusCandidates(filter)) {
      const status = found instanceof UnitRecord ? this.#loadIfMatching(filter, found) : found;
      if (status) yield status;
    }
  }

  /** The journal does not know of a directory that was deleted by hand. */
  isPresent({ attempt, dir, id }: Status): boolean {
    return attempt === 0 || fs.existsSync(dir) || this.sync.load(this.catalog.find(id), true) !== undefined;
  }

  async countByTag(filter: Filter): Promise<Map<string | null, Counts>> {
    const byTag = new Map<string | null, Counts>();
    const countsOf = (tag: string | null): Counts => byTag.get(tag) ?? (byTag.set(tag, noCounts()).get(tag) as Counts);
    const count = (status: Status): void => addStatus(countsOf(status.tag), status);
    if ((filter.key ?? filter.limit ?? filter.cursor) !== undefined)
      return this.statuses(filter, count).then(() => byTag);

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
        if (snapshot && matches(filter, snapshot.status)) count(snapshot.status);
      }
    });
    return byTag;
  }

  async countUnits(ids: Iterable<string>, filter: Filter): Promise<Counts> {
    const counts = noCounts();
    await this.eachOf(ids, filter, (status) => addStatus(counts, status));
    return counts;
  }

  /** Visits those of these units that pass the filter. */
  eachOf(ids: Iterable<string>, filter: Filter, visit: (status: Status) => unknown): Promise<void> {
    return paced(ids, (id) => {
      const status = this.#loadIfMatching(filter, this.catalog.find(id));
      if (status) visit(status);
    });
  }

  #loadIfMatching(filter: Filter, unit: UnitRecord | undefined): Status | undefined {
    const status = this.sync.load(unit, true)?.status;
    return status && matches(filter, status) ? status : undefined;
  }

  *#candidates(filter: Filter, activeOnly: boolean): Generator<UnitRecord> {
    const { firstBatch, isAfterCursor } = this.#pageOf(filter);
    if (filter.key !== undefined) {
      const unit = findByKey(this.catalog, filter.key, filter.owner);
      if (unit && isAfterCursor(unit.batch.number, unit.slot)) yield unit;
      return;
    }
    const mayPass = testOf(filter);
    for (const { number, groups } of this.catalog.batchesFor(filter, firstBatch)) {
      if (!groups.some(({ active }) => active > 0 || !activeOnly)) continue;
      for (const unit of this.catalog.batch(number).present()) {
        if (isAfterCursor(number, unit.slot) && mayPass(unit) && (!activeOnly || isActive(unit))) yield unit;
      }
    }
  }

  /** Each unit's cached status, or else the unit. */
  *#statusCandidates(filter: Filter): Generator<Status | UnitRecord> {
    const { firstBatch, isAfterCursor } = this.#pageOf(filter);
    const { paths } = this.catalog.instance;
    const mayPass = testOf(filter);
    for (const { number, groups, summary } of this.catalog.batchesFor(filter, firstBatch)) {
      if (groups.length === 0) continue;
      let batch: Batch | undefined;
      const wanted = Math.min(atRest(groups), filter.limit ?? Infinity);
      const { slots, unpacked, packed } = this.#cacheOf(number, summary, wanted, filter.owner);
      let [rows, passed] = [0, 0];
      for (const slot of slots) {
        const isPacked = slot !== unpacked[passed];
        if (isPacked) rows += 1;
        else passed += 1;
        if (!isAfterCursor(number, slot)) continue;
        if (isPacked) {
          if (!matchesOwner(filter.owner, ownerOf(packed, rows - 1))) continue;
          const status = unpack(packed, rows - 1, paths, `${number}:${slot}`);
          if (matches(filter, status)) yield status;
          continue;
        }
        batch ??= this.catalog.batch(number);
        const unit = batch.units[slot];
        if (unit && mayPass(unit)) yield unit;
      }
    }
  }

  /** Making the cache parses every unit, so it is left to a query that wants most of them. */
  #cacheOf(number: number, { position, groups }: BatchSummary, wanted: number, owner: Filter['owner']): StatusCache {
    const dir = this.catalog.instance.paths.batch(number);
    const cached = owner ? this.#kept.read(dir, position) : readStatusCache(dir, position);
    if (cached) return cached;
    const batch = this.catalog.batch(number);
    if (wanted >= Math.max(UNITS_WORTH_CACHING, atRest(groups) / 2)) return makeStatusCache(batch);
    return emptyStatusCache(batch);
  }

  #pageOf(filter: Filter): { firstBatch: number; isAfterCursor(batch: number, slot: number): boolean } {
    const [firstBatch, lastSlot] = placeOfCursor(this.catalog, filter);
    return {
      firstBatch,
      isAfterCursor: (batch, slot) => batch > firstBatch || (batch === firstBatch && slot > lastSlot),
    };
  }
}

/** Up to the filter's limit. `pick` returns what to keep of a candidate, or undefined to pass it over. */
async function collect<Candidate, T>(
  { limit }: Filter,
  candidates: Iterable<Candidate>,
  pick: (candidate: Candidate) => [T] | undefined,
): Promise<T[]> {
  const found: T[] = [];
  const pace = new Pace();
  for (const candidate of limit === 0 ? [] : candidates) {
    const picked = pick(candidate);
    if (picked && found.push(picked[0]) === limit) break;
    if (pace.due) await pace.turn();
  }
  return found;
}

/** Whether a unit may pass the filter, by its journal alone. */
function testOf(filter: Filter): (unit: UnitRecord) => boolean {
  // Parsing a unit costs more than searching its spec for the tag.
  const tags = filter.tag === undefined ? undefined : [filter.tag].flat().map((tag) => `"tag":${JSON.stringify(tag)}`);
  return (unit) =>
    !tags?.every((tag) => !unit.lines[0]?.includes(tag)) && !unit.isDestroyed && mayMatch(filter, groupOf(unit));
}

function atRest(groups: CountedGroup[]): number {
  return groups.reduce((sum, { outcome, units }) => sum + (outcome === 'running' ? 0 : units), 0);
}
