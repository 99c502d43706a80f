// A batch's summary answers counts and lookups without its journal. It is a cache: it names the journal position that
// it was made from and has a checksum, so one that is missing, damaged or out of date only costs time.
import type { Group } from '../model/counts.js';
import { readCacheFile, writeCacheFile } from './cache-file.js';
import type { Position } from './journal.js';

export interface CountedGroup extends Group {
  units: number;
  /** How many of them are running, are damaged, or may have events that nobody has acknowledged. */
  active: number;
}

export interface BatchSummary {
  position: Position;
  /** A full batch takes no more units, so its `ids` and `rows` hold for good. */
  full: boolean;
  groups: CountedGroup[];
  /** Whether any unit runs after others. */
  hasDependents: boolean;
  /** The first characters of each unit's id and row, each after a blank. */
  ids: string;
  rows: string;
  /** The snapshots that its units use, with blanks between them. Missing if a damaged unit hides some. */
  snapshots: string | undefined;
}

export function readSummary(batchDir: string): BatchSummary | undefined {
  const body = readCacheFile(`${batchDir}/summary`);
  if (body === undefined) return undefined;
  const [head = '', ids = '', rows = '', snapshots] = body.split('\n');
  const { batch, ...rest } = JSON.parse(head) as Pick<
    BatchSummary,
    'position' | 'full' | 'groups' | 'hasDependents'
  > & { batch: string };
  return batchDir.endsWith(`/${batch}`) ? { ...rest, ids, rows, snapshots } : undefined;
}

export function writeSummary(batchDir: string, summary: BatchSummary, temporary: string): void {
  const { ids, rows, snapshots, ...head } = summary;
  const batch = batchDir.slice(batchDir.lastIndexOf('/') + 1);
  const body = [JSON.stringify({ batch, ...head }), ids, rows, ...(snapshots === undefined ? [] : [snapshots])].join(
    '\n',
  );
  writeCacheFile(`${batchDir}/summary`, body, temporary);
}
