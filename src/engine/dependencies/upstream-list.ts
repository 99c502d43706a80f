// The units that a dependent unit waits for. The list is a snapshot, so all dependents of one sweep share it.
import * as v from 'valibot';
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { DcapiError } from '../../errors.js';
import { parseStored, type UnitFile } from '../../model/schema.js';
import { currentUmask, quoted, refuse } from '../../model/spec.js';
import { resultsDigest } from '../../model/upstream.js';
import { type SnapshotSource, sourceFromText } from '../../storage/snapshot-sources.js';
import { groupBy } from '../../support/collections.js';
import { readText } from '../../support/files.js';
import { didYouMean } from '../../support/near-miss.js';

/** The id and the nonce of each unit. */
const list = v.array(v.tuple([v.string(), v.string()]));

export interface Member {
  id: string;
  /** Undefined if it had been destroyed when the list was read. */
  unit: UnitRecord | undefined;
}

export interface UpstreamList {
  file: UnitFile;
  source: SnapshotSource;
}

/** The current units of the tags, tag by tag and in the order of their sweeps. */
export function makeList(catalog: Catalog, tags: string[], owner: string | undefined): UpstreamList {
  const units = tags.flatMap((tag) => currentUnits(catalog, tag, owner ?? null));
  const source = sourceFromText(JSON.stringify(units.map(({ id, spec }) => [id, spec.nonce])), currentUmask());
  const name = `the results of ${tags.toSorted().join(' and ')}`;
  return { file: { use: 'upstream', name, digest: resultsDigest(units), snapshot: source.id }, source };
}

/** The snapshot that lists a dependent's upstream units. */
export function listIdOf({ history }: UnitRecord): string {
  return history.files.find(({ use }) => use === 'upstream')?.snapshot ?? '';
}

export function readList(catalog: Catalog, listId: string): Member[] {
  const file = catalog.instance.paths.snapshot(listId);
  const text = readText(file);
  if (text === undefined) throw new DcapiError('DAMAGED', `${file}, the list of the units to wait for, is missing.`);
  return parseStored(list, text, file).map(([id, nonce]) => {
    const unit = catalog.find(id);
    return { id, unit: unit && !unit.isDestroyed && (unit.damage || unit.spec.nonce === nonce) ? unit : undefined };
  });
}

function currentUnits(catalog: Catalog, tag: string, owner: string | null): UnitRecord[] {
  const all = [...catalog.batchesFor({ tag, owner })]
    .flatMap(({ number, groups }) => (groups.length > 0 ? catalog.batch(number).present() : []))
    .filter((unit) => unit.tag === tag && (unit.owner ?? null) === owner && !unit.lostItsDirectory);
  const damaged = all.find(({ damage }) => damage);
  if (damaged) refuse(`Cannot wait for the tag ${quoted(tag)}, because ${damaged.name} is damaged. Destroy that unit.`);
  const current = [...groupBy(all, rowIdentity).values()].flat().filter(({ history }) => !history.superseded);
  if (current.length > 0) return current;
  const known = new Set(
    [...catalog.batchesFor({ owner })].flatMap(({ groups }) => groups.flatMap((group) => group.tag ?? [])),
  );
  known.delete(tag);
  const advice = didYouMean(tag, [...known]) || ' Submit those units first.';
  return refuse(`No unit has the tag ${quoted(tag)}, so there is nothing to wait for.${advice}`);
}

// A row that was run again has a newer unit than its neighbours, but keeps the place of its first one.
function rowIdentity({ id, row, spec }: UnitRecord): string {
  const number = /^[0-9a-f]{32}-(\d+)$/.exec(spec.key ?? '')?.[1];
  return number === undefined ? id : `${row} ${number}`;
}
