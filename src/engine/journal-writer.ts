// Every change to a unit's state goes through here. A change is decided from the latest history, and decided again if
// another process wrote first.
import { BATCH_SLOTS, type Batch, FULL, lineOf } from '../catalog/batch.js';
import type { Catalog } from '../catalog/catalog.js';
import { notFound, type UnitRecord } from '../catalog/unit-record.js';
import { asStorageError, isSystemError } from '../errors.js';
import type { Entry, NewEntry } from '../model/schema.js';
import type { Hints } from '../storage/hints.js';
import { Journal } from '../storage/journal.js';
import { groupBy } from '../support/collections.js';
import { makeDurable } from '../support/durable.js';
import { lstat } from '../support/files.js';

const BATCH_BYTES = 2 ** 22;
const FILES_BEFORE_COMPACTION = 250;
const HINT_DELAY_MS = 20;

type Decision = NewEntry | NewEntry[] | undefined | false;

interface Line {
  slot: number;
  id: string;
  entry: Entry;
  json: string;
}

export interface NewUnit {
  id: string;
  entries: Entry[];
  /** A random id cannot be taken, so it needs no lookup. */
  isRandom?: boolean;
}

/** Runs a change to a unit's files, and tells a unit that has just been destroyed from a disk that fails. */
export function writingTo<T>(unit: UnitRecord, change: () => T): T {
  try {
    return change();
  } catch (error) {
    throw isSystemError(error) && !lstat(unit.dir) ? notFound(unit.name) : asStorageError(error);
  }
}

export class JournalWriter {
  /** Hears of this process's changes, sooner than the hint log could tell. */
  onChange: (batch: number) => void = () => {};
  /** The batches that this process has written to. */
  readonly written = new Set<number>();
  readonly #unhinted = new Set<number>();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly hints: Hints,
  ) {}

  /** False if there was nothing to write. */
  update(unit: UnitRecord, decide: () => Decision): boolean {
    return this.#updateBatch(unit.batch, [unit], () => unit.refresh() && decide()).length > 0;
  }

  /** One write for each batch. It passes over destroyed units, and returns those that it wrote to. */
  updateAll(units: Iterable<UnitRecord>, decide: (unit: UnitRecord) => Decision): UnitRecord[] {
    return [...groupBy(new Set(units), ({ batch }) => batch)].flatMap(([batch, some]) =>
      this.#updateBatch(batch, some, (unit) => !unit.isDestroyed && decide(unit)),
    );
  }

  /** Frees the id of a destroyed unit. */
  clear(unit: UnitRecord): void {
    this.#updateBatch(unit.batch, [unit], () => !unit.isCleared && { type: 'cleared' });
  }

  /** Adds the units whose ids are free. Returns the unit that has each id, and whether this call made it. */
  create(units: NewUnit[]): Map<string, { unit: UnitRecord; isNew: boolean }> {
    const done = new Map<string, { unit: UnitRecord; isNew: boolean }>();
    for (let pending = units; pending.length > 0; pending = pending.filter(({ id }) => !done.has(id))) {
      const batch = this.#openBatch();
      const { generation, files } = batch.journal.position;
      const first = batch.units.length;
      const slots = new Map<string, number>();
      const lines: Line[] = [];
      for (const { id, entries, isRandom } of pending) {
        if (batch.damage || first + slots.size >= BATCH_SLOTS) break;
        const existing = isRandom ? undefined : this.catalog.find(id);
        if (existing) done.set(id, { unit: existing, isNew: false });
        if (existing || slots.has(id)) continue;
        for (const entry of entries) lines.push(lineFor(first + slots.size, id, inReadingOrder(entry)));
        slots.set(id, first + slots.size);
      }
      // The lookups read the journal too, and each must hold for the position that we write at.
      const { position } = batch.journal;
      if (position.generation !== generation || position.files !== files || (slots.size === 0 && !batch.damage))
        continue;
      const closes = batch.damage !== undefined || first + slots.size >= BATCH_SLOTS || batch.bytes > BATCH_BYTES;
      if (!this.#append(batch, lines, closes)) continue;
      for (const [id, slot] of slots) done.set(id, { unit: batch.units[slot] as UnitRecord, isNew: true });
    }
    return done;
  }

  /** Resolves when all that has been read of these units' journals would survive a power cut. */
  async sync(units: Iterable<UnitRecord>): Promise<void> {
    const pending = [...new Set(Array.from(units, ({ batch }) => batch))].map(({ journal }) => journal.unsynced());
    await makeDurable(pending.flatMap(({ files }) => files));
    for (const { done } of pending) done();
  }

  /** Never throws: a journal that cannot be compacted now is only slower to read. */
  compact(batch: Batch): void {
    try {
      if (!batch.damage) batch.journal.compact(batch.compacted());
    } catch {
      // The disk may be full.
    }
  }

  flushHints(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.hints.note([...this.#unhinted]);
    this.#unhinted.clear();
  }

  #openBatch(): Batch {
    const { instance } = this.catalog;
    for (;;) {
      const size = this.catalog.size();
      const last = size > 0 ? this.catalog.batch(size).refresh(true) : undefined;
      if (last && !last.full) return last;
      Journal.create(instance.paths.batch(size + 1), instance.owners.temporary());
    }
  }

  #updateBatch(batch: Batch, units: UnitRecord[], decide: (unit: UnitRecord) => Decision): UnitRecord[] {
    for (;;) {
      const { generation, files } = batch.refresh(true).journal.position;
      const at = Date.now();
      const lines: Line[] = [];
      const changed = units.filter((unit) => {
        const decision = decide(unit) || [];
        const entries = Array.isArray(decision) ? decision : [decision];
        for (const entry of entries) lines.push(lineFor(unit.slot, unit.id, dated(entry, at)));
        return entries.length > 0;
      });
      // Deciding may have read or written the journal, and then the earlier decisions are out of date.
      const { position } = batch.journal;
      if (position.generation !== generation || position.files !== files) continue;
      if (lines.length === 0 || this.#append(batch, lines, false)) return changed;
    }
  }

  #append(batch: Batch, lines: Line[], closes: boolean): boolean {
    let body = '';
    for (const { slot, id, json } of lines) body += lineOf(slot, id, json);
    try {
      // This file may take the place of a missing one, which must not make the journal look whole.
      if (!batch.journal.append(`${body}${closes ? `${FULL}\n` : ''}${batch.damage ? '#damaged\n' : ''}`)) return false;
    } catch (error) {
      throw asStorageError(error);
    }
    for (const { slot, id, json, entry } of lines) batch.accept(slot, id, json, entry);
    batch.full ||= closes;
    if (batch.journal.position.files >= FILES_BEFORE_COMPACTION) this.compact(batch);
    this.written.add(batch.number);
    this.#unhinted.add(batch.number);
    this.#timer ??= setTimeout(() => this.flushHints(), HINT_DELAY_MS).unref();
    this.onChange(batch.number);
    return true;
  }
}

function dated(entry: NewEntry, at: number): Entry {
  return Object.assign({ type: entry.type, at }, entry) as Entry;
}

function lineFor(slot: number, id: string, entry: Entry): Line {
  return { slot, id, entry, json: JSON.stringify(entry) };
}

// UnitRecord reads the type at the start of a line and the row at its end, without parsing it.
function inReadingOrder(entry: Entry): Entry {
  if (entry.type !== 'created') return Object.assign({ type: entry.type }, entry);
  const { type, at, spec } = entry;
  if (Object.keys(spec).at(-1) === 'row') return { type, at, spec };
  const { row, ...rest } = spec;
  return { type, at, spec: { ...rest, row } };
}
