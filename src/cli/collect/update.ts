// Brings a results folder up to date, row by row.
import { DcapiError, messageOf } from '../../errors.js';
import { paced } from '../../support/time.js';
import { isAbort, type Session } from '../session.js';
import { type Placement, planLayout } from './layout.js';
import { matchRows } from './match.js';
import type { ResultsFolder } from './results-folder.js';
import type { Row } from './rows.js';
import { Stager } from './stage.js';

export interface Tally {
  copied: number;
  unchanged: number;
  usesFolders: boolean;
  /** For each row whose outdated outputs were removed, where they were. */
  removed: string[][];
  /** The folders into which rows of earlier collects were moved. */
  moved: string[];
  /** Files that dcapi has no record of, under the name of an output that did not come. */
  suspect: string[];
}

export class Update {
  readonly #tally: Tally = { copied: 0, unchanged: 0, usesFolders: false, removed: [], moved: [], suspect: [] };
  readonly #stager: Stager;

  constructor(
    private readonly session: Session,
    private readonly results: ResultsFolder,
  ) {
    this.#stager = new Stager(results.paths, session.signal);
  }

  /** Once the session's signal has aborted, it copies nothing more, but still removes what is outdated. */
  async run(rows: Row[]): Promise<Tally> {
    const { results } = this;
    const { signal } = this.session;
    const matched = matchRows(rows, results.entries);
    const { placements, moves, inTheWay } = planLayout(matched, results.entries);
    await paced(inTheWay, (id) => {
      const entry = results.entries.get(id);
      if (!entry) return;
      results.clear(id, entry, entry.folder);
      if (signal.aborted || !matched.get(id)?.sources) this.#tally.removed.push(entry.places);
    });
    await paced(moves, ({ id, entry, folder }) =>
      this.#attempt(`Cannot move the outputs of ${entry.label} into a folder`, undefined, async () => {
        if (signal.aborted) return;
        await results.moveToFolder(id, entry, folder, signal);
        this.#tally.moved.push(folder);
      }),
    );
    await paced(placements, async (placement) => {
      await this.#attempt('Cannot collect its outputs', placement.row, () => this.#copy(placement));
      await this.#attempt('Cannot remove outdated outputs', placement.row, async () => this.#removeOutdated(placement));
    });
    return this.#tally;
  }

  async #copy({ id, row, folder }: Placement): Promise<void> {
    if (!row.sources || this.session.signal.aborted) return;
    const entry = this.results.entries.get(id);
    if (entry?.run === row.run && entry.folder === folder && this.results.isIntact(entry))
      this.#tally.unchanged += row.sources.size;
    else {
      await this.results.put(id, row, folder, row.sources, this.#stager);
      this.#tally.copied += row.sources.size;
    }
    this.#tally.usesFolders ||= folder !== null;
  }

  #removeOutdated({ id, row, folder }: Placement): void {
    const { results } = this;
    const entry = results.entries.get(id);
    if (entry?.run === row.run) return;
    if (entry && entry.places.length > 0) {
      results.clear(id, row, folder);
      this.#tally.removed.push(entry.places);
    } else if (folder === null) {
      for (const name of row.outputs) if (results.has(name)) this.#tally.suspect.push(name);
    } else if (!entry && row.outputs.some((name) => results.has(`${folder}/${name}`))) {
      // It has the row's name and the row's outputs, so it was collected without a record.
      results.clear(id, row, folder, [folder]);
      this.#tally.removed.push([folder]);
    } else if (!entry && !row.sources) results.clear(id, row, folder);
  }

  /** A failure of one row is reported, and does not stop the others. */
  async #attempt(what: string, row: Row | undefined, work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (cause) {
      if (this.results.isMidSwap) throw cause;
      if (this.session.signal.aborted && isAbort(cause)) return;
      const error = new DcapiError('STORAGE', `${what}: ${messageOf(cause)}.`, { cause });
      this.session.report(error, row && { name: row.name, id: row.unit });
    }
  }
}
