// Takes over what a job's last file transfer brought. It comes in a folder of its own for each execution, so that the
// outputs of two executions never blend. Any number of processes may do this at once.

import fs from 'node:fs';
import path from 'node:path';
import { hasErrno } from '../errors.js';
import { CARRY, RETURNED } from '../model/names.js';
import {
  listDir,
  lstat,
  makeDir,
  readText,
  removeIfEmpty,
  rename,
  renameUnlessTaken,
  unlink,
} from '../support/files.js';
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

/**
 * If an instance is moved while a job runs, the transfer makes the old path anew and delivers there. `home` is where the
 * instance was. If a real instance stands there, its files are its own.
 */
export function takeFromOldHome(paths: UnitPaths, home: string): void {
  const id = path.basename(paths.dir);
  const old = path.join(home, id.slice(0, 2), id);
  if (lstat(`${home}/format`) || !lstat(home)) return;
  // HTCondor 25 makes the old path anew for its logs too. The queue and the history tell what those say.
  unlink(`${old}/${paths.layout.CondorLog}`);
  for (const name of listDir(`${home}/hints`)) unlink(`${home}/hints/${name}`);
  const join = (from: string, to: string): void => {
    for (const name of listDir(from)) {
      const [source, target] = [`${from}/${name}`, `${to}/${name}`];
      if (lstat(target)?.isDirectory()) join(source, target);
      else rename(source, target);
    }
    removeIfEmpty(from);
  };
  join(old, paths.dir);
  for (const dir of [path.dirname(old), `${home}/hints`, home, path.dirname(home)]) removeIfEmpty(dir);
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
  for (const { name, path: source } of entriesOf(`${folder}/files`)) {
    const target = inside(paths.dir, name);
    try {
      if (moveTree(source, target) || !fs.existsSync(source)) continue;
    } catch (error) {
      if (!hasErrno(error, 'EISDIR')) throw error;
    }
    // It is a directory that the job continued with. Only the first to try can move it to this name.
    moveTree(target, inside(folder, Buffer.concat([Buffer.from('old.'), name])));
    moveTree(source, target);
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
