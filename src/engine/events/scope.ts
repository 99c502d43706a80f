/** Which units `process` covers. */
export class Scope {
  /** The `submit` calls under way, whose units may not exist yet. */
  submits = 0;
  readonly ids = new Set<string>();
  readonly #listeners = new Set<(id: string) => void>();

  /** Without an `InstanceUUID`, two scripts in one folder share an instance, and must not take each other's results. */
  constructor(readonly everything: boolean) {}

  /** Takes in a unit that this master has created, asked for by name or key, or started. */
  add(id: string): void {
    if (this.everything) return;
    this.ids.add(id);
    for (const listener of this.#listeners) listener(id);
  }

  /** Tells `listener` of the units so far and of each new one, until the function returned is called. */
  share(listener: (id: string) => void): () => void {
    for (const id of this.ids) listener(id);
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
