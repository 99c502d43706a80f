// A snapshot's name says all that a job needs to lay it out: `DIGEST-MODE[-TIME]` for a file, and `HASH.tar` for a tree.

export const SNAPSHOT_ID = /^[0-9a-f]{32}(\.tar|-[0-7]+(--?[\d.]+)?)$/;

/** `mtimeNs` is left out for text that was never a file. */
export function fileSnapshotId(digest: string, mode: number, mtimeNs?: bigint): string {
  const id = `${digest}-${((mode & 0o777) | 0o400).toString(8)}`;
  if (mtimeNs === undefined) return id;
  // Node can set a time only to the microsecond.
  const micros = (mtimeNs > 0n ? mtimeNs / 1000n : 0n).toString().padStart(7, '0');
  return `${id}-${micros.slice(0, -6)}.${micros.slice(-6)}`;
}

export function treeSnapshotId(hash: string): string {
  return `${hash}.tar`;
}

/** `mode` is in octal, and `time` in seconds. */
export function parseSnapshotId(id: string): { isTree: boolean; mode: string; time: string | undefined } {
  const [, mode = '644', time] = id.split('-');
  return { isTree: id.endsWith('.tar'), mode, time };
}
