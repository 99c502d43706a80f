// A table of results as CSV and as JSON Lines.
import { stringify } from 'csv-stringify/sync';
import { Numeral, textOf, type Value } from '../../campaigns/value.js';
import type { Column } from './columns.js';
import type { Row } from './rows.js';

const FORMULA = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;
// In many countries a spreadsheet splits at semicolons, and would find a formula after one.
const NEEDS_QUOTES = /[",;\t\r\n]/;
const SIGNED_NUMBER = /^[+-](?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?%?|inf|infinity|nan)$/i;

export function csvHeader(columns: Column[]): string {
  return csvText([columns.map(({ name }) => inert(name))]);
}

export function csvLines(columns: Column[], rows: Row[]): string {
  return csvText(rows.map((row) => columns.map((column) => inert(column.valueIn(row)))));
}

export function jsonLines(columns: Column[], rows: Row[]): string {
  const keys = columns.map(({ name }) => `${JSON.stringify(name)}:`);
  return rows
    .map((row) => `{${columns.map((column, index) => keys[index] + jsonOf(column.valueIn(row))).join(',')}}`)
    .join('\n');
}

function csvText(rows: string[][]): string {
  // Most rows need no quotes, and joining those is several times as fast.
  const lineOf = (cells: string[]): string =>
    NEEDS_QUOTES.test(cells.join('')) ? stringify([cells], { eof: false, quoted_match: NEEDS_QUOTES }) : cells.join();
  return rows.map(lineOf).join('\n');
}

/** A spreadsheet takes a cell that starts with an apostrophe for text. */
function inert(value: Value | undefined): string {
  if (typeof value !== 'string') return textOf(value);
  return FORMULA.test(value) && !SIGNED_NUMBER.test(value) ? `'${value}` : value;
}

function jsonOf(value: Value | undefined): string {
  if (!(value instanceof Numeral)) return JSON.stringify(value ?? null);
  // JSON has no NaN or Infinity, and needs a digit on each side of a point.
  if (/[NI]/.test(value.text)) return `"${value.text}"`;
  return value.text.replace(/(?<!\d)\./, '0.').replace(/\.(?!\d)/, '.0');
}
