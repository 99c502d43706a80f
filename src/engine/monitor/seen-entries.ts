import type { UnitRecord } from '../../catalog/unit-record.js';

/** Spares the monitor a look for its own verdicts, and for acknowledgements, which change no status. */
export class SeenEntries {
  readonly #counts = new WeakMap<UnitRecord, number>();

  note(unit: UnitRecord): void {
    this.#counts.set(unit, unit.lines.length);
  }

  hasNews(unit: UnitRecord): boolean {
    const seen = this.#counts.get(unit);
    return (
      seen === undefined || unit.isCleared || unit.lines.slice(seen).some((json) => !json.startsWith('{"type":"ack"'))
    );
  }
}
