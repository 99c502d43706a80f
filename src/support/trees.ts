// Moving and deleting what a job may have left write-protected, under any name.
import fs from 'node:fs';
import { hasErrno } from '../errors.js';
import { renameUnlessTaken, unlessMissing } from './files.js';
import { loadFsExtra } from './lazy.js';

/** The entries of a directory as paths. They are bytes, because a name need not be UTF-8. */
export function entriesOf(dir: string | Buffer): { name: Buffer; path: Buffer }[] {
  const names = unlessMissing(() => fs.readdirSync(dir, { encoding: 'buffer' })) ?? [];
  return names.map((name) => ({ name, path: inside(dir, name) }));
}

export function inside(dir: string | Buffer, name: Buffer): Buffer {
  return Buffer.concat([Buffer.from(dir), Buffer.from('/'), name]);
}

export async function removeTree(entry: string): Promise<void> {
  const fse = await loadFsExtra();
  try {
    await fse.remove(entry);
  } catch {
    unlock(entry);
    await fse.remove(entry);
  }
}

/** As `renameUnlessTaken`. Moving a directory rewrites its "..", so it must be writable. */
export function moveTree(from: string | Buffer, to: string | Buffer): boolean {
  try {
    return renameUnlessTaken(from, to);
  } catch (error) {
    const stats = hasErrno(error, 'EACCES') ? fs.lstatSync(from) : undefined;
    if (!stats?.isDirectory()) throw error;
    fs.chmodSync(from, stats.mode | 0o200);
    return renameUnlessTaken(from, to);
  }
}

function unlock(entry: string | Buffer): void {
  if (!fs.lstatSync(entry, { throwIfNoEntry: false })?.isDirectory()) return;
  fs.chmodSync(entry, 0o700);
  for (const { path } of entriesOf(entry)) unlock(path);
}
