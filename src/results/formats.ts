// A table of results as CSV and as JSON Lines.
import { stringify } from 'csv-stringify/sync';
import type { Column } from './columns.js';
import { Numeral, textOf, type Value } from './value.js';

const FORMULA = /^[\t\r]|^\s*[=+\-@＝＋－＠]/;
// In many countries a spreadsheet splits at semicolons, and would find a formula after one.
const NEEDS_QUOTES = /[",;\t\r\n]/;
const SIGNED_NUMBER = /^[+-](?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?%?|inf|infinity|nan)$/i;

export function csvHeader(columns: readonly Column[]): string {
  return columns.map(({ name }) => csvCell(name)).join();
}

export function csvLine(columns: readonly Column[], row: number): string {
  return columns.map(({ values }) => csvCell(values[row])).join();
}

/** `keys` are the columns' names in JSON, each with its colon. */
export function jsonLine(columns: readonly Column[], keys: string[], row: number): string {
  return `{${columns.map(({ values }, index) => keys[index] + jsonOf(values[row])).join()}}`;
}

function csvCell(value: Value | undefined): string {
  if (typeof value !== 'string') return textOf(value);
  const text = inert(value);
  return NEEDS_QUOTES.test(text) ? stringify([[text]], { eof: false, quoted: true }) : text;
}

/** A spreadsheet takes a cell that starts with an apostrophe for text. */
function inert(value: string): string {
  return FORMULA.test(value) && !SIGNED_NUMBER.test(value) ? `'${value}` : value;
}

function jsonOf(value: Value | undefined): string {
  if (!(value instanceof Numeral)) return JSON.stringify(value ?? null);
  // JSON has no NaN or Infinity, and needs a digit on each side of a point.
  if (/[NI]/.test(value.text)) return `"${value.text}"`;
  return value.text.replace(/(?<!\d)\./, '0.').replace(/\.(?!\d)/, '.0');
}
