import fs from 'node:fs';
import path from 'node:path';
import { listDir, lstat, SMALL_FILE, syncFile } from './files.js';
import { loadExeca } from './lazy.js';
import { paced } from './time.js';

// Past this, one syncfs is cheaper than an fsync for each file. Below it, we spare ourselves other people's writes.
const FEW = 16;

/** Resolves when the directories, which share a file system, would survive a power cut with all that is in them. */
export async function makeDurable(dirs: readonly string[]): Promise<void> {
  const parents = [...new Set(dirs.map((dir) => path.dirname(dir)))];
  if (dirs.length > FEW && parents[0] && (await syncFileSystem(parents[0]))) return;
  await paced(dirs, syncTree);
  for (const parent of parents) syncFile(parent);
}

async function syncFileSystem(dir: string): Promise<boolean> {
  const { execa } = await loadExeca();
  return !(await execa('sync', ['-f', dir], { reject: false, stdio: 'ignore', cleanup: false })).failed;
}

async function syncTree(entry: string): Promise<void> {
  const stats = lstat(entry);
  if (stats?.isDirectory()) await paced(listDir(entry), (name) => syncTree(`${entry}/${name}`));
  else if (!stats?.isFile() || !(stats.mode & fs.constants.S_IRUSR)) return;
  if (stats.size <= SMALL_FILE) return syncFile(entry);
  const handle = await fs.promises.open(entry);
  await handle.sync().finally(() => handle.close());
}
