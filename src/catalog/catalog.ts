// The table of an instance's units. It only reads, and loads a batch only if its summary cannot answer.
import { mayMatch } from '../model/counts.js';
import type { Filter } from '../model/filter.js';
import type { Instance } from '../storage/instance.js';
import { Journal } from '../storage/journal.js';
import { type BatchSummary, type CountedGroup, readSummary } from '../storage/summaries.js';
import { highest } from '../support/collections.js';
import { listDir, lstat, revalidate } from '../support/files.js';
import { Moment } from '../support/moment.js';
import { paced } from '../support/time.js';
import { Batch } from './batch.js';
import { PrefixIndex } from './prefix-index.js';
import { prefixesOf, summarize } from './summarize.js';
import type { UnitRecord } from './unit-record.js';

/** Any other batch stays in memory only while one of its units is in use. */
const RECENT_BATCHES = 24;

export class Catalog {
  /** Summaries that this process had to make, and that would spare the next one the work. */
  readonly unsavedSummaries = new Map<number, BatchSummary>();
  readonly #loaded = new Map<number, WeakRef<Batch>>();
  readonly #recent = new Set<Batch>();
  readonly #ids = new PrefixIndex();
  readonly #rows = new PrefixIndex();
  readonly #moment = new Moment();
  #indexed = 0;
  #size: number | undefined;

  constructor(readonly instance: Instance) {}

  /** The number of batches. They are numbered from 1. */
  size(): number {
    if (this.#moment.hasBeenSeen() && this.#size !== undefined) return this.#size;
    const { paths } = this.instance;
    this.#size ??= highest(listDir(paths.file('batches')).map(Number));
    const last = this.#loaded.get(this.#size)?.deref();
    if (last && !last.refresh().full) return this.#size;
    if (revalidate(paths.file('batches'))) while (lstat(paths.batch(this.#size + 1))) this.#size += 1;
    return this.#size;
  }

  /** As of now. */
  batch(number: number): Batch {
    let batch = this.#loaded.get(number)?.deref()?.refresh();
    if (!batch) {
      batch = new Batch(this.instance, number);
      this.#loaded.set(number, new WeakRef(batch));
    }
    this.#recent.delete(batch);
    if (this.#recent.add(batch).size > RECENT_BATCHES) this.#recent.delete(this.#recent.values().next().value ?? batch);
    return batch;
  }

  /** As of now. */
  summary(number: number): BatchSummary {
    const dir = this.instance.paths.batch(number);
    const known = this.unsavedSummaries.get(number) ?? readSummary(dir);
    if (known && Journal.isAt(dir, known.position)) return known;
    const summary = summarize(this.batch(number).refresh(true));
    this.unsavedSummaries.set(number, summary);
    return summary;
  }

  /** The unit with this id. It may be destroyed, and still have its directory. */
  find(id: string): UnitRecord | undefined {
    // Until the index has its map, searching the loaded batches is quicker, and may spare reading every summary.
    for (const batch of this.#ids.hasMap ? [] : this.#recent) {
      const unit = batch.get(id) && batch.refresh().get(id);
      if (unit) return unit;
    }
    for (const number of this.#batchesWith(this.#ids, id)) {
      const unit = this.batch(number).get(id);
      if (unit) return unit;
    }
    return undefined;
  }

  *withIdStarting(start: string): Generator<UnitRecord> {
    for (const number of this.#batchesWith(this.#ids, start)) {
      yield* this.batch(number)
        .present()
        .filter(({ id }) => id.startsWith(start));
    }
  }

  /** All versions of a row, oldest first. */
  ofRow(row: string): UnitRecord[] {
    const units: UnitRecord[] = [];
    for (const number of this.#batchesWith(this.#rows, row)) units.push(...this.batch(number).ofRow(row));
    return units;
  }

  /** The batches from `first` on that may have a unit for the filter, each with the groups that may pass it. */
  *batchesFor(filter: Filter, first = 1): Generator<{ number: number; groups: CountedGroup[]; summary: BatchSummary }> {
    for (let number = first, size = this.size(); number <= size; number += 1) {
      const summary = this.summary(number);
      yield { number, groups: summary.groups.filter((group) => mayMatch(filter, group)), summary };
    }
  }

  hasRunningUnits(number: number): boolean {
    return number <= this.size() && this.summary(number).groups.some(({ outcome }) => outcome === 'running');
  }

  /** Undefined if a damaged unit may be using any of them. */
  async snapshotsInUse(): Promise<Set<string> | undefined> {
    const used = new Set<string>();
    let known = true;
    await paced(this.batchesFor({}), ({ number }) => {
      const { snapshots } = this.summary(number);
      known &&= snapshots !== undefined;
      for (const id of snapshots?.split(' ') ?? []) used.add(id);
    });
    return known ? used : undefined;
  }

  // Every batch but the last is full, and is indexed once.
  #batchesWith(index: PrefixIndex, start: string): number[] {
    const size = this.size();
    for (; this.#indexed < size - 1; this.#indexed += 1) {
      const number = this.#indexed + 1;
      const saved = this.#loaded.get(number)?.deref() ? undefined : readSummary(this.instance.paths.batch(number));
      const { ids, rows } = saved?.full ? saved : prefixesOf(this.batch(number));
      this.#ids.add(number, ids);
      this.#rows.add(number, rows);
    }
    return size > 0 ? [...index.batchesWith(start), size] : [];
  }
}
