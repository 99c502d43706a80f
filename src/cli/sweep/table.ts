// Reads a sweep's table: CSV, TSV or JSON Lines. Values stay as they were typed.
import { parse as parseCsv } from 'csv-parse/sync';
import { parse as parseJson, stringify } from 'lossless-json';
import { messageOf } from '../../errors.js';
import { badUsage } from '../exit.js';
import { parseJsonLines, readInput, sourceName } from '../input.js';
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
export async function readTable(file: string, wanted: string[]): Promise<Table> {
  const text = await readInput(file);
  const source = sourceName(file);
  if ((text.match(/\n/g)?.length ?? 0) > MAX_ROWS + PREAMBLE)
    badUsage(`${source} has more than ${MAX_ROWS} lines. Split it.`);
  const isJson = /\.(jsonl|ndjson)$/i.test(file) || /^\s*(\[\s*)?\{\s*["}]/.test(text);
  const table = isJson ? fromJson(text, file) : fromCsv(text, source, wanted);
  return table.rows.length > 0
    ? table
    : badUsage(`${source} has no rows${table.columns.length > 0 ? ' below its header' : ''}.`);
}

// JSON.parse would turn 1.10 into 1.1, and round long integers.
function fromJson(text: string, file: string): Table {
  const source = sourceName(file);
  const isArray = text.trimStart().startsWith('[');
  const lines = parseJsonLines(isArray ? text.replace(/[\r\n]/g, ' ') : text, file, parseJson);
  const records = isArray
    ? lines.flatMap(({ value }) => value).map((value, index) => ({ line: index + 1, value }))
    : lines;
  const columns = new Map<string, number>();
  const rows = records.map(({ line, value }) => {
    if (!stringify(value)?.startsWith('{')) badUsage(`${source}:${line}: expected a JSON object.`);
    const cells: Row['cells'] = [];
    for (const [name, cell] of Object.entries(value as object)) {
      if (!columns.has(name)) columns.set(name, columns.size);
      cells[columns.get(name) ?? 0] = typeof cell === 'string' ? cell : stringify(cell);
    }
    return { line, cells };
  });
  return { source, columns: [...columns.keys()], rows };
}

function fromCsv(text: string, source: string, wanted: string[]): Table {
  const header = findHeader(text, wanted);
  if (!header) return { source, columns: [], rows: [] };
  const { cells, line } = header.row;
  // With one column there is no separator, and a comma is part of the value. The text has no NUL.
  const separator = cells.length > 1 ? header.separator : '\0';
  const spaced = cells.length > 1 && cells.slice(1).every((cell) => cell?.startsWith(' '));
  let rows: Row[];
  try {
    rows = records(text, separator, { from_line: line + 1, ltrim: spaced });
  } catch (error) {
    return badUsage(`${source} cannot be read as a table: ${messageOf(error)}`);
  }
  const columns = cells.map((cell = '') => cell.trim().replace(/^"(.*)"$/, '$1'));
  checkRows({ source, columns, rows }, separator);
  return { source, columns, rows };
}

/** The first row that has the most of the wanted names, under the separator that splits it furthest. */
function findHeader(text: string, wanted: string[]): { row: Row; separator: string } | undefined {
  const start = text.slice(0, 2 ** 20);
  const candidates = SEPARATORS.flatMap((separator) => {
    const rows = records(start, separator, { to: 10 * PREAMBLE, skip_records_with_error: true }).slice(0, PREAMBLE);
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

function records(text: string, delimiter: string, options: object): Row[] {
  const rows: Row[] = [];
  parseCsv(text, {
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    ...options,
    on_record: (cells: string[], { lines }) =>
      void (cells.some((cell) => cell.trim()) && rows.push({ line: lines, cells })),
  });
  return rows;
}
