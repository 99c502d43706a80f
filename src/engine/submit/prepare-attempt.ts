// Readies a unit's directory for its next attempt. Every step can be repeated after a crash.
import fs from 'node:fs';
import path from 'node:path';
import { checkpointName, PROGRESS, STDERR, STDOUT } from '../../box/names.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { ATTEMPTS, CARRY, isReserved, RUN_RECORD, STDIN } from '../../model/names.js';
import { wasInterrupted } from '../../model/verdict.js';
import { claim } from '../../storage/inbox.js';
import type { Instance } from '../../storage/instance.js';
import { resetCommands } from '../../storage/outbox.js';
import type { UnitPaths } from '../../storage/paths.js';
import { transferLeftovers } from '../../storage/returned-files.js';
import { lstat, makeDir, renameUnlessTaken, unlink } from '../../support/files.js';
import { entriesOf, inside, moveTree } from '../../support/trees.js';

/**
 * Returns whether the job continues from an acknowledged suspend. `hasOldCopies` says that the directory of a unit
 * which has never run holds its inputs, as that of an imported unit does.
 */
export async function prepareAttempt(instance: Instance, unit: UnitRecord, hasOldCopies: boolean): Promise<boolean> {
  const { paths, history } = unit;
  const ran = history.attempts.findLast(({ job }) => job);
  if (!ran) {
    instance.makeUnitDir(unit.id);
    if (hasOldCopies) archive(paths, 'imported', false, []);
    return false;
  }
  const since = history.attempts.slice(ran.number - 1, -1);
  const isResume = since.every(({ verdict }) => verdict?.state === 'suspended');
  // An attempt that was suspended before it started has changed nothing.
  const executed = history.attempts
    .slice(0, -1)
    .findLast(({ verdict, usage }) => usage?.starts || verdict?.state !== 'suspended' || !verdict.evicted)?.verdict;
  const acknowledged = isResume && executed?.state === 'suspended' && !executed.evicted;
  const hasCheckpoint = lstat(paths.file(checkpointName(paths.layout, 'finished'))) !== undefined;

  // A submit template's own names for stdout and stderr stay where the attempts say that they are.
  const redirected = history.attempts
    .flatMap(({ job }) => [job?.stdout, job?.stderr])
    .map((file) => file && path.relative(paths.dir, path.resolve(paths.dir, file)));

  // A program's own checkpoint outlasts all that was not the program's fault or the user's decision.
  const keepsSaved = unit.spec.checkpoint !== undefined && since.every(({ verdict }) => wasInterrupted(verdict));
  const kept = [...redirected, ...(keepsSaved ? [CARRY] : [])];

  claim(paths);
  archive(paths, String(ran.number), acknowledged || (isResume && hasCheckpoint), kept);
  resetCommands(instance.owners, paths, isResume);
  for (const record of [paths.runRecord, paths.file(RUN_RECORD)]) unlink(record);
  // After an eviction, the relay's copy is newer than what is in the directory.
  for (const entry of transferLeftovers(paths, ran.number, keepsSaved || (isResume && !acknowledged))) {
    if (lstat(entry)?.isDirectory()) await instance.discard(entry);
    else unlink(entry);
  }
  return acknowledged;
}

/** A job that continues keeps all but its stdout and stderr. Any other starts from nothing. */
function archive(paths: UnitPaths, folder: string, continues: boolean, keep: (string | undefined)[]): void {
  const { layout } = paths;
  const link = paths.file(ATTEMPTS);
  // Format 1 had the directory itself there.
  if (lstat(link)?.isDirectory()) renameUnlessTaken(link, paths.attempts);
  const target = `${paths.attempts}/${folder}`;
  for (const dir of [paths.attempts, target]) makeDir(dir);
  if (!lstat(link)) fs.symlinkSync(`../${path.basename(paths.attempts)}`, link);

  const always = [STDOUT, STDERR, layout.SavedOutputs, layout.SubmitFile];
  const state = [checkpointName(layout, 'creating'), checkpointName(layout, 'finished'), STDIN, CARRY, '_dcapi_laid'];
  for (const entry of entriesOf(paths.dir)) {
    const name = entry.name.toString();
    const moves = always.includes(name) || (!continues && (state.includes(name) || !isReserved(name, layout)));
    const kept = inside(target, entry.name);
    if (moves && !keep.includes(name) && !fs.lstatSync(kept, { throwIfNoEntry: false })) moveTree(entry.path, kept);
  }
  const box = paths.named('SystemMessageBox');
  if (!continues && lstat(box)?.isDirectory()) unlink(`${box}/${PROGRESS}`);
}
