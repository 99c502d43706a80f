// Splits CSV or TSV into rows, a piece at a time so that it can be aborted.
import { type Options, Parser } from 'csv-parse';
import { nextTurn, throwIfAborted } from '../../support/time.js';
import type { Row } from './table.js';

const PIECE_BYTES = 2 ** 14;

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
