// Takes in unit directories that no journal knows: those of format 1, and those of the C master. It can be killed and
// run again, also by several processes at once, because creating a unit whose id is taken does nothing.
import fs from 'node:fs';
import type { Catalog } from '../catalog/catalog.js';
import type { Config } from '../config/config.js';
import { hasCode, messageOf } from '../errors.js';
import { SERIALIZED, UNIT_ID } from '../model/names.js';
import { type Entry, FORMAT } from '../model/schema.js';
import type { Digests } from '../storage/digests.js';
import { readCUnit } from '../storage/legacy/c-unit.js';
import { isFormat1, oldTagOf, readFormat1, removeFormat1Records } from '../storage/migrations/format-1.js';
import { OldWork } from '../storage/migrations/format-1-work.js';
import { chunks } from '../support/collections.js';
import { listDir, lstat, readText, replaceFile, syncFile, unlink } from '../support/files.js';
import { paced } from '../support/time.js';
import type { JournalWriter } from './journal-writer.js';

export class Importer {
  #scanned: Promise<void> | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly writer: JournalWriter,
    private readonly config: Config,
    private readonly digests: Digests,
  ) {}

  /** Brings the instance to the current format. */
  async migrate(): Promise<void> {
    const { instance } = this.catalog;
    const { paths } = instance;
    const format = instance.format();
    if (format === FORMAT && !lstat(paths.file('migrating'))) return;
    // A master of the old version may go on creating units for as long as it lives.
    const oldIsAtWork = instance.owners.all().some((owner) => instance.owners.isLiveOldVersion(owner));
    const ids = [...instance.directories()];
    if (ids.length === 0 && format === undefined) return;
    instance.makeFolders();
    if (oldIsAtWork) fs.writeFileSync(paths.file('migrating'), '');
    await this.#import(format === FORMAT ? ids.filter((id) => !this.catalog.find(id)) : ids);
    if (!oldIsAtWork) unlink(paths.file('migrating'));
    if (format === FORMAT) return;
    // Each unit had a hard link to its program's snapshot, and keeps that.
    for (const name of listDir(paths.file('store'))) if (/^\w+$/.test(name)) unlink(paths.snapshot(name));
    replaceFile(paths.file('format'), `${FORMAT}\n`, instance.owners.temporary());
    for (const entry of [paths.file('format'), paths.dir]) syncFile(entry);
  }

  /** The C master may have added units since. It can save them only in an instance that is named by a UUID. */
  async findCUnits(): Promise<void> {
    const { instance } = this.catalog;
    if (!UNIT_ID.test(instance.paths.instance.toLowerCase())) return;
    this.#scanned ??= this.#import([...instance.directories()].filter((id) => !this.catalog.find(id)));
    await this.#scanned;
  }

  /** Takes in the unit with this id, if its directory has appeared since. */
  findUnit(id: string): Promise<void> | undefined {
    const dir = this.catalog.instance.paths.unit(id);
    if (!UNIT_ID.test(id) || !lstat(dir) || this.catalog.find(id)) return undefined;
    return isFormat1(dir) || lstat(`${dir}/${SERIALIZED}`) ? this.#import([id]) : undefined;
  }

  async #import(ids: string[]): Promise<void> {
    if (ids.length === 0) return;
    const { instance } = this.catalog;
    const work = new OldWork(instance.paths, this.digests);
    instance.makeFolders();
    for (const some of chunks(await this.#oldestFirst(ids), 500)) {
      const units: { id: string; entries: Entry[] }[] = [];
      await paced(some, async (id) => {
        if (this.catalog.find(id)) return;
        const entries = await this.#read(work, id);
        if (lstat(instance.paths.unit(id))) units.push({ id, entries });
      });
      this.writer.create(units);
      const imported = some.flatMap((id) => this.catalog.find(id) ?? []);
      await this.writer.sync(imported);
      // The files of a damaged unit stay, for whoever wants to rescue something.
      await paced(imported, (unit) => unit.damage || removeFormat1Records(unit.dir));
    }
  }

  async #oldestFirst(ids: string[]): Promise<string[]> {
    const ages = new Map<string, number>();
    await paced(ids, (id) => {
      const dir = this.catalog.instance.paths.unit(id);
      const createdAt = Number(/"createdAt":([\d.]+)/.exec(readText(`${dir}/.dcapi/spec.json`) ?? '')?.[1]);
      ages.set(id, createdAt || (lstat(`${dir}/${SERIALIZED}`)?.mtimeMs ?? 0));
    });
    return ids.toSorted((a, b) => (ages.get(a) ?? 0) - (ages.get(b) ?? 0));
  }

  async #read(work: OldWork, id: string): Promise<Entry[]> {
    const { instance } = this.catalog;
    const dir = instance.paths.unit(id);
    try {
      return isFormat1(dir) ? await readFormat1(instance, this.config, work, id) : readCUnit(this.config, dir);
    } catch (error) {
      // Another process may have imported it, and deleted its old records, while we read them.
      if (!hasCode(error, 'DAMAGED') && !this.catalog.find(id)) throw error;
      return [{ type: 'damaged', at: Date.now(), tag: oldTagOf(instance, id), reason: messageOf(error) }];
    }
  }
}
