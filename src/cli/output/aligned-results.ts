// A table of results for a terminal.

import type { Table } from '../../index.js';
import type { Column } from '../../results/columns.js';
import { isNumber, textOf } from '../../results/value.js';
import type { Output } from './output.js';
import { fit, widthOf } from './table.js';
import { safeLine } from './text.js';

const WIDEST_TEXT = 40;

/** Numbers, names and notes are never cut: a number without its exponent would be another number. */
export function alignedLines(out: Output, { columns, length }: Table): string {
  const cells = columns.map((column) => cellsOf(out, column, length)).filter((texts) => texts.length > 0);
  return Array.from({ length: length + 1 }, (_, line) =>
    cells
      .map((texts) => texts[line])
      .join('  ')
      .trimEnd(),
  ).join('\n');
}

/** The padded name and values. One of dcapi's own columns is left out if it is empty. */
function cellsOf(out: Output, { name, own, values: given }: Column, length: number): string[] {
  const values = Array.from({ length }, (_, row) => given[row] ?? null);
  if (own && values.every((value) => value === null)) return [];
  const texts = [name, ...values].map((value) => safeLine(textOf(value)));
  if (own === 'note') return texts;
  const width = values.reduce<number>(
    (most, value, index) =>
      Math.max(most, Math.min(widthOf(texts[index + 1] ?? ''), isNumber(value) ? Infinity : WIDEST_TEXT)),
    widthOf(texts[0] ?? ''),
  );
  if (values.every((value) => value === null || isNumber(value)))
    return texts.map((text) => ' '.repeat(width - widthOf(text)) + text);
  return texts.map((text) => (own === 'state' ? out.colour(text, fit(text, width)) : fit(text, width)));
}
