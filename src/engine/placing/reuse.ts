// Sees to it that the places of reused units hold their results, whatever has happened there since.
import type { UnitRecord } from '../../catalog/unit-record.js';
import { DcapiError } from '../../errors.js';
import type { Attempt } from '../../model/history.js';
import { WRITTEN } from '../../model/names.js';
import { placeOf } from '../../model/placement.js';
import { isOk } from '../../model/verdict.js';
import { groupBy } from '../../support/collections.js';
import { lstat, readText } from '../../support/files.js';
import type { Queries } from '../queries.js';
import { type Copy, copiesOf, copyAll } from './place.js';

interface Ended {
  unit: UnitRecord;
  attempt: Attempt;
}

function endedOf(units: Iterable<UnitRecord>): Ended[] {
  return [...units].flatMap((unit) => {
    const attempt = !unit.damage && !unit.isDestroyed && unit.history.attempts.at(-1);
    return attempt && attempt.verdict?.state === 'finished' ? [{ unit, attempt }] : [];
  });
}

/** Where several units name one file, the last to end has it. */
export function placeAgain(units: UnitRecord[]): void {
  const ended = endedOf(units).filter(({ unit }) => unit.history.placesFiles && !unit.history.superseded);
  const copies = new Map<string, Copy>();
  for (const { unit, attempt } of ended.sort((a, b) => (a.attempt.endedAt ?? 0) - (b.attempt.endedAt ?? 0))) {
    const written = attempt.verdict?.state === 'finished' ? attempt.verdict.outputs : [];
    for (const copy of copiesOf(unit, attempt, written, isOk(attempt.verdict)))
      copies.set(lstat(copy.source)?.isDirectory() ? copy.source : copy.target, copy);
  }
  const fault = copyAll(copies.values());
  if (fault) throw new DcapiError('STORAGE', `A result is reused, but ${fault}. Fix that and run the command again.`);
}

/**
 * The units that succeeded in a shared directory, from before `since`, and whose files there have been deleted, or
 * rewritten by later work. There is no copy of those files, so only running them again brings them back.
 */
export async function withLostFiles(units: UnitRecord[], since: number, queries: Queries): Promise<Set<UnitRecord>> {
  const inDirectory = ({ unit }: Ended): boolean => unit.spec.placement?.directory !== undefined;
  const reused = endedOf(units).filter(
    (each) => inDirectory(each) && isOk(each.attempt.verdict) && each.attempt.startedAt < since,
  );
  if (reused.length === 0) return new Set();

  const asked = new Set(units);
  const all = await queries.select({ state: 'finished' }, ({ unit }) => unit);
  const others = endedOf(all).filter((each) => !asked.has(each.unit) && inDirectory(each));
  const rewrites = groupBy(
    others.flatMap(({ unit, attempt }) => writtenBy(unit).map((file) => ({ file, at: attempt.startedAt }))),
    ({ file }) => file,
  );
  const streams = new Set(endedOf([...units, ...all]).flatMap(({ unit }) => streamsOf(unit)));
  const isLost = (file: string, { endedAt = 0 }: Attempt): boolean =>
    !streams.has(file) && (!lstat(file) || (rewrites.get(file)?.some(({ at }) => at > endedAt) ?? false));
  return new Set(
    reused.flatMap(({ unit, attempt }) => (writtenBy(unit).some((file) => isLost(file, attempt)) ? unit : [])),
  );
}

function writtenBy({ paths }: UnitRecord): string[] {
  return readText(paths.file(WRITTEN))?.split('\n').filter(Boolean) ?? [];
}

function streamsOf({ spec: { placement }, dir }: UnitRecord): string[] {
  return [placement?.stdout, placement?.stderr].flatMap((file) => (file ? placeOf(file, dir) : []));
}
