// Finds a unit by what a person or a program calls it.
import { DcapiError } from '../errors.js';
import type { Filter } from '../model/filter.js';
import { ID_LENGTH, UNIT_ID } from '../model/names.js';
import { idOfKey } from '../model/work.js';
import { didYouMean } from '../support/near-miss.js';
import type { Catalog } from './catalog.js';
import type { UnitRecord } from './unit-record.js';

/** Job numbers and keys such as 12 would otherwise match some id by chance. */
const SHORTEST_NUMERIC_START = 8;

function present(unit: UnitRecord | undefined): UnitRecord | undefined {
  return unit && !unit.isDestroyed && !unit.lostItsDirectory ? unit : undefined;
}

export function findByKey(catalog: Catalog, key: string, owner?: string | null): UnitRecord | undefined {
  return present(catalog.find(idOfKey(catalog.instance.paths.instance, key, owner)));
}

/** The id, or the start of it, that a name stands for. */
export function idInName(catalog: Catalog, name: string): string {
  if (typeof name !== 'string')
    throw new DcapiError('BAD_ARGUMENT', `Expected the name of a unit, got ${typeof name}.`);
  const stem = catalog.instance.paths.unitName('');
  return (name.startsWith(stem) ? name.slice(stem.length) : name).split('_')[0]?.trim().toLowerCase() ?? '';
}

/** Takes a whole name, an id or a key. It says the same of another owner's unit as of one that does not exist. */
export function findOwned(catalog: Catalog, name: string, owner: string): UnitRecord {
  const id = idInName(catalog, name);
  const named = UNIT_ID.test(id) ? present(catalog.find(id)) : undefined;
  const unit = named?.owner === owner ? named : findByKey(catalog, name, owner);
  if (unit) return unit;
  throw new DcapiError('NOT_FOUND', `There is no unit ${JSON.stringify(name)}.`, { unit: name });
}

/** Takes a whole name, an id, a key, or the start of an id if only one unit has it. */
export function findByName(catalog: Catalog, name: string): UnitRecord {
  const start = idInName(catalog, name);
  const exact = (UNIT_ID.test(start) ? present(catalog.find(start)) : undefined) ?? findByKey(catalog, name);
  if (exact) return exact;

  const isNumber = /^\d+$/.test(name.trim()) && start.length < SHORTEST_NUMERIC_START;
  // A key such as "a_1" is no name, although it starts like one.
  const isStart = /^[0-9a-f-]+$/.test(start) && !isNumber && (!name.includes('_') || name.includes(`_${start}`));
  const found: UnitRecord[] = [];
  for (const unit of isStart ? catalog.withIdStarting(start) : []) {
    if (!present(unit) || found.push(unit) < 2) continue;
    const examples = found.map(({ id }) => id).join(' and ');
    const message = `${JSON.stringify(name)} is the start of several units' ids, such as ${examples}. Give more of it.`;
    throw new DcapiError('BAD_ARGUMENT', message);
  }
  if (found[0]) return found[0];
  const hint = isNumber
    ? ` A number is taken for the start of an id only if it has ${SHORTEST_NUMERIC_START} digits.`
    : nearMiss(catalog, start);
  const message = `There is no unit ${JSON.stringify(name)} in ${catalog.instance.paths.dir}.${hint}`;
  throw new DcapiError('NOT_FOUND', message, { unit: name });
}

function nearMiss(catalog: Catalog, start: string): string {
  if (start.length < 4) return '';
  const similar = [...catalog.withIdStarting(start.slice(0, catalog.size() > 20 ? 4 : 0))];
  const starts = similar.map(({ id }) => id.slice(0, Math.min(start.length, ID_LENGTH)));
  return didYouMean(
    start,
    starts.filter((each) => each !== start),
  );
}

/** The batch and slot of the last unit that a page has shown. */
export function placeOfCursor(catalog: Catalog, { cursor, owner }: Filter): [batch: number, slot: number] {
  if (cursor === undefined) return [1, -1];
  const [batch, slot] = (
    /^\d+:\d+$/.test(cursor) ? cursor : (owner ? findOwned(catalog, cursor, owner) : findByName(catalog, cursor)).cursor
  )
    .split(':')
    .map(Number);
  return [Math.max(1, batch ?? 1), slot ?? -1];
}
