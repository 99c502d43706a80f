// Digests of content, and the stamps that spare reading a file again. launcher.sh makes the same with coreutils.
import fs from 'node:fs';
import { hashOf, sha256 } from '../support/crypto.js';
import { SMALL_FILE } from '../support/files.js';
import { paced } from '../support/time.js';
import { listTree, type TreeEntry } from './file-tree.js';

const REMEMBERED = 50_000;
const KEPT_BYTES = 2 ** 24;

export interface Content {
  digest: string;
  /** Missing if the file could change again and keep its stamp. */
  stamp: string | undefined;
}

function seconds(nanoseconds: bigint): string {
  const digits = nanoseconds.toString().padStart(10, '0');
  return `${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

export function sizeAndTime({ size, mtimeNs }: fs.BigIntStats): string {
  return `${size},${seconds(mtimeNs)}`;
}

export function stampOf(stats: fs.BigIntStats): string {
  return `${sizeAndTime(stats)},${seconds(stats.ctimeNs)}`;
}

// A file system stamps by a coarse clock, some in whole seconds, so a second change within one tick would not show.
function isSteady({ ctimeNs, ctimeMs }: fs.BigIntStats): boolean {
  return Math.abs(Date.now() - Number(ctimeMs)) > (ctimeNs % 1_000_000_000n === 0n ? 2000 : 20);
}

/** All 64 digits. `length` limits it to the start of the file. */
export async function hashFile(file: string, length: number = Number.POSITIVE_INFINITY): Promise<string> {
  const hash = sha256();
  if (length > 0) {
    for await (const chunk of fs.createReadStream(file, { highWaterMark: SMALL_FILE, end: length - 1 }))
      hash.update(chunk as Buffer);
  }
  return hash.digest('hex');
}

export function hashBytes(bytes: Uint8Array): string {
  return process.getBuiltinModule('node:crypto').hash('sha256', bytes);
}

// As `LC_ALL=C sort | sha256sum`.
function hashLines(lines: string[]): string {
  const sorted = lines.flatMap((line) => line.split('\n')).map((line) => Buffer.from(line));
  const newline = Buffer.from('\n');
  return hashOf(Buffer.concat(sorted.sort(Buffer.compare).flatMap((line) => [line, newline])));
}

/** Reads a file that many units share once. */
export class Digests {
  readonly #known = new Map<string, string>();
  readonly #kept = new Map<string, Buffer>();
  #keptBytes = 0;

  /** The content with this digest, if it was read lately. That spares an archive the second reading of small files. */
  bytesOf(digest: string): Buffer | undefined {
    return this.#kept.get(digest);
  }

  /** All 64 digits. A small file is read at once. */
  ofFile(file: string, stats: fs.BigIntStats): string | Promise<string> {
    const signature = `${stats.dev}/${stats.ino}/${stampOf(stats)}/${file}`;
    const steady = isSteady(stats);
    const remember = (digest: string): string => {
      if (this.#known.size >= REMEMBERED) this.#known.clear();
      if (steady) this.#known.set(signature, digest);
      return digest;
    };
    return (
      this.#known.get(signature) ??
      (stats.size <= SMALL_FILE ? remember(this.#keep(fs.readFileSync(file))) : hashFile(file).then(remember))
    );
  }

  /** By the entries' names. */
  async ofFiles(entries: TreeEntry[]): Promise<Map<string, string>> {
    const digests = new Map<string, string>();
    await paced(entries, ({ name, source, stats }) => {
      const digest = stats.isFile() ? this.ofFile(source, stats) : undefined;
      return digest instanceof Promise
        ? digest.then((text) => digests.set(name, text))
        : digest && digests.set(name, digest);
    });
    return digests;
  }

  /** Of a file or directory that a job uses where it is. */
  async inPlace(source: string, stats: fs.BigIntStats): Promise<Content> {
    if (!stats.isDirectory()) {
      const stamp = isSteady(stats) ? stampOf(stats) : undefined;
      return { digest: (await this.ofFile(source, stats)).slice(0, 32), stamp };
    }
    const files = (await listTree(source, 'in place')).filter((entry) => entry.stats.isFile());
    const steady = files.every((entry) => isSteady(entry.stats));
    const checksums = [...(await this.ofFiles(files))].map(([name, digest]) => {
      const escaped = name.replace(/[\\\n\r]/g, (character) => JSON.stringify(character).slice(1, -1));
      return `${escaped === name ? '' : '\\'}${digest}  ${escaped}`;
    });
    const stamp = steady ? hashLines(files.map((entry) => `${stampOf(entry.stats)} ${entry.name}`)) : undefined;
    return { digest: hashLines(checksums), stamp };
  }

  #keep(bytes: Buffer): string {
    if (this.#keptBytes > KEPT_BYTES || this.#kept.size >= REMEMBERED) {
      this.#kept.clear();
      this.#keptBytes = 0;
    }
    const digest = hashBytes(bytes);
    this.#kept.set(digest, bytes);
    this.#keptBytes += bytes.length;
    return digest;
  }
}
