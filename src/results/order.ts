// The units of a table, in the order of their sweep.
import type { Status } from '../model/status.js';
import { groupBy } from '../support/collections.js';

/** A row that was run again after an edit has a newer unit than its neighbours, but keeps the place of its first one. */
export function inSweepOrder(allVersions: Status[]): Status[] {
  return [...groupBy(allVersions, rowIdentity).values()].flat();
}

function rowIdentity({ id, tag, command, meta, key }: Status): string {
  // An automatic key ends in a number that tells equal rows apart. No other unit is ever superseded.
  const number = /^[0-9a-f]{32}-(\d+)$/.exec(key ?? '')?.[1];
  return number === undefined ? id : JSON.stringify([tag, command, meta, number]);
}
