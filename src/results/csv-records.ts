// Reads the records of a CSV or TSV text.
import { parse } from 'csv-parse/sync';
import { type Fields, freeName, Numeral, typed, type Value } from './value.js';

// A comma comes last among equals, because it may be a decimal mark in a file with semicolons.
const SEPARATORS = ['\t', ';', ',', '|'];

/** The separator that splits the first line furthest, if any does. */
export function separatorOf(text: string): string | undefined {
  const header = /^.*/.exec(text.replace(/"[^"]*"/g, ''))?.[0] ?? '';
  const counts = SEPARATORS.map((separator) => header.split(separator).length);
  const most = Math.max(...counts);
  if (most === 1) return undefined;
  return header.includes('\t') ? '\t' : SEPARATORS[counts.indexOf(most)];
}

/** Throws if a record does not fit the header, since its values would land under the wrong names. */
export function csvRecords(text: string, separator: string): Fields[] {
  const rows = split(text, separator).filter((cells) => cells.some((cell) => cell.trim()));
  const [first = []] = rows;
  const hasHeader = !first.every((cell) => typed(cell.trim()) instanceof Numeral);
  const names = new Set<string>();
  for (const cell of first) names.add(freeName((hasHeader && cell.trim()) || `column${names.size + 1}`, names));
  return rows.slice(Number(hasHeader)).map((cells, index) => {
    if (cells.length < names.size || cells.slice(names.size).some((cell) => cell.trim()))
      throw new Error(`expected ${names.size} values in record ${index + 1}, but it has ${cells.length}`);
    return new Map([...names].map((name, column) => [name, cellOf(cells[column] ?? '')]));
  });
}

function split(text: string, delimiter: string): string[][] {
  // Setting up the parser takes longer than reading a small file does.
  if (!text.includes('"')) return text.split(/\r\n|[\r\n]/).map((line) => line.split(delimiter));
  return parse(text, {
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    ltrim: delimiter !== '\t',
  });
}

function cellOf(cell: string): Value {
  return cell.trim() === '' ? null : typed(cell.trim());
}
