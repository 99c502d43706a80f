// Reads the records of a CSV or TSV text.
import { parse } from 'csv-parse/sync';
import { type Fields, freeName, isNumber, typed, type Value } from './value.js';

// A comma comes last among equals, because it may be a decimal mark in a file with semicolons.
const SEPARATORS = ['\t', ';', ',', '|'];

const LINE = /.*(?:\r\n|[\r\n]|$)/y;
const LONGEST_PREAMBLE = 200;

/** Without the blank lines, comments and titles above its header. */
export function fromHeader(text: string): string {
  const lines: { at: number; text: string }[] = [];
  LINE.lastIndex = 0;
  for (let plain = 0; plain < 3 && lines.length < LONGEST_PREAMBLE; ) {
    const line = LINE.exec(text);
    if (!line?.[0]) break;
    if (/^[\s,;|]*$|^sep=.\s*$/.test(line[0])) continue;
    lines.push({ at: line.index, text: line[0].replace(/[\r\n]+$/, '') });
    if (line[0][0] !== '#') plain += 1;
  }
  const header = lines.find((line, index) => !isAboveHeader(line.text, lines[index + 1]?.text, lines[index + 2]?.text));
  // numpy writes its header as a comment.
  return header ? text.slice(header.at).replace(/^# (?=\w)/, '') : text;
}

function isAboveHeader(line: string, next: string | undefined, third = ''): boolean {
  if (next === undefined) return false;
  const separator = separatorOf(next) ?? '\0';
  const [cells, below] = [line.split(separator), next.split(separator)];
  const hasData = third.split(separator).some(isNumeric);
  if (/^#\s+\w|^##/.test(line)) {
    if (next[0] === '#' || cells.length !== below.length) return true;
    // A comment that fits the columns is the header, unless the next line looks more like one.
    return !below.some(isNumeric) && (hasData || cells.length === 1);
  }
  const isAlone = !isNumeric(cells[0] ?? '') && cells.slice(1).every((cell) => !cell.trim());
  const hasNames = below.length > 1 && below.every((cell) => cell.trim() && !isNumeric(cell));
  // A line with no separator may also head a single column, whose values hold commas.
  return isAlone && hasNames && (cells.length > 1 || hasData);
}

function isNumeric(cell: string): boolean {
  return isNumber(typed(cell.trim()));
}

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
  const hasHeader = !first.every(isNumeric);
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
