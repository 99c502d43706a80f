// A directory is kept as one tar file. That costs one inode, and carries the modes, times and links that HTCondor's
// file transfer would drop.
import fs from 'node:fs';
import { sha256 } from '../support/crypto.js';
import { SMALL_FILE } from '../support/files.js';
import { hashBytes } from './digests.js';
import type { TreeEntry } from './file-tree.js';

const BLOCK = 512;
const PADDING = Buffer.alloc(BLOCK);

/** `digests` has the content that each file must have, and `bytesOf` may know it. Returns the source of one that differs. */
export async function writeArchive(
  target: string,
  entries: TreeEntry[],
  digests: Map<string, string>,
  bytesOf?: (digest: string) => Buffer | undefined,
): Promise<string | undefined> {
  const [{ Header }, { Pax }] = await Promise.all([import('tar/header'), import('tar/pax')]);
  const handle = await fs.promises.open(target, 'w', 0o400);
  const pending: Buffer[] = [];
  let pendingBytes = 0;
  const add = (bytes: Buffer): void => {
    pendingBytes += bytes.length;
    pending.push(bytes);
  };
  const flush = (): Promise<void> => {
    pendingBytes = 0;
    return handle.writeFile(Buffer.concat(pending.splice(0)));
  };
  // The plain header has only whole seconds. The files of a checkout mostly have the time of their neighbours.
  let exactTime: { ms: bigint; header: Buffer } | undefined;
  try {
    for (const { name, source, stats, link } of entries) {
      const size = link === undefined && stats.isFile() ? Number(stats.size) : 0;
      const fields = { path: name, linkpath: link, size, mtime: new Date(Number(stats.mtimeMs)) };
      const type = link !== undefined ? 'SymbolicLink' : stats.isFile() ? 'File' : 'Directory';
      const mode = (Number(stats.mode) & 0o777) | (stats.isDirectory() ? 0o500 : 0o400);
      const header = Buffer.allocUnsafe(BLOCK).fill(0);
      const isLong = new Header({ ...fields, type, mode, uid: 0, gid: 0 }).encode(header);
      if (exactTime?.ms !== stats.mtimeMs)
        exactTime = { ms: stats.mtimeMs, header: new Pax({ mtime: fields.mtime }).encode() };
      add(isLong ? new Pax(fields).encode() : exactTime.header);
      add(header);
      if (type !== 'File') continue;
      let digest = digests.get(name) ?? '';
      const known = bytesOf?.(digest);
      if (known?.length === size) add(known);
      else if (size <= SMALL_FILE) {
        const bytes = fs.readFileSync(source);
        digest = bytes.length === size ? hashBytes(bytes) : '';
        add(bytes);
      } else {
        const hash = sha256();
        for await (const chunk of fs.createReadStream(source, { highWaterMark: SMALL_FILE, end: size - 1 })) {
          hash.update(chunk as Buffer);
          add(chunk as Buffer);
          await flush();
        }
        digest = hash.digest('hex');
      }
      if (digest !== digests.get(name)) return source;
      add(PADDING.subarray(0, -size & (BLOCK - 1)));
      if (pendingBytes > SMALL_FILE) await flush();
    }
    add(Buffer.alloc(2 * BLOCK));
    await flush();
    // Its name does not tell its size, so one that a power cut had shortened would be taken for whole.
    await handle.sync();
    return undefined;
  } finally {
    await handle.close();
  }
}
