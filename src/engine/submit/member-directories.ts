// Makes the directories of many members in another process, while this one prepares and submits their bundles.
import type { Instance } from '../../storage/instance.js';
import { shardOf } from '../../storage/paths.js';
import { loadExeca } from '../../support/lazy.js';

/** Fewer are made sooner than a process starts. */
export const WORTH_A_PROCESS = 500;

/** Never rejects. False if any directory may be missing. Like `makeUnitDir`, it cannot bring back a deleted instance. */
export async function makeDirectories({ paths }: Instance, ids: string[]): Promise<boolean> {
  const { execa } = await loadExeca();
  const input = ids.map((id) => `${shardOf(id)}/${id}\n`).join('');
  const script = 'umask 077 && mkdir -p "$@" && exec xargs -P 2 -n 1000 mkdir';
  const shards = [...new Set(ids.map(shardOf))];
  const options = { cwd: paths.dir, input, stdout: 'ignore', stderr: 'ignore', reject: false } as const;
  return execa('/bin/sh', ['-c', script, 'sh', ...shards], options).then(
    ({ failed }) => !failed,
    () => false,
  );
}
