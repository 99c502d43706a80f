// `--collect DIR`: copies the outputs of the units that succeeded, and removes the outdated ones of those that did not.
import path from 'node:path';
import { DcapiError, hasCode, isSystemError } from '../../errors.js';
import { paced } from '../../support/time.js';
import { nearPath, plural, safeLine } from '../output/text.js';
import type { Selected } from '../select.js';
import type { Session } from '../session.js';
import { bytePath, lstat, makeDirs, unprotect } from './files.js';
import { lock } from './lock.js';
import { ResultsPaths } from './paths.js';
import { ResultsFolder } from './results-folder.js';
import { describeRow, type Row } from './rows.js';
import { type Tally, Update } from './update.js';

const NAMES_LISTED = 3;
/** How long a command that was interrupted already still waits for another collect to end. */
const GRACE_MS = 3000;

export async function collect(session: Session, units: Selected[], dir: string): Promise<void> {
  const paths = new ResultsPaths(dir);
  const rows = await describeRows(session, units);
  const hasCopies = !session.signal.aborted && rows.some(({ sources }) => sources);
  try {
    if (hasCopies || (rows.length > 0 && lstat(bytePath(paths.dir))))
      await updateLocked(session, paths, rows, folderText(dir));
    else if (!session.signal.aborted) session.out.say(`Collected 0 outputs in ${folderText(dir)}.`);
  } catch (cause) {
    warnNotUpdated(session, dir);
    if (!isSystemError(cause)) throw cause;
    throw new DcapiError('STORAGE', `Cannot collect into ${folderText(dir)}: ${cause.message}.`, { cause });
  }
}

export function warnNotUpdated({ out }: Session, dir: string): void {
  if (lstat(bytePath(dir))?.isFile() === false)
    out.warn(`${dir} was not brought up to date, and may hold the outputs of an earlier run.`);
}

/** A path that ends in a dot is hard to read at the end of a sentence. */
function folderText(dir: string): string {
  if (path.relative('.', dir) === '') return 'the current directory';
  return dir.endsWith('.') ? path.resolve(dir) : dir;
}

async function describeRows(session: Session, units: Selected[]): Promise<Row[]> {
  const rows: Row[] = [];
  await paced(units, async (selected) => {
    try {
      // Nothing tells which row a damaged unit belongs to.
      if (selected.status.state !== 'unknown') rows.push(await describeRow(selected));
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND', 'DAMAGED')) throw error;
      session.report(error, selected.unit);
    }
  });
  return rows;
}

async function updateLocked(session: Session, paths: ResultsPaths, rows: Row[], dir: string): Promise<void> {
  const { out, signal } = session;
  makeDirs(bytePath(paths.state));
  unprotect(bytePath(paths.state));
  const unlock = await lock(paths.state, signal.aborted ? AbortSignal.timeout(GRACE_MS) : signal, () =>
    out.say(`Waiting for another dcapi process that is collecting into ${dir}.`),
  );
  let results: ResultsFolder | undefined;
  try {
    results = new ResultsFolder(paths);
    results.recover();
    report(session, await new Update(session, results).run(rows), dir);
  } finally {
    if (results?.hasSetAside)
      out.warn(`Files that dcapi has no record of were in the way. They are now in ${nearPath(paths.setAside)}.`);
    try {
      results?.close();
    } finally {
      unlock();
    }
  }
}

function report({ out, signal }: Session, tally: Tally, dir: string): void {
  const { copied, unchanged, usesFolders, removed, moved, suspect } = tally;
  if (moved.length > 0)
    out.warn(
      `Another unit has outputs of the same names, so those collected earlier in ${dir} moved into ${list(moved)}.`,
    );
  if (removed.length > 0)
    out.warn(`Removed the outdated outputs of an earlier run from ${dir}: ${list(removed.flat())}.`);
  if (suspect.length > 0)
    out.warn(`Not from this run, and left in ${dir} because dcapi has no record of them: ${list(suspect)}.`);
  if (signal.aborted && copied === 0) return;
  const layout = usesFolders ? ', a folder for each unit' : '';
  const skipped = unchanged > 0 ? ` (${unchanged} already there)` : '';
  out.say(`Collected ${plural(copied + unchanged, 'output')} in ${dir}${layout}${skipped}.`);
}

function list(names: string[]): string {
  const more = names.length > NAMES_LISTED ? ` and ${names.length - NAMES_LISTED} more` : '';
  return `${safeLine(names.slice(0, NAMES_LISTED).join(', '))}${more}`;
}
