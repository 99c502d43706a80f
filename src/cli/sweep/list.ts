// Reads a table that has no header, so that every line with a value is a row.
import { badUsage } from '../exit.js';
import { plural } from '../output/text.js';
import { forEachAbortable } from './abortable-loop.js';
import { csvRows, SEPARATORS, tableRows } from './csv.js';
import { firstRepeat } from './grid.js';
import { isName, sameName } from './names.js';
import { checkRows } from './odd-rows.js';
import type { Row, Table } from './table.js';

/** Stands for runs of blanks, which HTCondor's `queue a,b from list` accepts too. */
const BLANKS = ' ';

export function parseColumns(text: string): string[] {
  const names = text.split(',').map((name) => name.trim());
  if (!names.every(isName))
    badUsage(`--columns ${text}: expected names such as a,b. A name starts with a letter or _.`);
  const twice = firstRepeat(names);
  return twice === undefined ? names : badUsage(`--columns has the name "${twice}" twice.`);
}

export async function fromList(whole: string, source: string, columns: string[], signal?: AbortSignal): Promise<Table> {
  // Excel's hint at the separator is no row. Its line break stays, so that lines keep their numbers.
  const body = whole.replace(/^sep=.(?=[\r\n])/, '');
  // Nobody sees blanks at the end of a line. With several columns, a tab there stands before an empty value.
  const text = body.replace(columns.length > 1 ? /(?<! ) +$/gm : /(?<![ \t])[ \t]+$/gm, '');
  // With one column there is no separator, and a comma is part of the value. The text has no NUL.
  const { separator, spaced } =
    columns.length > 1 ? await findSeparator(text, source, columns.length, signal) : { separator: '\0', spaced: false };
  const read = await tableRows(text, source, { delimiter: separator, ltrim: spaced }, signal);
  const table = { source, columns, rows: separator === BLANKS ? read.map(withoutGaps) : read };
  if (read.length === 0) badUsage(`${source} has no rows.`);
  await checkLines(table, signal);
  await checkRows(table, separator, signal);
  return table;
}

function withoutGaps({ line, cells }: Row): Row {
  return { line, cells: cells.filter(Boolean) };
}

/** The separator under which most of the first rows have a value for each column. */
async function findSeparator(
  text: string,
  source: string,
  count: number,
  signal?: AbortSignal,
): Promise<{ separator: string; spaced: boolean }> {
  const start = text.slice(0, 2 ** 20);
  const readings = await Promise.all(
    SEPARATORS.map(async (separator) => {
      const rows = await csvRows(start, { delimiter: separator, to: 200, skip_records_with_error: true }, signal);
      const fitting = rows.filter(({ cells }) => cells.length >= count && !cells.slice(count).join('').trim());
      const spaced = rows.every(({ cells }) => cells.slice(1).every((cell) => !cell || cell.startsWith(' ')));
      return { separator, spaced, fits: fitting.length, splits: rows.every(({ cells }) => cells.length > 1) };
    }),
  );
  const [best, next] = readings.sort((a, b) => b.fits - a.fits);
  // A list of too many or too few columns must be refused, not split at its blanks.
  if (!best?.fits) return readings.find(({ splits }) => splits) ?? { separator: BLANKS, spaced: false };
  if (best.fits === next?.fits && best.separator !== '\t') {
    badUsage(
      `${source} has ${count} columns whether "${best.separator}" or "${next.separator}" separates them. Give it a header, and leave out --columns.`,
    );
  }
  return best;
}

/** Refuses what may be a header, a title or a comment. With no header to go by, skipping it could lose a row. */
async function checkLines({ source, columns, rows }: Table, signal?: AbortSignal): Promise<void> {
  const isComment = ({ cells }: Row): boolean => /^#(\s|$)/.test(cells[0] ?? '');
  const hasValues = !rows.every(isComment);
  await forEachAbortable(rows, signal, (row) => {
    const refuse = (why: string): never => badUsage(`${source}:${row.line}: this row ${why}.`);
    if (row === rows[0] && columns.every((name, index) => sameName(name, row.cells[index] ?? '')))
      refuse('seems to be a header. Leave out --columns, or choose other names if the row should run');
    if (hasValues && isComment(row))
      refuse('seems to be a comment. Delete it, or give the list a header if it should run');
    if (row.cells.length < columns.length)
      refuse(`has ${plural(row.cells.length, 'value')}, and --columns names ${columns.length}`);
  });
}
