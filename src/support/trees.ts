// Copying and deleting what may be a file or a whole directory.
import fs from 'node:fs';
import { listDir, lstat, SMALL_FILE } from './files.js';
import { loadFsExtra } from './lazy.js';

export async function copyTree(source: string, target: string): Promise<void> {
  const stats = fs.statSync(source);
  if (stats.isFile() && stats.size <= SMALL_FILE) fs.copyFileSync(source, target);
  else await (await loadFsExtra()).copy(source, target, { dereference: true });
}

export async function removeTree(dir: string): Promise<void> {
  const fse = await loadFsExtra();
  try {
    await fse.remove(dir);
  } catch {
    // A job may have left directories that their owner cannot write to.
    unlock(dir);
    await fse.remove(dir);
  }
}

function unlock(entry: string): void {
  if (!lstat(entry)?.isDirectory()) return;
  fs.chmodSync(entry, 0o700);
  for (const name of listDir(entry)) unlock(`${entry}/${name}`);
}
