// What tells one unit from the others in a table.

import { parametersOf } from '../../campaigns/parameters.js';
import { type Fields, textOf } from '../../campaigns/value.js';
import type { Status } from '../../index.js';
import { chosenKey, labelOf } from '../output/text.js';
import { FILE_COLUMNS, fileCells } from '../sweep/file-columns.js';

/** What a `--read` name may hold: the parameters, and the parts of an `--each-file` path as the job saw it. */
export function placeholdersOf(status: Status, parameters: Fields = parametersOf(status)): Fields {
  if (!parameters.has('file')) return parameters;
  const { fileInJob } = status.meta as { fileInJob?: unknown };
  const cells = fileCells(typeof fileInJob === 'string' ? fileInJob : textOf(parameters.get('file')));
  const parts = FILE_COLUMNS.map((column, index): [string, string] => [column, cells[index] ?? '']);
  return new Map([...parts, ...[...parameters].filter(([column]) => column !== 'file')]);
}

/** For a unit that has no parameters: a column's name and its value. */
export function descriptionOf(status: Status): [string, string] {
  return [chosenKey(status) === undefined ? 'command' : 'key', labelOf(status)];
}
