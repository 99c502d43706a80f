import { DcapiError } from '../errors.js';
import { highest } from '../support/collections.js';
import { createExclusive, listDir, readText } from '../support/files.js';
import { applyEntry, emptyHistory, type History } from './history.js';
import type { UnitPaths } from './paths.js';
import { type Entry, type NewEntry, parseEntry } from './stored.js';

/** A unit's numbered entries. Each is created whole and exclusively, so of two racing writers one must read again. */
export class Journal {
  readonly history: History = emptyHistory();
  #length = 0;

  constructor(private readonly paths: UnitPaths) {}

  get length(): number {
    return this.#length;
  }

  /** Reads the new entries, and returns all the names in their directory. Listing it also refreshes an NFS cache. */
  read(): string[] {
    const names = listDir(this.paths.ours);
    const last = highest(names.map((name) => (name.endsWith('.json') ? Number(name.slice(0, -5)) : 0)));
    for (; this.#length < last; this.#length += 1) {
      const file = this.paths.entry(this.#length + 1);
      const json = readText(file);
      if (json === undefined) throw new DcapiError('DAMAGED', `${file} is missing from the journal`);
      // A power cut empties entries that were not synced. All up to a job's id are, before that job may start.
      const unwritten = /^\0*$/.test(json) && this.history.attempts.some(({ job }) => job);
      if (!unwritten) applyEntry(this.history, parseEntry(json, file));
    }
    return names;
  }

  /** False if another process wrote first. */
  append(entry: NewEntry, temporary: string): boolean {
    const stamped: Entry = { ...entry, at: Date.now() };
    if (!createExclusive(this.paths.entry(this.#length + 1), JSON.stringify(stamped), temporary)) return false;
    this.#length += 1;
    applyEntry(this.history, stamped);
    return true;
  }
}
