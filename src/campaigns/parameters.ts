import type { Status } from '../index.js';
import { jsonRecords } from './json-records.js';
import { rowOf } from './unit-text.js';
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
