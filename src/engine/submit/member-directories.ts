// Makes the directories of many members in other processes, while this one prepares and submits their bundles.
import fs from 'node:fs';
import type { Instance } from '../../storage/instance.js';
import { shardOf } from '../../storage/paths.js';
import { unlink } from '../../support/files.js';
import { loadExeca } from '../../support/lazy.js';

/** Fewer are made sooner than a process starts. */
export const WORTH_A_PROCESS = 500;
const SCRIPT = 'umask 077 && mkdir -p "$@" && exec xargs -P 2 -n 1000 mkdir <"$0"';

/** Never rejects. False if any directory may be missing. Like `makeUnitDir`, it cannot bring back a deleted instance. */
export async function makeDirectories({ paths, owners }: Instance, ids: string[]): Promise<boolean> {
  try {
    // A pipe would be filled only when this process has time for it.
    const list = owners.temporary();
    fs.writeFileSync(list, ids.map((id) => `${shardOf(id)}/${id}\n`).join(''));
    const { execa } = await loadExeca();
    const args = ['-c', SCRIPT, list, ...new Set(ids.map(shardOf))];
    await execa('/bin/sh', args, { cwd: paths.dir, stdio: 'ignore' }).finally(() => unlink(list));
    return true;
  } catch {
    return false;
  }
}
