// Keeps the instance small and quick to read. Nothing here changes an answer, so all of it may fail or be cut short.
import type { Catalog } from '../catalog/catalog.js';
import type { Hints } from '../storage/hints.js';
import type { Snapshots } from '../storage/snapshots.js';
import { writeSummary } from '../storage/summaries.js';
import { now, paced } from '../support/time.js';
import { removeEndedBundles } from './bundles/cleanup.js';
import type { JournalWriter } from './journal-writer.js';
import { cacheIfEnded } from './status-cache.js';

// A reader opens each file of a journal, and each counts against a quota.
const FILES_WORTH_COMPACTING = 12;
/** Pruning reads every summary, so it gets a twentieth of the time. */
const PRUNE_PAUSE = 20;
const SAVE_EVERY_MS = 5000;

export class Housekeeping {
  readonly #withDestroyed = new Set<number>();
  #pruneWanted = false;
  #pruneAt = 0;
  #saveAt = 0;

  constructor(
    private readonly catalog: Catalog,
    private readonly writer: JournalWriter,
    private readonly snapshots: Snapshots,
    private readonly hints: Hints,
  ) {}

  noteDestroyed(batch: number): void {
    this.#withDestroyed.add(batch);
    this.#pruneWanted = true;
  }

  async pruneIfDue(): Promise<void> {
    if (!this.#pruneWanted || now() < this.#pruneAt) return;
    const began = now();
    this.#pruneWanted = false;
    try {
      if (!(await this.snapshots.prune(() => this.catalog.snapshotsInUse()))) this.#pruneWanted = true;
    } catch {
      this.#pruneWanted = true;
    }
    this.#pruneAt = now() + PRUNE_PAUSE * (now() - began);
  }

  /** After a query. The summary of a busy batch is out of date at once, so saving it often would be a waste. */
  saveSummariesNowAndThen(): void {
    if (now() < this.#saveAt) return;
    this.#saveAt = now() + SAVE_EVERY_MS;
    this.#saveSummaries();
  }

  #saveSummaries(): void {
    const { unsavedSummaries, instance } = this.catalog;
    try {
      for (const [number, summary] of unsavedSummaries) {
        writeSummary(instance.paths.batch(number), summary, instance.owners.temporary());
        unsavedSummaries.delete(number);
      }
    } catch {
      // The instance may be read-only, or somebody else's.
    }
  }

  /** Summarizes the batches that this process has filled, so that it need not load them again when it closes. */
  async summarizeFullBatches(): Promise<void> {
    if (this.writer.written.size < 2) return;
    const size = this.catalog.size();
    await this.#summarize([...this.writer.written].filter((number) => number < size));
  }

  async beforeClose(): Promise<void> {
    const wrote = this.writer.written.size > 0;
    this.writer.flushHints();
    await this.#summarize([...this.writer.written]);
    if (wrote) await removeEndedBundles(this.catalog);
    this.#pruneAt = 0;
    await this.pruneIfDue();
    if (wrote) this.hints.tidy((number) => this.catalog.hasRunningUnits(number));
    this.#saveSummaries();
  }

  async #summarize(numbers: number[]): Promise<void> {
    await paced(numbers, (number) => {
      const batch = this.catalog.batch(number);
      // A destroyed unit's spec may hold secrets, and only a compaction takes it off the disk.
      if (this.#withDestroyed.delete(number) || batch.journal.position.files > FILES_WORTH_COMPACTING)
        this.writer.compact(batch);
      cacheIfEnded(batch, this.catalog.summary(number));
      this.writer.written.delete(number);
      this.#saveSummaries();
    });
  }
}
