// A row for each unit, in memory while a page is open. Listing 100,000 units takes seconds, so they are read once, and
// then only their changes are. A watch consumes no events.
import { randomUUID } from 'node:crypto';
import type { Master } from '../../index.js';
import { Pace, sleep } from '../../support/time.js';
import { type IndexedRow, indexedRowOf } from './rows.js';
import { Throttled } from './throttled.js';

const KEPT_UNUSED_MS = 120_000;
/** A small instance is read in this time, so that its first answer is complete. */
const FIRST_WAIT_MS = 700;
const COUNT_EVERY_MS = 3000;
/** A unit whose directory was deleted by hand is counted but never comes, so the count may not be reached. */
const LONGEST_GAP_MS = 5000;

export class UnitIndex {
  #reading: Reading | undefined;
  #unused: NodeJS.Timeout | undefined;

  constructor(private readonly master: Master) {}

  /** Starts to follow the units if nothing does. A failed reading throws once, and the next call starts anew. */
  async open(): Promise<Reading> {
    clearTimeout(this.#unused);
    this.#unused = setTimeout(() => this.close(), KEPT_UNUSED_MS).unref();
    this.#reading ??= new Reading(this.master);
    const reading = this.#reading;
    await reading.ready();
    if (!reading.failure) return reading;
    if (reading === this.#reading) this.close();
    throw reading.failure;
  }

  close(): void {
    clearTimeout(this.#unused);
    this.#reading?.stop();
    this.#reading = undefined;
  }
}

export class Reading {
  failure: unknown;
  readonly #byId = new Map<string, IndexedRow>();
  readonly #stop = new AbortController();
  readonly #firstWaitEnds = Date.now() + FIRST_WAIT_MS;
  readonly #counting = new Throttled<void>(COUNT_EVERY_MS);
  readonly #id = randomUUID();
  #changes = 0;
  #loading = true;
  #lastAddedAt = Date.now();
  #total: number | undefined;

  constructor(private readonly master: Master) {
    this.#follow().catch(this.#fail);
  }

  /** Differs after each change. */
  get version(): string {
    return `${this.#id} ${this.#changes} ${this.isLoading()}`;
  }

  /** The current units of one owner, or of all. */
  rows(owner: string | undefined): IndexedRow[] {
    return [...this.#byId.values()].filter((row) => !row.superseded && (owner === undefined || row.owner === owner));
  }

  async ready(): Promise<void> {
    this.#counting.get(() => this.#compareCount()).catch(this.#fail);
    while (this.isLoading() && !this.failure && Date.now() < this.#firstWaitEnds) await sleep(20);
  }

  stop(): void {
    this.#stop.abort();
  }

  readonly #fail = (error: unknown): void => {
    this.failure ??= error;
  };

  isLoading(): boolean {
    this.#loading &&=
      this.#total === undefined || (this.#byId.size < this.#total && Date.now() < this.#lastAddedAt + LONGEST_GAP_MS);
    return this.#loading;
  }

  async #follow(): Promise<void> {
    const pace = new Pace();
    for await (const status of this.master.watch({ signal: this.#stop.signal })) {
      if (!this.#byId.has(status.id)) this.#lastAddedAt = Date.now();
      this.#byId.set(status.id, indexedRowOf(status));
      this.#changes += 1;
      if (pace.due) await pace.turn();
    }
  }

  /** A watch says nothing of a destroyed unit, so the count has to give it away. */
  async #compareCount(): Promise<void> {
    const known = Math.max(this.#byId.size, this.#total ?? 0);
    this.#total = (await this.master.counts()).total;
    if (known <= this.#total) return;
    const gone = new Map(this.#byId);
    for (const { id } of await this.master.list()) gone.delete(id);
    // A row that has changed meanwhile belongs to a new unit with the same key.
    for (const [id, row] of gone) if (this.#byId.get(id) === row) this.#byId.delete(id);
    this.#changes += 1;
  }
}
