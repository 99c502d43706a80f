// Up to 500 units that share a journal. Lines are only sorted by unit here; each unit parses its own when it is asked.
import { ID_LENGTH, UNIT_ID } from '../model/names.js';
import type { Entry } from '../model/schema.js';
import type { Instance } from '../storage/instance.js';
import { Journal } from '../storage/journal.js';
import { UnitRecord } from './unit-record.js';

export const BATCH_SLOTS = 500;
/** The line that closes a batch. Units are created only in the last batch, so all creations are in one order. */
export const FULL = '#full';
const SLOTS = '#slots ';

export function lineOf(slot: number, id: string, json: string): string {
  return `${slot} ${id} ${json}\n`;
}

export class Batch {
  readonly journal: Journal;
  /** By slot. A slot is never used twice. */
  readonly units: (UnitRecord | undefined)[] = [];
  full = false;
  bytes = 0;
  /** Set if a line cannot be told to belong to any one unit, so that none of them can be trusted. */
  damage: string | undefined;
  readonly #byId = new Map<string, UnitRecord>();
  readonly #byRow = new Map<string, UnitRecord[]>();
  #slotsInRows = 0;

  constructor(
    readonly instance: Instance,
    readonly number: number,
  ) {
    this.journal = new Journal(instance.paths.batch(number), {
      restart: () => this.#restart(),
      lines: (text, file) => this.#read(text, file),
    });
    this.refresh();
    const missing = this.journal.gap();
    if (missing)
      this.damage = `${this.journal.dir}/${this.journal.position.generation}/${missing} is missing from the journal`;
  }

  refresh(exact = false): this {
    this.journal.read(exact);
    return this;
  }

  /** The unit that has this id now. One that is destroyed keeps it until its directory is out of the way. */
  get(id: string): UnitRecord | undefined {
    const unit = this.#byId.get(id);
    return unit?.isCleared ? undefined : unit;
  }

  ofRow(row: string): UnitRecord[] {
    for (; this.#slotsInRows < this.units.length; this.#slotsInRows += 1) {
      const unit = this.units[this.#slotsInRows];
      const own = unit?.row;
      if (unit && own && !this.#byRow.get(own)?.push(unit)) this.#byRow.set(own, [unit]);
    }
    return this.#byRow.get(row)?.filter((unit) => !unit.isDestroyed) ?? [];
  }

  /** The units that have not been destroyed, oldest first. */
  present(): UnitRecord[] {
    return this.units.filter((unit): unit is UnitRecord => unit !== undefined && !unit.isDestroyed);
  }

  /** Takes in a line of the journal. The process that has just written it passes `entry`, to spare the parsing. */
  accept(slot: number, id: string, json: string, entry?: Entry): UnitRecord {
    let unit = this.units[slot];
    if (!unit) {
      unit = new UnitRecord(this, slot, id);
      this.units[slot] = unit;
      this.#byId.set(id, unit);
    }
    this.bytes += json.length;
    unit.accept(json, entry);
    return unit;
  }

  /** The whole journal as one text, without the units that are gone. */
  compacted(): string {
    const kept = this.units.flatMap((unit) =>
      unit && !unit.isCleared ? unit.lines.map((json) => lineOf(unit.slot, unit.id, json)) : [],
    );
    return `${SLOTS}${this.units.length}\n${kept.join('')}${this.full ? `${FULL}\n` : ''}`;
  }

  #restart(): void {
    this.bytes = 0;
    for (const unit of this.units) unit?.forgetLines();
  }

  #read(text: string, file: string): void {
    // A power cut empties files that were not synced. All up to a job's id are, before that job may start.
    for (const line of /^\0*$/.test(text) ? [] : text.split('\n')) {
      const idAt = line.indexOf(' ') + 1;
      const [slot, id] = [Number(line.slice(0, idAt)), line.slice(idAt, idAt + ID_LENGTH)];
      const known = this.units[slot];
      if (known ? known.id === id : Number.isInteger(slot) && slot >= 0 && slot < BATCH_SLOTS && UNIT_ID.test(id))
        this.accept(slot, id, line.slice(idAt + ID_LENGTH + 1));
      else if (line === FULL) this.full = true;
      else if (line.startsWith(SLOTS)) this.units.length = Math.max(this.units.length, Number(line.slice(idAt)) || 0);
      else if (line !== '') this.damage ??= `${file} is damaged: a line of it names no unit`;
    }
  }
}
