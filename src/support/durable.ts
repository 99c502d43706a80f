import fs from 'node:fs';
import { lstat, SMALL_FILE, syncFile } from './files.js';
import { loadExeca } from './lazy.js';
import { paced } from './time.js';

// Past this, one syncfs is cheaper than an fsync for each file. Below it, we spare ourselves other people's writes.
const FEW = 150;

/** Resolves when the files and directories, which share a file system, would survive a power cut. */
export async function makeDurable(files: readonly string[]): Promise<void> {
  if (files.length > FEW && (await syncFileSystem(files[0] ?? ''))) return;
  await paced(files, async (file) => {
    if ((lstat(file)?.size ?? 0) <= SMALL_FILE) return syncFile(file);
    const handle = await fs.promises.open(file);
    await handle.sync().finally(() => handle.close());
  });
}

async function syncFileSystem(file: string): Promise<boolean> {
  const { execa } = await loadExeca();
  return !(await execa('sync', ['-f', file], { reject: false, stdio: 'ignore', cleanup: false })).failed;
}
