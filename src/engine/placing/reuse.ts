// Sees to it that the places of reused units hold their results, whatever has happened there since.
import path from 'node:path';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { DcapiError, messageOf } from '../../errors.js';
import type { Attempt } from '../../model/history.js';
import { isOk } from '../../model/verdict.js';
import { hasSameBytes, isCopyOf, keepEdited } from '../../storage/copy-out.js';
import { groupBy } from '../../support/collections.js';
import { listDir, stat } from '../../support/files.js';
import type { Lifetime } from '../lifetime.js';
import type { Queries } from '../queries.js';
import { type Copy, copiesOf, copyAll } from './place.js';

const FILES_NAMED = 5;

export interface Ended {
  unit: UnitRecord;
  attempt: Attempt;
}

export interface ReuseContext {
  queries: Queries;
  lifetime: Lifetime;
}

export function endedOf(units: Iterable<UnitRecord>): Ended[] {
  return [...units].flatMap((unit) => {
    const attempt = !unit.damage && !unit.isDestroyed && unit.history.attempts.at(-1);
    return attempt && attempt.verdict?.state === 'finished' ? [{ unit, attempt }] : [];
  });
}

/** The first few, as seen from the current directory. */
export function listFiles(files: string[]): string {
  const names = files.slice(0, FILES_NAMED).map((file) => path.relative('.', file));
  return names.join(', ') + (files.length > FILES_NAMED ? ` and ${files.length - FILES_NAMED} more` : '');
}

/** Where several units name one file, the last to end has it. */
export async function placeAgain(units: UnitRecord[], { queries, lifetime }: ReuseContext): Promise<void> {
  const ended = endedOf(units).filter(({ unit }) => unit.history.placesFiles && !unit.history.superseded);
  ended.sort((a, b) => (a.attempt.endedAt ?? 0) - (b.attempt.endedAt ?? 0));
  const copies = ended.flatMap(({ unit, attempt }) => placedBy(unit, attempt));
  const latest = new Map(copies.flatMap(filesIn).map((copy) => [copy.target, copy]));
  const stale = [...latest.values()].filter(({ source, target }) => !isCopyOf(stat(target), stat(source)));
  const differing = stale.filter(({ source, target }) => stat(target)?.isFile() && !hasSameBytes(source, target));
  const restored = [...stale.filter(({ target }) => !stat(target)), ...differing].map(({ target }) => target);

  const edited = await editedAmong(differing, queries);
  const kept = edited.map((file) => {
    try {
      return keepEdited(file);
    } catch (error) {
      throw cannotRestore(`your version of ${file} could not be kept: ${messageOf(error)}`);
    }
  });
  if (kept.length > 0)
    lifetime.log('warning', `Found changes to ${listFiles(edited)}, and kept them as ${listFiles(kept)}.`);
  const fault = copyAll([...copies.flatMap(emptyFoldersIn), ...stale]);
  if (fault) throw cannotRestore(fault);
  if (restored.length > 0) lifetime.log('warning', `Restored ${listFiles(restored)} from the reused results.`);
}

function cannotRestore(fault: string): DcapiError {
  return new DcapiError('STORAGE', `A result is reused, but ${fault}. Fix that and run the command again.`);
}

/** The targets that hold something of which no unit has a copy. */
async function editedAmong(copies: Copy[], queries: Queries): Promise<string[]> {
  if (copies.length === 0) return [];
  const all = endedOf(await queries.select({ state: 'finished' }, ({ unit }) => unit));
  const placed = all.flatMap(({ unit, attempt }) => (unit.history.placesFiles ? placedBy(unit, attempt) : []));
  const byTarget = groupBy(placed.flatMap(filesIn), ({ target }) => target);
  return copies
    .map(({ target }) => target)
    .filter((target) => !byTarget.get(target)?.some(({ source }) => isCopyOf(stat(target), stat(source))));
}

function placedBy(unit: UnitRecord, attempt: Attempt): Copy[] {
  const written = attempt.verdict?.state === 'finished' ? attempt.verdict.outputs : [];
  return copiesOf(unit, attempt, written, isOk(attempt.verdict));
}

function entriesIn({ source, target }: Copy): Copy[] {
  return listDir(source).map((name) => ({ source: `${source}/${name}`, target: `${target}/${name}` }));
}

function filesIn(copy: Copy): Copy[] {
  const stats = stat(copy.source);
  if (stats?.isDirectory()) return entriesIn(copy).flatMap(filesIn);
  return stats ? [copy] : [];
}

function emptyFoldersIn(copy: Copy): Copy[] {
  if (!stat(copy.source)?.isDirectory()) return [];
  const entries = entriesIn(copy);
  return entries.length === 0 ? [copy] : entries.flatMap(emptyFoldersIn);
}
