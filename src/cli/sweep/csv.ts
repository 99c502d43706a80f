// Splits CSV or TSV into rows, a piece at a time so that it can be aborted.
import { type Options, Parser } from 'csv-parse';
import { messageOf } from '../../errors.js';
import { nextTurn, throwIfAborted } from '../../support/time.js';
import { badUsage } from '../exit.js';
import type { Row } from './table.js';

export const SEPARATORS = ['\t', ',', ';', '|'];
const PIECE_BYTES = 2 ** 14;

/** As `csvRows`, with an error that names the table. */
export async function tableRows(text: string, source: string, options: Options, signal?: AbortSignal): Promise<Row[]> {
  try {
    return await csvRows(text, options, signal);
  } catch (error) {
    throwIfAborted(signal);
    return badUsage(`${source} cannot be read as a table: ${messageOf(error)}`);
  }
}

/** Blank rows are left out. */
export async function csvRows(text: string, options: Options, signal?: AbortSignal): Promise<Row[]> {
  const rows: Row[] = [];
  const parser = new Parser({
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    relax_quotes: true,
    ...options,
    on_record: (cells: string[], { lines }) =>
      void (cells.some((cell) => cell.trim()) && rows.push({ line: lines, cells })),
  });
  const ended = new Promise<Error | undefined>((resolve) => parser.on('error', resolve).on('end', resolve).resume());
  const bytes = Buffer.from(text);
  // The parser stops being writable at an error, and at the row limit in `options`.
  for (let start = 0; start < bytes.length && parser.writable; start += PIECE_BYTES) {
    parser.write(bytes.subarray(start, start + PIECE_BYTES));
    await nextTurn();
    throwIfAborted(signal);
  }
  if (parser.writable) parser.end();
  const error = await ended;
  if (error) throw error;
  return rows;
}
