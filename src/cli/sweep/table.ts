// Reads a sweep's table: CSV, TSV or JSON Lines. Values stay as they were typed.
import { messageOf } from '../../errors.js';
import { throwIfAborted } from '../../support/time.js';
import { badUsage } from '../exit.js';
import { readInput, sourceName } from '../input.js';
import { csvRows } from './csv.js';
import { fromJson } from './json.js';
import { checkRows } from './odd-rows.js';

export interface Table {
  source: string;
  columns: string[];
  /** A cell is undefined where the row is too short. */
  rows: Row[];
}

export interface Row {
  line: number;
  cells: (string | undefined)[];
}

const MAX_ROWS = 1_000_000;
const SEPARATORS = ['\t', ',', ';', '|'];
/** How many rows of titles and comments may stand above the header. */
const PREAMBLE = 20;

export function sameName(a: string, b: string): boolean {
  const plain = (name: string): string => name.trim().normalize().toLowerCase();
  return plain(a) === plain(b);
}

/** `wanted` are the names that the command seems to use. They tell the header from a title above it. */
export async function readTable(file: string, wanted: string[], signal?: AbortSignal): Promise<Table> {
  const text = await readInput(file, signal);
  const source = sourceName(file);
  if ((text.match(/\n/g)?.length ?? 0) > MAX_ROWS + PREAMBLE)
    badUsage(`${source} has more than ${MAX_ROWS} lines. Split it.`);
  const isJson = /\.(jsonl|ndjson)$/i.test(file) || /^\s*(\[\s*)?\{\s*["}]/.test(text);
  const table = await (isJson ? fromJson(text, file, signal) : fromCsv(text, source, wanted, signal));
  return table.rows.length > 0
    ? table
    : badUsage(`${source} has no rows${table.columns.length > 0 ? ' below its header' : ''}.`);
}

async function fromCsv(text: string, source: string, wanted: string[], signal?: AbortSignal): Promise<Table> {
  const header = await findHeader(text, wanted, signal);
  if (!header) return { source, columns: [], rows: [] };
  const { cells, line } = header.row;
  // With one column there is no separator, and a comma is part of the value. The text has no NUL.
  const separator = cells.length > 1 ? header.separator : '\0';
  const spaced = cells.length > 1 && cells.slice(1).every((cell) => cell?.startsWith(' '));
  let rows: Row[];
  try {
    rows = await csvRows(text, { delimiter: separator, from_line: line + 1, ltrim: spaced }, signal);
  } catch (error) {
    throwIfAborted(signal);
    return badUsage(`${source} cannot be read as a table: ${messageOf(error)}`);
  }
  const columns = cells.map((cell = '') => cell.trim().replace(/^"(.*)"$/, '$1'));
  await checkRows({ source, columns, rows }, separator, signal);
  return { source, columns, rows };
}

/** The first row that has the most of the wanted names, under the separator that splits it furthest. */
async function findHeader(
  text: string,
  wanted: string[],
  signal?: AbortSignal,
): Promise<{ row: Row; separator: string } | undefined> {
  const start = text.slice(0, 2 ** 20);
  const options = { to: 10 * PREAMBLE, skip_records_with_error: true };
  const readings = await Promise.all(SEPARATORS.map((delimiter) => csvRows(start, { ...options, delimiter }, signal)));
  const candidates = SEPARATORS.flatMap((separator, index) => {
    const rows = readings[index]?.slice(0, PREAMBLE) ?? [];
    return rows.map((row) => {
      const names = row.cells.map((cell = '') => cell.trim().replace(/^"(.*)"$/, '$1')).filter(Boolean);
      const found = wanted.filter((name) => names.some((cell) => sameName(cell, name))).length;
      // With no name to go by, a title is the row that has one cell where the next has several.
      const titled = found === 0 && names.length < 2;
      return { row, separator, rank: [-found, Number(titled), row.line, -names.length] };
    });
  });
  const before = (a: number[], b: number[]): number =>
    a.reduce((order, value, index) => order || value - (b[index] ?? 0), 0);
  return candidates.sort((a, b) => before(a.rank, b.rank))[0];
}
