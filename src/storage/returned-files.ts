// Takes over what a job's last file transfer brought. It comes in a folder of its own for each execution, so that the
// outputs of two executions never blend. Any number of processes may do this at once.
import fs from 'node:fs';
import { hasErrno } from '../errors.js';
import { CARRY, RETURNED } from '../model/names.js';
import { listDir, lstat, makeDir, readText, rename, renameUnlessTaken, unlink } from '../support/files.js';
import { entriesOf, inside, moveTree } from '../support/trees.js';
import { claim } from './inbox.js';
import type { UnitPaths } from './paths.js';

/**
 * `last` names the folder of the execution that counts. This comes before the verdict and never after, because HTCondor
 * can repeat a transfer. The rename keeps such a repeat from delivering a message twice.
 */
export function takeReturned(paths: UnitPaths, attempt: number, last: string | undefined): void {
  const stem = `${paths.ours}/returned.${attempt}`;
  makeDir(paths.ours);
  for (const name of listDir(paths.dir)) {
    if (name.startsWith(RETURNED)) renameUnlessTaken(paths.file(name), stem + name.slice(RETURNED.length));
  }
  const folders = listDir(paths.ours)
    .map((name) => `${paths.ours}/${name}`)
    .filter((folder) => `${folder}.`.startsWith(`${stem}.`) && lstat(folder)?.isDirectory());
  const isLast = (folder: string): number => Number(folder === `${stem}.${last}`);
  for (const folder of folders.sort((a, b) => isLast(a) - isLast(b))) {
    finishRelayWork(paths, folder);
    claim(paths);
    claim(paths, folder);
    if (isLast(folder)) placeOutputs(paths, folder);
  }
}

function finishRelayWork(paths: UnitPaths, folder: string): void {
  const boxes: Record<string, string> = {
    message: paths.named('ClientMessageBox'),
    logical_name: paths.named('SubresultBox'),
  };
  for (const line of readText(`${folder}/unfinished`)?.split('\n') ?? []) {
    const [, verb, kind = '', number] = /^(rename|consumed) (message|logical_name)\.(\d+)$/.exec(line) ?? [];
    const box = verb === 'consumed' ? paths.named('MasterMessageBox') : boxes[kind];
    if (!box || !lstat(box)?.isDirectory()) continue;
    if (verb === 'consumed') unlink(`${box}/${kind}.${number}`);
    else rename(`${box}/${kind}_creating.${number}`, `${box}/${kind}.${number}`);
  }
}

function placeOutputs(paths: UnitPaths, folder: string): void {
  for (const { name, path } of entriesOf(`${folder}/files`)) {
    const target = inside(paths.dir, name);
    try {
      if (moveTree(path, target) || !fs.existsSync(path)) continue;
    } catch (error) {
      if (!hasErrno(error, 'EISDIR')) throw error;
    }
    // It is a directory that the job continued with. Only the first to try can move it to this name.
    moveTree(target, inside(folder, Buffer.concat([Buffer.from('old.'), name])));
    moveTree(path, target);
  }
}

/** What file transfer needed in a unit's directory, and an attempt that has ended does not. */
export function transferLeftovers(paths: UnitPaths, attempt: number, keepCarry: boolean): string[] {
  const isStale = (name: string): boolean =>
    name.startsWith(RETURNED) || name.startsWith('_dcapi_link.') || (name === CARRY && !keepCarry);
  const isOwnStale = (name: string): boolean =>
    new RegExp(`^(returned|relay|upload|live)\\.${attempt}(\\.|$)`).test(name);
  return [
    ...listDir(paths.dir).flatMap((name) => (isStale(name) ? paths.file(name) : [])),
    ...listDir(paths.ours).flatMap((name) => (isOwnStale(name) ? `${paths.ours}/${name}` : [])),
  ];
}
