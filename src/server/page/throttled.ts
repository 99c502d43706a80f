/** Work rests for this many times as long as it took, which keeps it to a tenth of a core. */
const REST_FACTOR = 10;
const LONGEST_REST_MS = 30_000;
/** Work this short needs no rest, so that a small instance's answers are always current. */
const CHEAP_MS = 50;

/** Shares the result of costly work, and repeats the work the less often the longer it takes. */
export class Throttled<T> {
  #result: Promise<T> | undefined;
  #restsUntil = 0;

  constructor(private readonly shortestRestMs: number = 0) {}

  /** With `isNeeded` false, the last result will do however old it is. */
  get(work: () => Promise<T>, isNeeded = true): Promise<T> {
    if (!this.#result || (isNeeded && performance.now() >= this.#restsUntil)) this.#result = this.#run(work);
    return this.#result;
  }

  async #run(work: () => Promise<T>): Promise<T> {
    const started = performance.now();
    this.#restsUntil = Infinity;
    try {
      return await work();
    } finally {
      const now = performance.now();
      this.#restsUntil =
        now + Math.max(this.shortestRestMs, Math.min(LONGEST_REST_MS, REST_FACTOR * (now - started - CHEAP_MS)));
    }
  }
}
