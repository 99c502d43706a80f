// A table of results for a terminal.

import { Numeral, textOf } from '../../campaigns/value.js';
import type { Output } from '../output/output.js';
import { fit, widthOf } from '../output/table.js';
import { safeLine } from '../output/text.js';
import type { Column } from './columns.js';
import type { Row } from './rows.js';

const WIDEST_TEXT = 40;

/** Numbers, names and notes are never cut: a number without its exponent would be another number. */
export function alignedLines(out: Output, columns: Column[], rows: Row[]): string {
  const cells = columns.map((column) => cellsOf(out, column, rows)).filter((texts) => texts.length > 0);
  return Array.from({ length: rows.length + 1 }, (_, line) =>
    cells
      .map((texts) => texts[line])
      .join('  ')
      .trimEnd(),
  ).join('\n');
}

/** The padded name and values. One of dcapi's own columns is left out if it is empty. */
function cellsOf(out: Output, { name, own, valueIn }: Column, rows: Row[]): string[] {
  const values = rows.map((row) => valueIn(row) ?? null);
  if (own && values.every((value) => value === null)) return [];
  const texts = [name, ...values].map((value) => safeLine(textOf(value)));
  if (own === 'note') return texts;
  const width = values.reduce<number>(
    (most, value, index) =>
      Math.max(most, Math.min(widthOf(texts[index + 1] ?? ''), value instanceof Numeral ? Infinity : WIDEST_TEXT)),
    widthOf(texts[0] ?? ''),
  );
  if (values.every((value) => value === null || value instanceof Numeral))
    return texts.map((text) => ' '.repeat(width - widthOf(text)) + text);
  return texts.map((text) => (own === 'state' ? out.colour(text, fit(text, width)) : fit(text, width)));
}
