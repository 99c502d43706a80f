// What tells one unit from the others in a table.
import type { Status } from '../../index.js';
import { chosenKey, labelOf, rowOf } from '../output/text.js';
import { jsonRecords } from './json-records.js';
import { type Fields, typed } from './value.js';

/** The values of a sweep's row, or else the fields of a `meta` object. */
export function parametersOf(status: Status): Fields {
  const { meta } = status;
  if (typeof meta !== 'object' || meta === null || Array.isArray(meta)) return new Map();
  if (!('sweepRow' in meta)) return jsonRecords(JSON.stringify(meta), 'meta')?.[0] ?? new Map();
  const parameters: Fields = new Map();
  for (const [column, value] of rowOf(status)) parameters.set(column, typed(value));
  return parameters;
}

/** For a unit that has no parameters: a column's name and its value. */
export function descriptionOf(status: Status): [string, string] {
  return [chosenKey(status) === undefined ? 'command' : 'key', labelOf(status)];
}
