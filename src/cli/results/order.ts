// The units of a table, in the order of their sweep.
import { type Filter, type Master, matches, type Status } from '../../index.js';
import { groupBy } from '../../support/collections.js';

/** A row that was run again after an edit has a newer unit than its neighbours, but keeps the place of its first one. */
export async function inSweepOrder(master: Master, filter: Filter): Promise<Status[]> {
  const { tag } = filter;
  if ((await master.counts({ tag, superseded: true })).total === 0) return master.statuses(filter);
  const versions = groupBy(await master.statuses({ tag }), rowIdentity);
  return [...versions.values()].flat().filter((status) => matches(filter, status));
}

function rowIdentity({ id, tag, command, meta, key }: Status): string {
  // An automatic key ends in a number that tells equal rows apart. No other unit is ever superseded.
  const number = /^[0-9a-f]{32}-(\d+)$/.exec(key ?? '')?.[1];
  return number === undefined ? id : JSON.stringify([tag, command, meta, number]);
}
