// The statuses of a batch's units at rest, kept so that a list need not parse the journal. Like a summary, the file only
// saves time. It lies in the journal's generation, so the compaction that erases a destroyed unit's spec deletes it too.
import type { Batch } from '../catalog/batch.js';
import { PACKING, type PackedStatus, pack } from '../catalog/packed-status.js';
import type { UnitRecord } from '../catalog/unit-record.js';
import { hasCode } from '../errors.js';
import { readCacheFile, writeCacheFile } from '../storage/cache-file.js';
import { Journal, type Position } from '../storage/journal.js';
import type { BatchSummary } from '../storage/summaries.js';

/** Fewer units are parsed about as fast as a file is written. */
export const UNITS_WORTH_CACHING = 50;

/** Each unit that is not destroyed, oldest first. One without a status must be loaded from the journal. */
export type CachedUnit = [slot: number, status: PackedStatus | null];

/** Undefined unless the cache was made from the journal as it is at `position`. */
export function readStatusCache(batchDir: string, position: Position): CachedUnit[] | undefined {
  const text = readCacheFile(fileOf(batchDir, position));
  if (text === undefined) return undefined;
  const head = headOf(batchDir, position);
  return text.startsWith(head) ? (JSON.parse(text.slice(head.length)) as CachedUnit[]) : undefined;
}

/** Saves the cache if it can, and returns what it holds. */
export function makeStatusCache(batch: Batch): CachedUnit[] {
  const { dir, position } = batch.journal;
  const units = batch.present().map((unit): CachedUnit => [unit.slot, packIfReadable(unit)]);
  try {
    const body = headOf(dir, position) + JSON.stringify(units);
    writeCacheFile(fileOf(dir, position), body, batch.instance.owners.temporary());
  } catch {
    // The instance may be read-only, or somebody else's, or the journal has just been compacted.
  }
  return units;
}

/** For the process that has just written to the batch, and so has parsed it. Results are the next thing asked for. */
export function cacheIfEnded(batch: Batch, { groups }: BatchSummary): void {
  const hasEnded = groups.every(({ outcome }) => outcome !== 'running' && outcome !== 'ready');
  if (hasEnded && batch.present().length >= UNITS_WORTH_CACHING) makeStatusCache(batch);
}

function packIfReadable(unit: UnitRecord): PackedStatus | null {
  try {
    return pack(unit) ?? null;
  } catch (error) {
    if (hasCode(error, 'DAMAGED')) return null;
    throw error;
  }
}

function fileOf(batchDir: string, { generation }: Position): string {
  return `${batchDir}/${generation}/statuses`;
}

export function headOf(batchDir: string, position: Position): string {
  const batch = batchDir.slice(batchDir.lastIndexOf('/') + 1);
  return `${PACKING} ${batch} ${Journal.fingerprint(batchDir, position)}\n`;
}
