// Rows of a spreadsheet that are probably not meant to run. Running one would be wrong, and so would dropping it on a guess.
import { badUsage } from '../exit.js';
import { plural } from '../output/text.js';
import { forEachAbortable } from './abortable-loop.js';
import type { Row, Table } from './table.js';

export async function checkRows(
  { source, columns, rows }: Table,
  separator: string,
  signal?: AbortSignal,
): Promise<void> {
  const refuse = ({ line }: Row, why: string): never => badUsage(`${source}:${line}: this row ${why}.`);
  await forEachAbortable(rows, signal, (row) => {
    const { cells } = row;
    if (cells.slice(columns.length).some((cell) => cell?.trim())) {
      refuse(
        row,
        `has ${cells.length} values, and the table has ${plural(columns.length, 'column')}. Quote a value that holds ${JSON.stringify(separator)}`,
      );
    }
    if (columns.length > 1 && columns.every((name, index) => cells[index]?.trim() === name))
      refuse(row, 'repeats the header. Delete it');
  });
  const [first, last] = [rows[0], rows.at(-1)];
  if (!first || !last || rows.length < 3) return;
  if (isUnits(first, rows.slice(1)))
    refuse(first, 'seems to give the units of the columns, or a title. Delete it, or move it down if it should run');
  if (isTotal(last, rows.slice(0, -1))) refuse(last, 'seems to be a total. Delete it, or move it up if it should run');
}

function numberIn({ cells }: Row, column: number): number {
  return Number(cells[column]?.trim() || Number.NaN);
}

function numericColumns(rows: Row[]): number[] {
  return [...(rows[0]?.cells.keys() ?? [])].filter((column) =>
    rows.every((row) => Number.isFinite(numberIn(row, column))),
  );
}

function hasLoneGap({ cells }: Row, others: Row[]): boolean {
  return cells.some((cell, column) => !cell?.trim() && others.every((row) => row.cells[column]?.trim()));
}

/** It has words where all other rows have numbers, and a gap or brackets. */
function isUnits(row: Row, others: Row[]): boolean {
  const numeric = numericColumns(others);
  const words =
    numeric.every((column) => Number.isNaN(numberIn(row, column))) && numeric.some((column) => row.cells[column]);
  return words && (hasLoneGap(row, others) || row.cells.some((cell = '') => /^\s*[[(].*[\])]\s*$/.test(cell)));
}

function isTotal(row: Row, others: Row[]): boolean {
  if (!/^\s*((grand )?totals?|sum):?\s*$/i.test(row.cells.find(Boolean) ?? '')) return false;
  const addsUp = (column: number): boolean =>
    Math.abs(others.reduce((sum, each) => sum + numberIn(each, column), -numberIn(row, column))) < 1e-6;
  return hasLoneGap(row, others) || numericColumns(others).some(addsUp);
}
