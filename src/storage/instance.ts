import fs from 'node:fs';
import path from 'node:path';
import { DcapiError } from '../errors.js';
import { UNIT_ID } from '../model/names.js';
import { FORMAT, type Job } from '../model/schema.js';
import { nonce } from '../support/crypto.js';
import {
  createExclusive,
  exactStat,
  listDir,
  lstat,
  makeDir,
  makeDirs,
  readText,
  syncFile,
  unlessMissing,
} from '../support/files.js';
import { moveTree, removeTree } from '../support/trees.js';
import { Bundles } from './bundles.js';
import { Owners } from './owners.js';
import { type InstancePaths, shardOf } from './paths.js';
import { SubmitCalls } from './submit-calls.js';

export type Home = NonNullable<Job['home']>;

/** The directory that holds an instance's units. It is made at the first write. */
export class Instance {
  readonly owners: Owners;
  readonly calls: SubmitCalls;
  readonly bundles: Bundles;
  #made = false;
  #home: Home | undefined;

  constructor(readonly paths: InstancePaths) {
    this.owners = new Owners(paths);
    this.bundles = new Bundles(paths);
    this.calls = new SubmitCalls(this.owners);
  }

  /** Undefined if no dcapi has written here yet. A newer format is refused. */
  format(): number | undefined {
    const text = readText(this.paths.file('format'));
    const format = Number(text);
    if (format > FORMAT)
      throw new DcapiError('DAMAGED', `${this.paths.dir} has format ${format}, which needs a newer dcapi.`);
    return text ? format : undefined;
  }

  makeFolders(): void {
    makeDirs(this.paths.dir);
    for (const name of ['batches', 'store', 'hints', 'trash', 'leases'] as const) makeDir(this.paths.file(name));
  }

  make(): void {
    if (this.#made) return;
    this.makeFolders();
    this.remember('format', String(FORMAT));
    this.#made = true;
  }

  /** Records a fact about the instance unless it is recorded already, and returns the one that counts. */
  remember(name: 'format' | 'backend', value: string): string {
    const file = this.paths.file(name);
    if (!lstat(file) && createExclusive(file, `${value}\n`)) {
      for (const entry of [file, this.paths.dir, this.paths.workingDirectory]) syncFile(entry);
    }
    return readText(file)?.trim() || value;
  }

  get home(): Home {
    this.#home ??= { path: fs.realpathSync(this.paths.dir), inode: String(exactStat(this.paths.dir)?.ino) };
    return this.#home;
  }

  /** What has become of the instance since it submitted a job of this unit from `home`. */
  relocation(home: Home | undefined, unit: string): 'none' | 'moved' | 'copied' {
    if (!home || home.path === this.home.path) return 'none';
    const there = exactStat(home.path)?.ino;
    // Another mount may show this very directory under another path.
    if (String(there) === this.home.inode) return 'none';
    if (home.inode === this.home.inode) return 'moved';
    return lstat(path.join(home.path, shardOf(unit), unit)) ? 'copied' : 'moved';
  }

  /** The ids of all unit directories, whoever made them. */
  *directories(): Generator<string> {
    for (const shard of listDir(this.paths.dir).filter((name) => /^[0-9a-f]{2}$/.test(name))) {
      yield* listDir(this.paths.shard(shard)).filter((id) => UNIT_ID.test(id) && id.startsWith(shard));
    }
  }

  /** Does not bring back an instance that has been moved or deleted. */
  makeUnitDir(id: string): void {
    if (unlessMissing(() => makeDir(this.paths.unit(id)) ?? true)) return;
    makeDir(this.paths.shard(id));
    makeDir(this.paths.unit(id));
  }

  /** Makes a directory vanish in one step, and then deletes it. What a crash leaves in the trash goes later. */
  async discard(dir: string): Promise<void> {
    if (!lstat(dir)) return;
    const trashed = `${this.paths.file('trash')}/${nonce()}`;
    if (!lstat(this.paths.file('trash'))) makeDir(this.paths.file('trash'));
    if (moveTree(dir, trashed)) await removeTree(trashed);
  }
}
