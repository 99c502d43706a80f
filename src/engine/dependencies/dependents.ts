// Supersedes units together with all that was, or would be, computed from their results.
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { hasCode } from '../../errors.js';
import type { NewEntry } from '../../model/schema.js';
import { SUPERSEDED } from '../../model/upstream.js';
import { groupBy } from '../../support/collections.js';
import type { JournalWriter } from '../journal-writer.js';
import type { Upstream } from './upstream.js';
import { listIdOf } from './upstream-list.js';

export class Dependents {
  constructor(
    private readonly catalog: Catalog,
    private readonly upstream: Upstream,
    private readonly writer: JournalWriter,
  ) {}

  /** Returns the dependents that were current. They go first, so a crash never leaves them beside newer results. */
  async supersedeWith(units: UnitRecord[]): Promise<UnitRecord[]> {
    const dependents = this.supersedeAfter(units);
    await this.writer.sync(dependents);
    this.writer.updateAll(units, supersede);
    return dependents;
  }

  /** As `supersedeWith`, but leaves the units themselves as they are. */
  supersedeAfter(units: UnitRecord[]): UnitRecord[] {
    return units.length > 0 ? this.writer.updateAll(this.#after(units), supersede) : [];
  }

  // The search goes on through superseded units, because a crash may have left their dependents current.
  #after(units: UnitRecord[]): Set<UnitRecord> {
    const byUpstream = this.#byUpstream();
    const found = new Set<UnitRecord>();
    const seen = new Set<UnitRecord[]>();
    const queue = [...units];
    for (const { cursor } of queue) {
      for (const group of byUpstream.get(cursor) ?? []) {
        if (seen.has(group)) continue;
        seen.add(group);
        for (const unit of group) {
          found.add(unit);
          queue.push(unit);
        }
      }
    }
    return found;
  }

  /** By a unit's cursor, the groups of dependents that have it on their list. */
  #byUpstream(): Map<string, UnitRecord[][]> {
    const dependents = [...this.catalog.batchesFor({})]
      .flatMap(({ number, summary }) => (summary.hasDependents === false ? [] : this.catalog.batch(number).present()))
      .filter((unit) => !unit.damage && unit.history.hasUpstream);
    const byUpstream = new Map<string, UnitRecord[][]>();
    for (const [listId, group] of groupBy(dependents, listIdOf)) {
      for (const { cursor } of this.#unitsOn(listId)) {
        if (!byUpstream.get(cursor)?.push(group)) byUpstream.set(cursor, [group]);
      }
    }
    return byUpstream;
  }

  /** One lost list must not stop every sweep of the instance. */
  #unitsOn(listId: string): UnitRecord[] {
    try {
      return this.upstream.membersOf(listId).flatMap(({ unit }) => unit ?? []);
    } catch (error) {
      if (hasCode(error, 'DAMAGED')) return [];
      throw error;
    }
  }
}

/** A unit that is still waiting ends too, because nobody wants its result any more. */
function supersede({ history, attempt }: UnitRecord): NewEntry[] {
  if (history.superseded) return [];
  const ended: NewEntry[] = attempt?.waiting ? [{ type: 'ended', attempt: attempt.number, verdict: SUPERSEDED }] : [];
  return [{ type: 'superseded', superseded: true }, ...ended];
}
