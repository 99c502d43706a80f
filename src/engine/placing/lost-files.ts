// Finds the units whose files in a shared directory are no longer what their jobs left. There is no copy of those files,
// so only running the units again brings them back.
import fs from 'node:fs';
import path from 'node:path';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { WRITTEN } from '../../model/names.js';
import { placeOf } from '../../model/placement.js';
import { isOk } from '../../model/verdict.js';
import { commandLogs } from '../../storage/command-logs.js';
import { isKeptEdit } from '../../storage/copy-out.js';
import { groupBy } from '../../support/collections.js';
import { readText, stat } from '../../support/files.js';
import { endedOf, listFiles, type ReuseContext } from './reuse.js';

/** A file that changed while a unit's job ran, with its size and time when the job ended. */
interface Written {
  unit: UnitRecord;
  file: string;
  stamp: string;
}

/** Of the units that succeeded and are from before `since`. */
export async function withLostFiles(
  units: UnitRecord[],
  since: number,
  { queries, lifetime }: ReuseContext,
): Promise<Set<UnitRecord>> {
  const rows = units.filter(
    (unit) => !unit.damage && !unit.isDestroyed && unit.spec.placement?.directory !== undefined,
  );
  if (!rows[0]) return new Set();
  const logs = commandLogs(rows[0].batch.instance.paths);
  const reused = new Set(
    endedOf(rows).flatMap(({ unit, attempt }) => (isOk(attempt.verdict) && attempt.startedAt < since ? unit : [])),
  );
  if (reused.size === 0) return reused;

  const all = endedOf([...rows, ...(await queries.select({ state: 'finished' }, ({ unit }) => unit))]);
  const notWrittenByJobs = new Set(all.flatMap(({ unit }) => streamsAndSubmitFile(unit)));
  const busySince = rows.reduce((earliest, unit) => Math.min(earliest, writingSince(unit, since)), Infinity);
  const written = endedOf(rows).flatMap(({ unit }) => writtenBy(unit));
  const lost = new Set<UnitRecord>();
  const files = { deleted: [] as string[], changed: [] as string[] };
  for (const [file, records] of groupBy(written, (each) => each.file)) {
    if (notWrittenByJobs.has(file) || isKeptEdit(file) || logs.has(file)) continue;
    const exists = stat(file) !== undefined;
    const affected = (exists ? outdatedAmong(records, file, busySince) : records).filter(({ unit }) =>
      reused.has(unit),
    );
    if (affected.length === 0 || (exists && logs.has(fs.realpathSync(file)))) continue;
    files[exists ? 'changed' : 'deleted'].push(file);
    for (const { unit } of affected) lost.add(unit);
  }
  if (lost.size > 0) {
    const causes = Object.entries(files).flatMap(([what, names]) =>
      names.length > 0 ? `${listFiles(names)} ${names.length > 1 ? 'were' : 'was'} ${what}` : [],
    );
    const which = lost.size === 1 ? '1 row runs again' : `${lost.size} rows run again`;
    lifetime.log('warning', `${which}, because ${causes.join(' and ')} after the jobs had ended.`);
  }
  return lost;
}

/**
 * Rows may share a file, and each also sees the half-written files of those beside it. So a file may be as any row left
 * it, or be in the hands of one that still runs. But a file that is named after one row must be as that row left it.
 */
function outdatedAmong(records: Written[], file: string, busySince: number): Written[] {
  const { size, mtimeNs, mtimeMs } = fs.statSync(file, { bigint: true });
  const now = `${size},${String(mtimeNs).replace(/\d{9}$/, '.$&')}`;
  const matches = ({ stamp }: Written): boolean => now.startsWith(stamp);
  if (records.every(matches) || mtimeMs >= busySince) return [];
  if (!records.some(matches)) return records;
  const [best, next] = records.map((record) => ({ record, fit: fitOf(record) })).sort((a, b) => b.fit - a.fit);
  return best && best.fit > (next?.fit ?? 0) && !matches(best.record) ? [best.record] : [];
}

/** How many of the row's values are words of the file's name. A row whose arguments name the file beats all others. */
function fitOf({ unit: { spec, history, dir }, file }: Written): number {
  if (history.files.some(({ name }) => name === file)) return Number.MAX_SAFE_INTEGER;
  const name = wordsOf(path.relative(placeOf(spec.placement?.directory ?? '.', dir), file));
  const values = Object.values((spec.meta as { sweepRow?: object } | undefined)?.sweepRow ?? {}).map(String);
  return values.filter((value) => name.includes(wordsOf(path.basename(value).replace(/\.[a-z]\w*$/i, '')))).length;
}

function wordsOf(text: string): string {
  return ` ${text.match(/\d+|\p{L}+/gu)?.join(' ') ?? ''} `;
}

/** When the job of its open attempt may have begun to write. The log of one that this call has started may lag. */
function writingSince({ attempt, log }: UnitRecord, since: number): number {
  if (!attempt) return Infinity;
  return attempt.startedAt >= since ? attempt.startedAt : (log.executingSince ?? Infinity);
}

function writtenBy(unit: UnitRecord): Written[] {
  const lines = readText(unit.paths.file(WRITTEN))?.matchAll(/^(\d+,[\d.]+) (.+)$/gm) ?? [];
  return [...lines].map(([, stamp = '', file = '']) => ({ unit, file, stamp }));
}

function streamsAndSubmitFile({ spec: { placement }, dir }: UnitRecord): string[] {
  const files = [placement?.stdout, placement?.stderr, placement?.submitFile?.path];
  return files.flatMap((file) => (file ? placeOf(file, dir) : []));
}
