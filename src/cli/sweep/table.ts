// Reads a sweep's table: CSV, TSV or JSON Lines. Values stay as they were typed.

import { withoutFence } from '../../support/fence.js';
import { badUsage } from '../exit.js';
import { readInput, sourceName } from '../input.js';
import { csvRows, SEPARATORS, tableRows } from './csv.js';
import { fromJson } from './json.js';
import { fromList } from './list.js';
import { sameName } from './names.js';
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

export const MAX_ROWS = 1_000_000;
export const NO_HEADER = 'If the table has no header, name its columns, as in --columns a,b.';
/** How many rows of titles and comments may stand above the header. */
const PREAMBLE = 20;
const COMMENTS_ABOVE_JSON = /^(?:(?:\/\/|#).*\r?\n){1,20}(?=\s*(?:\[\s*)?\{\s*")/;

/** `wanted` are the names that the command seems to use. They tell the header from a title above it. */
export async function readTable(file: string, wanted: string[], signal?: AbortSignal): Promise<Table> {
  const text = await readText(file, signal);
  const source = sourceName(file);
  const table = await (isJson(text, file) ? fromJson(text, file, signal) : fromCsv(text, source, wanted, signal));
  return table.rows.length > 0
    ? table
    : badUsage(`${source} has no rows${table.columns.length > 0 ? ' below its header' : ''}.`);
}

/** Reads a table that has no header. */
export async function readList(file: string, columns: string[], signal?: AbortSignal): Promise<Table> {
  const text = await readText(file, signal);
  const source = sourceName(file);
  if (isJson(text, file)) badUsage(`${source} is JSON, which names its own columns. Leave out --columns.`);
  return fromList(text, source, columns, signal);
}

async function readText(file: string, signal?: AbortSignal): Promise<string> {
  // Blanking the comments above JSON lets lines keep their numbers.
  const text = withoutFence(await readInput(file, signal)).replace(COMMENTS_ABOVE_JSON, (all) =>
    all.replace(/\S/g, ''),
  );
  if ((text.match(/\n/g)?.length ?? 0) > MAX_ROWS + PREAMBLE)
    badUsage(`${sourceName(file)} has more than ${MAX_ROWS} lines. Split it.`);
  return text;
}

function isJson(text: string, file: string): boolean {
  return /\.(jsonl|ndjson)$/i.test(file) || /^\s*(\[\s*)?\{\s*["}]/.test(text);
}

async function fromCsv(text: string, source: string, wanted: string[], signal?: AbortSignal): Promise<Table> {
  const header = await findHeader(text, wanted, signal);
  if (!header) return { source, columns: [], rows: [] };
  const { cells, line } = header.row;
  // With one column there is no separator, and a comma is part of the value. The text has no NUL.
  const separator = cells.length > 1 ? header.separator : '\0';
  const spaced = cells.length > 1 && cells.slice(1).every((cell) => cell?.startsWith(' '));
  const rows = await tableRows(text, source, { delimiter: separator, from_line: line + 1, ltrim: spaced }, signal);
  const columns = cells.map((cell = '') => cell.trim().replace(/^"(.*)"$/, '$1'));
  // With `{1}` for the first column, a list that starts with 1 would lose that row.
  if (columns.every((name) => Number.isFinite(Number(name))))
    badUsage(`${source}:${line}: expected a header, but this row has only numbers. ${NO_HEADER}`);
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
