/** Goes round a changing collection of ids, a little at a time. */
export class RoundRobin<T> {
  #cursor: Iterator<T> | undefined;

  constructor(private readonly ids: { size: number; keys(): Iterator<T> }) {}

  /** Visits ids for about `ms`: at least one, and none twice. */
  run(ms: number, visit: (id: T) => void): void {
    const until = performance.now() + ms;
    for (let left = this.ids.size; left > 0; left -= 1) {
      let next = this.#cursor?.next();
      if (!next || next.done) {
        this.#cursor = this.ids.keys();
        next = this.#cursor.next();
      }
      if (next.done) return;
      visit(next.value);
      if (performance.now() > until) return;
    }
  }
}
