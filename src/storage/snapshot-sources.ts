// What a snapshot is made from. Its name is known before anything is written, so that a refusal leaves nothing behind.
import fs from 'node:fs';
import { fileSnapshotId, parseSnapshotId, treeSnapshotId } from '../model/snapshot-id.js';
import { refuse } from '../model/spec.js';
import { configDigest } from '../model/work.js';
import { hashOf } from '../support/crypto.js';
import { SMALL_FILE } from '../support/files.js';
import { writeArchive } from './archive.js';
import { type Digests, hashBytes, hashFile } from './digests.js';
import { listTree, type TreeEntry } from './file-tree.js';

export interface SnapshotSource {
  id: string;
  /** Of the content that counts towards the work. */
  digest: string;
  /** The size of the snapshot, if it is known. */
  size?: number;
  write(target: string): void | Promise<void>;
}

function refuseChanged(file: string): never {
  return refuse(`${file} changed while it was being copied. Run the command again.`);
}

export function sourceFromText(text: string, umask: number): SnapshotSource {
  const [digest, mode] = [hashOf(text), 0o666 & ~umask];
  return {
    id: fileSnapshotId(digest, mode),
    digest,
    size: Buffer.byteLength(text),
    write: (target) => fs.writeFileSync(target, text, { mode }),
  };
}

export function sourceFromConfig(text: string, umask: number): SnapshotSource {
  return { ...sourceFromText(text, umask), digest: configDigest(text) };
}

export async function sourceFromPath(digests: Digests, source: string): Promise<SnapshotSource> {
  const stats = fs.statSync(source, { bigint: true });
  if (stats.isDirectory()) return sourceFromTree(digests, await listTree(source, 'copy'));
  if (!stats.isFile()) throw new Error(`${source} is neither a file nor a directory`);
  const whole = await digests.ofFile(source, stats);
  const digest = whole.slice(0, 32);
  const id = fileSnapshotId(digest, Number(stats.mode), stats.mtimeNs);
  const write = async (target: string): Promise<void> => {
    const small = stats.size <= SMALL_FILE;
    if (small) fs.copyFileSync(source, target);
    else await fs.promises.copyFile(source, target, fs.constants.COPYFILE_FICLONE);
    const { mode, time } = parseSnapshotId(id);
    fs.chmodSync(target, mode);
    // Node rounds down, and a double may fall just short of the microsecond.
    fs.utimesSync(target, new Date(), Number(time) + 5e-7);
    if ((small ? hashBytes(fs.readFileSync(target)) : await hashFile(target)) !== whole) refuseChanged(source);
  };
  return { id, digest, size: Number(stats.size), write };
}

/** Times and empty directories do not count, so that a checkout or a new results folder does not make another copy. */
export async function sourceFromProject(digests: Digests, root: string, exclude: string[]): Promise<SnapshotSource> {
  const entries = await (await import('./project.js')).listProject(root, exclude);
  const contents = await digests.ofFiles(entries);
  const files = entries.filter(({ stats, link }) => link !== undefined || !stats.isDirectory());
  const digest = hashOf(files.map((entry) => `${describe(entry, contents)}\0${entry.stats.mode & 0o100n}`).join('\0'));
  const id = treeSnapshotId(
    hashOf(`${digest}\0${entries.map(({ name, stats }) => `${name}\0${stats.mode}`).join('\0')}`),
  );
  return { id, digest, write: (target) => archive(target, entries, contents, digests) };
}

function describe({ name, link }: TreeEntry, contents: Map<string, string>): string {
  return `${name}\0${link === undefined ? (contents.get(name) ?? '') : `/${link}`}`;
}

async function archive(
  target: string,
  entries: TreeEntry[],
  contents: Map<string, string>,
  digests: Digests,
): Promise<void> {
  const changed = await writeArchive(target, entries, contents, (digest) => digests.bytesOf(digest));
  if (changed) refuseChanged(changed);
}

async function sourceFromTree(digests: Digests, entries: TreeEntry[]): Promise<SnapshotSource> {
  const contents = await digests.ofFiles(entries);
  const contentOf = (entry: TreeEntry): string => describe(entry, contents);
  const exact = entries.map((entry) => `${contentOf(entry)}\0${entry.stats.mode}\0${entry.stats.mtimeMs}`);
  return {
    id: treeSnapshotId(hashOf(exact.join('\0'))),
    digest: hashOf(entries.flatMap((entry) => (entry.cached ? [] : contentOf(entry))).join('\0')),
    write: (target) => archive(target, entries, contents, digests),
  };
}
