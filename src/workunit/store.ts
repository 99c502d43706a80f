// Snapshots of executables, one file per content. Units hold hard links to them, so the store is only a means to find
// a copy again: a file that no unit links to can go at any time.
import fs from 'node:fs';
import { hasErrno } from '../errors.js';
import { linkExclusive, listDir, lstat, unlink } from '../support/files.js';
import { Digests } from './digest.js';
import type { Instance } from './instance.js';
import { refuse } from './spec.js';

export class Store {
  readonly #dir: string;
  readonly #adding = new Map<string, Promise<void>>();

  constructor(private readonly instance: Instance) {
    this.#dir = instance.paths.file('store');
  }

  /** Makes `target` a snapshot of `source`, whose content has the given digest. */
  async link(source: string, digest: string, target: string): Promise<void> {
    const stored = `${this.#dir}/${digest}`;
    for (;;) {
      try {
        return fs.linkSync(stored, target);
      } catch (error) {
        // ext4 allows 65,000 links to a file; the next units share a new copy.
        if (hasErrno(error, 'EMLINK')) unlink(stored);
        else if (!hasErrno(error, 'ENOENT')) throw error;
      }
      const adding = this.#adding.get(digest);
      if (!adding) break;
      await adding.catch(() => {});
    }
    const adding = this.#add(source, digest, target).finally(() => this.#adding.delete(digest));
    this.#adding.set(digest, adding);
    await adding;
  }

  async #add(source: string, digest: string, target: string): Promise<void> {
    await fs.promises.copyFile(source, target, fs.constants.COPYFILE_FICLONE);
    fs.chmodSync(target, 0o555);
    if ((await new Digests().of(target)) !== digest) refuse(`${source} changed while it was being copied. Try again.`);
    this.instance.make();
    linkExclusive(target, `${this.#dir}/${digest}`);
  }

  /** Drops those of the snapshots that no unit uses. */
  prune(digests: string[] = listDir(this.#dir)): void {
    for (const digest of digests) {
      const stored = `${this.#dir}/${digest}`;
      if (/^\w+$/.test(digest) && lstat(stored)?.nlink === 1) unlink(stored);
    }
  }
}
