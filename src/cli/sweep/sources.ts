// Reads what a sweep combines: a table, files and the axes of a grid.

import { FILE_COLUMNS, fileCells } from '../../results/file-columns.js';
import { badUsage } from '../exit.js';
import type { SpecOptions } from '../spec/options.js';
import { matchFiles } from './files.js';
import { parseGrid } from './grid.js';
import { parseColumns } from './list.js';
import { sameName } from './names.js';
import { MAX_ROWS, readList, readTable, type Table } from './table.js';

export interface SweepContext {
  signal?: AbortSignal;
  warn(text: string): void;
}

/** A `table` has a header and a `list` has none. The first column of `files` and of a `grid` identifies its row. */
export interface Source extends Table {
  kind: 'table' | 'list' | 'files' | 'grid';
}

/** `wanted` are the names that the command seems to use. */
export async function readSources(
  command: string[],
  options: SpecOptions,
  wanted: string[],
  context: SweepContext,
): Promise<Source[]> {
  const axes = parseGrid(options.grid ?? [], command);
  const counts = axes.map(({ count }) => count);
  checkSize(counts);
  const sources: Source[] = [];
  if (options.eachFile !== undefined) {
    const files = await matchFiles(options.eachFile, command, options.project, context);
    const rows = files.map((file) => ({ line: 0, cells: fileCells(file) }));
    sources.push({ kind: 'files', source: '--each-file', columns: FILE_COLUMNS, rows });
  }
  if (options.each !== undefined) {
    const others = [...axes.map(({ name }) => name), ...sources.flatMap(({ columns }) => columns)];
    const own = wanted.filter((name) => !others.includes(name));
    sources.unshift(await readEach(options.each, options.columns, own, context.signal));
  }
  checkSize([...sources.map(({ rows }) => BigInt(rows.length)), ...counts]);
  for (const { name, list } of axes) {
    const rows = list().map((value) => ({ line: 0, cells: [value] }));
    sources.push({ kind: 'grid', source: `--grid ${name}`, columns: [name], rows });
  }
  checkNames(sources);
  return sources;
}

export function isTable({ kind }: Source): boolean {
  return kind === 'table' || kind === 'list';
}

async function readEach(
  file: string,
  columns: string | undefined,
  wanted: string[],
  signal?: AbortSignal,
): Promise<Source> {
  return columns === undefined
    ? { kind: 'table', ...(await readTable(file, wanted, signal)) }
    : { kind: 'list', ...(await readList(file, parseColumns(columns), signal)) };
}

function checkSize(counts: bigint[]): void {
  const total = counts.reduce((product, count) => product * count, 1n);
  const factors = counts.length > 1 ? ` (${counts.join(' × ')})` : '';
  if (total > MAX_ROWS) badUsage(`The sweep has ${total} rows${factors}, and the limit is ${MAX_ROWS}. Split it.`);
}

/** `file` and the names of a grid label every row, so nothing else may have them. */
function checkNames(sources: Source[]): void {
  for (const own of sources.filter((source) => !isTable(source))) {
    const [name = ''] = own.columns;
    const clashes = (other: Source): boolean =>
      isTable(other) ? other.columns.some((column) => sameName(column, name)) : other.columns[0] === name;
    const other = sources.find((source) => source !== own && clashes(source));
    if (other) badUsage(`Both ${other.source} and ${own.source} define {${name}}. Rename one of them.`);
  }
}
