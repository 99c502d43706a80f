import fs from 'node:fs';
import { sha256 } from '../support/crypto.js';
import { SMALL_FILE } from '../support/files.js';
import { paced } from '../support/time.js';

const REMEMBERED = 1000;

export function hashOf(data: string | Uint8Array): string {
  return sha256().update(data).digest('hex').slice(0, 32);
}

/** Hashes the content of files and directories, reading a file that many units share once. */
export class Digests {
  readonly #known = new Map<string, Promise<string>>();

  async of(entry: string): Promise<string> {
    const stats = fs.statSync(entry);
    if (stats.isDirectory()) return this.#ofDirectory(entry);
    if (!stats.isFile()) throw new Error(`${entry} is neither a file nor a directory`);
    const signature = [stats.dev, stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();
    const digest = this.#known.get(signature) ?? ofFile(entry, stats.size);
    // A file that was just written could change again and keep its stamps, unless they are fine and it is large.
    const steady = Date.now() - stats.ctimeMs > 2000 || (stats.size > SMALL_FILE && stats.ctimeMs % 1000 !== 0);
    this.#known.delete(signature);
    if (steady) this.#known.set(signature, digest);
    if (this.#known.size > REMEMBERED) this.#known.delete(this.#known.keys().next().value ?? '');
    return digest.catch((error: unknown) => {
      this.#known.delete(signature);
      throw error;
    });
  }

  async #ofDirectory(dir: string): Promise<string> {
    const parts: string[] = [];
    await paced(fs.readdirSync(dir).sort(), async (name) => parts.push(name, await this.of(`${dir}/${name}`)));
    return hashOf(`/${parts.join('/')}`);
  }
}

async function ofFile(file: string, size: number): Promise<string> {
  if (size <= SMALL_FILE) return hashOf(fs.readFileSync(file));
  const hash = sha256();
  for await (const chunk of fs.createReadStream(file, { highWaterMark: SMALL_FILE })) hash.update(chunk as Buffer);
  return hash.digest('hex').slice(0, 32);
}
