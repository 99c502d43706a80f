import path from 'node:path';
import type { Config } from '../config/config.js';
import { DcapiError } from '../errors.js';
import { createExclusive, listDir, lstat, makeDir, makeDirs, readText, rename, syncFile } from '../support/files.js';
import { removeTree } from '../support/trees.js';
import { Calls } from './calls.js';
import { nonce, Owners } from './owner.js';
import { InstancePaths, UNIT_ID } from './paths.js';
import { FORMAT } from './stored.js';

const SHARDS = Array.from({ length: 256 }, (_, n) => n.toString(16).padStart(2, '0'));
// A file system may stamp in whole seconds, so a listing that is this close to the last change may have missed one.
const STAMP_MS = 2000;

export interface Shard {
  stamp: number;
  sure: boolean;
  ids: string[];
}

/** The directory that holds an instance's units. It is made at the first write. */
export class Instance {
  readonly paths: InstancePaths;
  readonly owners: Owners;
  readonly calls: Calls;
  #made = false;

  constructor(readonly config: Config) {
    const workingDirectory = path.resolve(config.setting('WorkingDirectory') ?? config.dir);
    this.paths = new InstancePaths(workingDirectory, config.setting('InstanceUUID') ?? 'default');
    this.owners = new Owners(this.paths);
    this.calls = new Calls(this.owners);
    const format = Number(readText(this.paths.file('format')));
    if (format > FORMAT)
      throw new DcapiError('DAMAGED', `${this.paths.dir} has format ${format}, which needs a newer dcapi.`);
  }

  make(): void {
    if (this.#made) return;
    makeDirs(this.paths.dir);
    for (const name of ['store', 'hints', 'trash', 'leases'] as const) makeDir(this.paths.file(name));
    this.remember('format', String(FORMAT));
    this.#made = true;
  }

  /** Records a fact about the instance unless it is recorded already, and returns the one that counts. */
  remember(name: 'format' | 'backend', value: string): string {
    const file = this.paths.file(name);
    if (!lstat(file) && createExclusive(file, `${value}\n`, this.owners.temporary())) {
      for (const entry of [file, this.paths.dir, this.paths.workingDirectory]) syncFile(entry);
    }
    return readText(file)?.trim() || value;
  }

  /** The ids of all units that start with `prefix`. */
  *ids(prefix = ''): Generator<string> {
    const shards = prefix.length >= 2 ? [prefix.slice(0, 2)] : listDir(this.paths.dir);
    for (const shard of shards.filter((name) => /^[0-9a-f]{2}$/.test(name))) {
      yield* listDir(this.paths.shard(shard)).filter(
        (id) => UNIT_ID.test(id) && id.startsWith(shard) && id.startsWith(prefix),
      );
    }
  }

  /** Brings a listing up to date at the cost of one `stat` a shard, and reports the ids that came and went. */
  relist(listing: Map<string, Shard>, onChange?: (id: string) => void): void {
    for (const name of SHARDS) {
      const stamp = lstat(this.paths.shard(name))?.mtimeMs ?? 0;
      const before = listing.get(name);
      if (before?.sure && before.stamp === stamp) continue;
      const sure = Date.now() - stamp > STAMP_MS;
      const ids = stamp ? [...this.ids(name)] : [];
      listing.set(name, { stamp, sure, ids });
      if (!onChange) continue;
      const gone = new Set(before?.ids);
      for (const id of ids) if (!gone.delete(id)) onChange(id);
      for (const id of gone) onChange(id);
    }
  }

  /** Makes a directory vanish in one step, and then deletes it. What a crash leaves in the trash goes later. */
  async discard(dir: string): Promise<void> {
    makeDir(this.paths.file('trash'));
    const trashed = `${this.paths.file('trash')}/${nonce()}`;
    if (rename(dir, trashed)) await removeTree(trashed);
  }
}
