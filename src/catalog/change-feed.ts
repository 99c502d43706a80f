// Says which units have new journal entries, at the cost of one look for a batch that has none.
import { Journal, type Position } from '../storage/journal.js';
import { RoundRobin } from '../support/round-robin.js';
import type { Batch } from './batch.js';
import type { Catalog } from './catalog.js';
import type { UnitRecord } from './unit-record.js';

interface Seen {
  position: Position;
  /** The number of entries in each slot. Without it, every unit counts as changed at the batch's next change. */
  entries?: number[];
}

export class ChangeFeed {
  readonly #seen = new Map<number, Seen>();
  readonly #rounds = new RoundRobin(this.#seen);
  #size: number;

  /** It reports on the batches that are tracked, and on every unit that is created from now on. */
  constructor(
    private readonly catalog: Catalog,
    private readonly changed: (unit: UnitRecord) => void,
  ) {
    this.#size = catalog.size();
    if (this.#size > 0) this.track(catalog.batch(this.#size));
  }

  /** Reports the changes that come after the batch's last refresh. */
  track(batch: Batch): void {
    if (!this.#seen.has(batch.number)) this.#remember(batch);
  }

  /** As `track`, for a batch that has not been loaded. */
  trackFrom(number: number, position: Position): void {
    if (!this.#seen.has(number)) this.#seen.set(number, { position });
  }

  poll(number: number): void {
    const seen = this.#seen.get(number);
    if (!seen || Journal.isAt(this.catalog.instance.paths.batch(number), seen.position)) return;
    const batch = this.catalog.batch(number).refresh(true);
    this.#remember(batch);
    for (const unit of batch.units) if (unit && unit.lines.length !== seen.entries?.[unit.slot]) this.changed(unit);
  }

  pollNewBatches(): void {
    for (const size = this.catalog.size(); this.#size < size; this.#size += 1) {
      this.#seen.set(this.#size + 1, { position: { generation: 0, files: 0 } });
      this.poll(this.#size + 1);
    }
  }

  /** Polls the last batch, and the next few of the others, so that the cost does not grow with the instance. */
  pollSome(ms: number): void {
    this.poll(this.#size);
    this.#rounds.run(ms, (number) => this.poll(number));
  }

  pollAll(): void {
    for (const number of this.#seen.keys()) this.poll(number);
  }

  #remember(batch: Batch): void {
    const entries = Array.from(batch.units, (unit) => unit?.lines.length ?? 0);
    this.#seen.set(batch.number, { position: batch.journal.position, entries });
  }
}
