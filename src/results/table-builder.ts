// Gathers the rows of units. It keeps values by column, so that a unit's status and records need not stay in memory.
import { addStatus, noCounts } from '../model/counts.js';
import type { Status } from '../model/status.js';
import { type Cells, columnsOf, type OwnCells } from './columns.js';
import { OutputReader, type Reading } from './output-reader.js';
import { parametersOf } from './parameters.js';
import { Table } from './table.js';
import { chosenKey, labelOf, lastStderrLine, stateWord } from './unit-text.js';
import type { Fields } from './value.js';

interface Source {
  reader: OutputReader;
  cells: Cells;
  isKnown: boolean;
}

export class TableBuilder {
  readonly #sources: Source[];
  readonly #parameters: Cells = new Map();
  readonly #own: OwnCells = {
    tag: [],
    key: [],
    command: [],
    state: [],
    wallSeconds: [],
    peakMemoryMb: [],
    id: [],
    note: [],
  };
  readonly #counts = noCounts();
  #incomplete = 0;

  constructor(files: string[]) {
    this.#sources = files.map((name) => ({ reader: new OutputReader(name), cells: new Map(), isKnown: false }));
  }

  /** The files that no unit has had. */
  get unknownFiles(): string[] {
    return this.#sources.filter(({ isKnown }) => !isKnown).map(({ reader }) => reader.name);
  }

  /** A unit whose directory has been deleted is left out. `isPresent` is asked only if no file shows that it is there. */
  add(status: Status, isPresent: (status: Status) => boolean): void {
    const { result } = status;
    const parameters = parametersOf(status);
    const readings: Reading[] = [];
    // What a failed job wrote may be cut short, and would look like a result.
    if (result?.ok) for (const { reader } of this.#sources) readings.push(reader.read(status, result, parameters));
    if (!readings.some(hasRecords) && !isPresent(status)) return;
    addStatus(this.#counts, status);
    const note = this.#noteOf(status, readings);
    if (!readings.some(hasManyRecords)) {
      this.#addRow(status, parameters, readings, note);
      return;
    }
    // A file with one record is repeated on every row. Longer files get rows of their own, since nothing pairs them.
    for (const [index, { cells }] of this.#sources.entries()) {
      const reading = readings[index] as Reading;
      if (!hasManyRecords(reading)) continue;
      for (const record of reading.records) put(cells, this.#addRow(status, parameters, readings, note), record);
    }
  }

  finish(): Table {
    const files = this.#sources.map(({ reader, cells }) => ({ name: reader.name, cells }));
    return new Table(
      columnsOf(this.#own, this.#parameters, files),
      this.#own.id.length,
      this.#counts,
      this.#incomplete,
    );
  }

  #noteOf(status: Status, readings: Reading[]): string | null {
    let problems = '';
    for (let index = 0; index < readings.length; index += 1) {
      const { isKnown, problem } = readings[index] as Reading;
      if (isKnown) (this.#sources[index] as Source).isKnown = true;
      if (problem) problems += problems ? `. ${problem}` : problem;
    }
    if (problems) this.#incomplete += 1;
    return status.reason ? [status.reason, lastStderrLine(status)].filter(Boolean).join(': ') : problems || null;
  }

  /** Returns the row's number. */
  #addRow(status: Status, parameters: Fields, readings: Reading[], note: string | null): number {
    const own = this.#own;
    const usage = status.result?.usage;
    const row = own.id.push(status.id.slice(0, 8)) - 1;
    own.tag.push(status.tag);
    own.state.push(stateWord(status));
    own.wallSeconds.push(usage ? Math.round(usage.wallSeconds * 1000) / 1000 : null);
    // A job that ends before its memory is first sampled reports 0.
    own.peakMemoryMb.push(usage?.peakMemoryMb || null);
    own.note.push(note);
    if (parameters.size === 0) own[chosenKey(status) === undefined ? 'command' : 'key'][row] = labelOf(status);
    put(this.#parameters, row, parameters);
    for (let index = 0; index < readings.length; index += 1) {
      const { records } = readings[index] as Reading;
      if (records.length === 1) put((this.#sources[index] as Source).cells, row, records[0] as Fields);
    }
    return row;
  }
}

function hasRecords({ records }: Reading): boolean {
  return records.length > 0;
}

function hasManyRecords({ records }: Reading): boolean {
  return records.length > 1;
}

function put(cells: Cells, row: number, fields: Fields): void {
  fields.forEach((value, name) => {
    const values = cells.get(name) ?? [];
    if (values.length === 0) cells.set(name, values);
    values[row] = value;
  });
}
