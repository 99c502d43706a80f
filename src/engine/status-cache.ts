// The statuses of a batch's units at rest, kept so that a list need not parse the journal. Like a summary, the file only
// saves time. It lies in the journal's generation, so the compaction that erases a destroyed unit's spec deletes it too.
import type { Batch } from '../catalog/batch.js';
import { PACKING, type PackedStatuses, pack, packableStatus } from '../catalog/packed-status.js';
import type { UnitRecord } from '../catalog/unit-record.js';
import { hasCode } from '../errors.js';
import type { Status } from '../model/status.js';
import { readCacheFile, writeCacheFile } from '../storage/cache-file.js';
import { Journal, type Position } from '../storage/journal.js';
import type { BatchSummary } from '../storage/summaries.js';

/** Fewer units are parsed about as fast as a file is written. */
export const UNITS_WORTH_CACHING = 50;

export interface StatusCache {
  /** Of the units that are not destroyed, oldest first. */
  slots: number[];
  /** Those among them that must be loaded from the journal. */
  unpacked: number[];
  /** A row for each of the others. */
  packed: PackedStatuses;
}

/** Undefined unless the cache was made from the journal as it is at `position`. */
export function readStatusCache(batchDir: string, position: Position): StatusCache | undefined {
  const text = readCacheFile(fileOf(batchDir, position));
  if (text === undefined) return undefined;
  const head = headOf(batchDir, position);
  return text.startsWith(head) ? (JSON.parse(text.slice(head.length)) as StatusCache) : undefined;
}

/** Saves the cache if it can, and returns what it holds. */
export function makeStatusCache(batch: Batch): StatusCache {
  const { dir, position } = batch.journal;
  const cache = cacheOf(batch, statusIfReadable);
  try {
    const body = headOf(dir, position) + JSON.stringify(cache);
    writeCacheFile(fileOf(dir, position), body, batch.instance.owners.temporary());
  } catch {
    // The instance may be read-only, or somebody else's, or the journal has just been compacted.
  }
  return cache;
}

/** For a batch that is not worth caching. */
export function emptyStatusCache(batch: Batch): StatusCache {
  return cacheOf(batch, () => undefined);
}

/** For the process that has just written to the batch, and so has parsed it. Results are the next thing asked for. */
export function cacheIfEnded(batch: Batch, { groups }: BatchSummary): void {
  const hasEnded = groups.every(({ outcome }) => outcome !== 'running' && outcome !== 'ready');
  if (hasEnded && batch.present().length >= UNITS_WORTH_CACHING) makeStatusCache(batch);
}

function cacheOf(batch: Batch, statusOf: (unit: UnitRecord) => Status | undefined): StatusCache {
  const units = batch.present();
  const slots = units.map(({ slot }) => slot);
  const statuses = units.map(statusOf);
  const packed = pack(statuses.filter((status) => status !== undefined));
  return { slots, unpacked: slots.filter((_, index) => !statuses[index]), packed };
}

function statusIfReadable(unit: UnitRecord): Status | undefined {
  try {
    return packableStatus(unit);
  } catch (error) {
    if (hasCode(error, 'DAMAGED')) return undefined;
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
