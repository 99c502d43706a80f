// What tells one unit from the others in a table.
import type { Status } from '../model/status.js';
import { FILE_COLUMNS, fileCells } from './file-columns.js';
import { jsonRecords } from './json-records.js';
import { sweepRowOf } from './unit-text.js';
import { type Fields, textOf, typed } from './value.js';

/** The values of a sweep's row, or else the fields of a `meta` object. */
export function parametersOf(status: Status): Fields {
  const { meta } = status;
  if (typeof meta !== 'object' || meta === null || Array.isArray(meta)) return new Map();
  if (!('sweepRow' in meta)) return jsonRecords(JSON.stringify(meta), 'meta')?.[0] ?? new Map();
  const parameters: Fields = new Map();
  const row = sweepRowOf(status);
  for (const column in row) parameters.set(column, typed(String(row[column])));
  return parameters;
}

/** What the name of a file to read may hold: the parameters, and the parts of an `--each-file` path as the job saw it. */
export function placeholdersOf(status: Status, parameters: Fields = parametersOf(status)): Fields {
  if (!parameters.has('file')) return parameters;
  const { fileInJob } = status.meta as { fileInJob?: unknown };
  const cells = fileCells(typeof fileInJob === 'string' ? fileInJob : textOf(parameters.get('file')));
  const parts = FILE_COLUMNS.map((column, index): [string, string] => [column, cells[index] ?? '']);
  return new Map([...parts, ...[...parameters].filter(([column]) => column !== 'file')]);
}
