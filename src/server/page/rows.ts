// What the page keeps of each unit: a small part of its status.
import { causeOf, groupOfCause } from '../../campaigns/causes.js';
import { hasFailed, type Status } from '../../index.js';
import { parametersOf } from '../../results/parameters.js';
import { chosenKey, commandOf, lastStderrLine, noteOf, stateWord } from '../../results/unit-text.js';
import { textOf } from '../../results/value.js';
import type { Row, StateWord } from './schemas.js';

// A unit's `meta` and its arguments may each hold a megabyte.
const LONGEST_TEXT = 200;
export const MOST_PARAMETERS = 20;

export interface IndexedRow extends Row {
  owner: string | null;
  superseded: boolean;
  /** Its place in the order of creation. */
  place: number;
  createdAt: string | null;
  /** Null unless it has failed or is held. */
  causeGroup: string | null;
}

export function indexedRowOf(status: Status): IndexedRow {
  const { id, name, tag, owner, superseded, createdAt, result } = status;
  // As a parameter, the owner has a column, and can be searched for and sorted by.
  const parameters = [...(owner === null ? [] : [['owner', owner] as const]), ...parametersOf(status)].slice(
    0,
    MOST_PARAMETERS,
  );
  const [batch = 0, slot = 0] = status.cursor.split(':').map(Number);
  return {
    id,
    name,
    tag,
    state: stateWord(status) as StateWord,
    label: cut(chosenKey(status) ?? (parameters.length > Number(owner !== null) ? '' : commandOf(status))),
    parameters: parameters.map(([column, value]) => [cut(column), cut(textOf(value))]),
    wallSeconds: result?.usage.wallSeconds ?? null,
    peakMemoryMb: result?.usage.peakMemoryMb || null,
    updatedAt: status.updatedAt ?? createdAt,
    note: cut([noteOf(status), lastStderrLine(status)].filter(Boolean).join(': ')),
    owner,
    superseded,
    place: batch * 2 ** 20 + slot,
    createdAt,
    causeGroup: hasFailed(status) || status.hold ? groupOfCause(causeOf(status)) : null,
  };
}

export function publicRowOf({ owner, superseded, place, createdAt, causeGroup, ...row }: IndexedRow): Row {
  return row;
}

function cut(text: string): string {
  return text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT - 1)}…` : text;
}
