// A results folder, changed one row at a time and in step with its record. The caller holds the lock.
import { type BytePath, bytePath, fingerprint, join, lstat, makeDirs, removeTree } from './files.js';
import { placesOf } from './layout.js';
import type { ResultsPaths } from './paths.js';
import { CollectRecord, type Entry, type Swap } from './record.js';
import { Stager } from './stage.js';
import { discardOld, exchange } from './swap.js';

export type Owner = Pick<Entry, 'row' | 'unit' | 'run' | 'tag' | 'label' | 'command' | 'outputs'>;

export class ResultsFolder {
  /** Whether files that dcapi did not put there had to be set aside. */
  hasSetAside = false;
  readonly #record: CollectRecord;

  constructor(readonly paths: ResultsPaths) {
    this.#record = new CollectRecord(paths.record);
  }

  get entries(): ReadonlyMap<number, Entry> {
    return this.#record.entries;
  }

  /** No other row may be changed then, since the work directory still holds this one's files. */
  get isMidSwap(): boolean {
    return this.#record.pending !== undefined;
  }

  /** Finishes what a killed collect began, and forgets the rows whose files the user has deleted. */
  recover(): void {
    if (this.#record.pending) this.#finish(this.#record.pending);
    this.#emptyWorkDir();
    const filled = [...this.entries].filter(([, { places }]) => places.length > 0);
    const gone = filled.filter(([, { places }]) => !places.some((place) => this.has(place)));
    // Once the user has emptied the folder, the names that were only reserved are free again too.
    const isEmptied = gone.length > 0 && gone.length === filled.length;
    for (const [id] of isEmptied ? [...this.entries] : gone) this.#record.set(id, null);
  }

  has(name: string): boolean {
    return lstat(this.paths.result(name)) !== undefined;
  }

  isIntact({ files }: Entry): boolean {
    const root = bytePath(this.paths.dir);
    return files.every(([name, print]) => fingerprint(join(root, name as BytePath)) === print);
  }

  async put(
    id: number,
    owner: Owner,
    folder: string | null,
    sources: ReadonlyMap<string, string>,
    stager: Stager,
  ): Promise<void> {
    const files = await stager.stage(sources, folder).catch((error: unknown) => {
      this.#emptyWorkDir();
      throw error;
    });
    const outputs = [...sources.keys()];
    const places = placesOf(folder, outputs);
    this.#swap(id, { ...entryOf(owner, folder), outputs, places, files }, places);
  }

  /** From the flat layout. It copies what is there, because the unit may have been removed since. */
  async moveToFolder(id: number, entry: Entry, folder: string, signal: AbortSignal): Promise<void> {
    const ours = new Set(entry.files.map(([name]) => name));
    const present = entry.outputs.filter((name) => this.has(name));
    const sources = new Map(present.map((name) => [name, `${this.paths.dir}/${name}`]));
    const owner = { ...entry, run: this.isIntact(entry) ? entry.run : null };
    await this.put(id, owner, folder, sources, new Stager(this.paths, signal, (name) => ours.has(name)));
  }

  /** Removes a row's files, and whatever is at `unrecorded`. Its folder and its outputs' names stay reserved. */
  clear(id: number, owner: Owner, folder: string | null, unrecorded: string[] = []): void {
    this.#swap(id, { ...entryOf(owner, folder), run: null }, unrecorded);
  }

  close(): void {
    if (!this.isMidSwap) removeTree(this.paths.work);
    this.#record.close();
  }

  #swap(id: number, next: Entry, more: string[]): void {
    const swap = { id, next, vacate: [...new Set([...(this.entries.get(id)?.places ?? []), ...more])] };
    this.#record.begin(swap);
    this.#finish(swap);
  }

  #finish(swap: Swap): void {
    const { id, next } = swap;
    const earlier = this.entries.get(id);
    const conclude = (entry: Entry): void => {
      if (discardOld(this.paths, swap, earlier)) this.hasSetAside = true;
      this.#record.set(id, entry.folder === null && entry.places.length === 0 ? null : entry);
    };
    try {
      exchange(this.paths, swap);
    } catch (error) {
      // Files of either run may be there now. Recording them all lets the next swap remove them.
      const installed = next.places.filter((_, index) => !lstat(this.paths.incoming(index)));
      const places = [...new Set([...(earlier?.places ?? []), ...installed])];
      conclude({ ...next, run: null, places, files: [...(earlier?.files ?? []), ...next.files] });
      this.#emptyWorkDir();
      throw error;
    }
    conclude(next);
  }

  #emptyWorkDir(): void {
    removeTree(this.paths.work);
    makeDirs(this.paths.work);
  }
}

function entryOf({ row, unit, run, tag, label, command, outputs }: Owner, folder: string | null): Entry {
  return { row, unit, run, tag, label, command, collectedAt: Date.now(), folder, outputs, places: [], files: [] };
}
