import { openBox } from '../../box/box.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import type { Log } from '../../config/logger.js';
import { watchPaths } from '../../support/watch.js';

// Watches are scarce, and shared with all of the user's programs. Polling serves the other units.
const MAX_UNITS = 256;

/** Watches the boxes of executing units. */
export class BoxWatch {
  readonly #stops = new Map<string, () => void>();

  constructor(
    private readonly log: Log,
    private readonly changed: (id: string) => void,
  ) {}

  add({ id, paths }: UnitRecord): void {
    if (this.#stops.has(id) || this.#stops.size >= MAX_UNITS) return;
    const boxes = [paths.named('ClientMessageBox'), paths.named('SubresultBox')];
    const failed = (error: unknown): void => this.log('info', `Cannot watch ${paths.dir}, and will poll it: ${error}`);
    this.#stops.set(id, () => {});
    try {
      for (const box of boxes) openBox(box);
      this.#stops.set(
        id,
        watchPaths(boxes, () => this.changed(id), failed),
      );
    } catch (error) {
      failed(error);
    }
  }

  delete(id: string): void {
    this.#stops.get(id)?.();
    this.#stops.delete(id);
  }
}
