// The submitted files, each stored once. A job gets copies, and never a link, so that it cannot change them.
import fs from 'node:fs';
import { SNAPSHOT_ID } from '../model/snapshot-id.js';
import { makeDurable } from '../support/durable.js';
import { listDir, lstat, unlink } from '../support/files.js';
import { paced, sleep } from '../support/time.js';
import type { Instance } from './instance.js';
import { isLeased, takeLease } from './leases.js';
import type { SnapshotSource } from './snapshot-sources.js';

const ADDING = 'adding';

export class Snapshots {
  readonly #writing = new Map<string, Promise<void>>();
  readonly #synced = new Set<string>();
  #adders = 0;
  #mark = '';

  constructor(private readonly instance: Instance) {}

  /**
   * Runs work that adds snapshots and then journals their use. In between nothing shows that they are needed, so
   * adding and pruning each announce themselves first, and then look for the other.
   */
  async whileAdding<T>(work: () => Promise<T>): Promise<T> {
    const { owners, paths } = this.instance;
    if (this.#adders === 0) {
      this.#mark = `${owners.dirOf(owners.self)}/${ADDING}`;
      fs.writeFileSync(this.#mark, '');
    }
    this.#adders += 1;
    try {
      while (isLeased(owners, paths.lease('prune'))) await sleep(20);
      return await work();
    } finally {
      this.#adders -= 1;
      if (this.#adders === 0) unlink(this.#mark);
    }
  }

  /** Call it inside `whileAdding`. Undefined if the snapshot is there already. */
  add(source: SnapshotSource): Promise<void> | undefined {
    const file = this.instance.paths.snapshot(source.id);
    const found = lstat(file);
    if (found && found.size === (source.size ?? found.size)) return undefined;
    const writing = this.#writing.get(file) ?? this.#write(source, file).finally(() => this.#writing.delete(file));
    this.#writing.set(file, writing);
    return writing;
  }

  async sync(ids: Iterable<string>): Promise<void> {
    const fresh = [...new Set(ids)].filter((id) => !this.#synced.has(id));
    if (fresh.length === 0) return;
    await makeDurable([this.instance.paths.file('store'), ...fresh.map((id) => this.instance.paths.snapshot(id))]);
    if (this.#synced.size > 10_000) this.#synced.clear();
    for (const id of fresh) this.#synced.add(id);
  }

  /** Deletes the snapshots that no unit uses. False if that cannot be known now. */
  async prune(inUse: () => Promise<Set<string> | undefined>): Promise<boolean> {
    const { owners, paths } = this.instance;
    const lease = takeLease(owners, paths.lease('prune'));
    if (!lease) return false;
    try {
      const isAdding = (owner: string): boolean =>
        lstat(`${owners.dirOf(owner)}/${ADDING}`) !== undefined && owners.liveness(owner) !== 'dead';
      const used = owners.all().some(isAdding) ? undefined : await inUse();
      if (!used) return false;
      const unused = listDir(paths.file('store')).filter((id) => SNAPSHOT_ID.test(id) && !used.has(id));
      await paced(unused, (id) => unlink(paths.snapshot(id)));
      return true;
    } finally {
      lease.release();
    }
  }

  async #write(source: SnapshotSource, file: string): Promise<void> {
    const temporary = this.instance.owners.temporary();
    this.#synced.delete(source.id);
    try {
      await source.write(temporary);
      fs.renameSync(temporary, file);
    } catch (error) {
      unlink(temporary);
      throw error;
    }
  }
}
