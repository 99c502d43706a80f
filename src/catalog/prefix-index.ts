const LENGTH = 8;
// Searching the text is quicker than building a map, for as long as a command looks up only a few units.
const SEARCHES_BEFORE_MAP = 30;

/** How an id or a row stands in a summary. */
export function prefixOf(hash: string): string {
  return ` ${hash.slice(0, LENGTH)}`;
}

/** Says which batches may hold a unit, by the first characters of its id or its row. */
export class PrefixIndex {
  readonly #texts: [batch: number, prefixes: string][] = [];
  readonly #map = new Map<number, number | number[]>();
  #mapped = 0;
  #searches = 0;

  get hasMap(): boolean {
    return this.#mapped > 0;
  }

  add(batch: number, prefixes: string): void {
    this.#texts.push([batch, prefixes]);
  }

  /** `start` may be shorter than a prefix. */
  batchesWith(start: string): number[] {
    const prefix = prefixOf(start);
    if (start.length < LENGTH || ++this.#searches <= SEARCHES_BEFORE_MAP)
      return this.#texts.flatMap(([batch, prefixes]) => (prefixes.includes(prefix) ? batch : []));
    for (; this.#mapped < this.#texts.length; this.#mapped += 1) {
      const [batch, prefixes] = this.#texts[this.#mapped] as [number, string];
      for (let at = 0; at < prefixes.length; at += LENGTH + 1)
        this.#put(numberOf(prefixes.slice(at, at + LENGTH + 1)), batch);
    }
    const found = this.#map.get(numberOf(prefix)) ?? [];
    return typeof found === 'number' ? [found] : found;
  }

  #put(key: number, batch: number): void {
    const others = this.#map.get(key);
    if (others === undefined) this.#map.set(key, batch);
    else if (typeof others === 'number') this.#map.set(key, others === batch ? batch : [others, batch]);
    else if (others.at(-1) !== batch) others.push(batch);
  }
}

// As a 32-bit integer, which takes no memory of its own.
function numberOf(prefix: string): number {
  return Number.parseInt(prefix, 16) | 0;
}
