import type { Counts } from '../model/counts.js';
import type { Column } from './columns.js';
import { csvHeader, csvLine, jsonLine } from './formats.js';
import { plainValue } from './value.js';

/** The parameters, results and outcomes of some units. */
export class Table {
  constructor(
    readonly columns: readonly Column[],
    /** The number of rows. A unit has several if one of its files has several records. */
    readonly length: number,
    /** Of the units. */
    readonly counts: Counts,
    /** How many successful units had a file that was missing or unreadable. */
    readonly incomplete: number,
  ) {}

  /** An object for each row, with null where it has no value. An integer that JavaScript would round is a string. */
  rows(): Record<string, string | number | boolean | null>[] {
    return Array.from({ length: this.length }, (_, row) =>
      Object.fromEntries(this.columns.map(({ name, values }) => [name, plainValue(values[row])])),
    );
  }

  /** The lines of CSV, with the header first. */
  csv(): string[] {
    const lines = [csvHeader(this.columns)];
    for (let row = 0; row < this.length; row += 1) lines.push(csvLine(this.columns, row));
    return lines;
  }

  /** A line of JSON for each row, with each number as it was written. */
  jsonLines(): string[] {
    const keys = this.columns.map(({ name }) => `${JSON.stringify(name)}:`);
    return Array.from({ length: this.length }, (_, row) => jsonLine(this.columns, keys, row));
  }
}
