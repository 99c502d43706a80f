// Prints the JSON lines of a wait in the units' order, each as soon as it and all before it have succeeded.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Status, WorkUnit } from '../../index.js';
import type { Output } from './output.js';

const PAUSE_MS = 100;

export class EarlyResults {
  readonly #printed = new Set<string>();

  constructor(private readonly out: Output) {}

  /** Runs until the signal aborts, and never rejects. A unit that has failed may yet be retried, so its line waits. */
  async follow(units: WorkUnit[], latest: ReadonlyMap<string, Status>, signal: AbortSignal): Promise<void> {
    for (let next = 0; await sleep(PAUSE_MS, true, { signal }).catch(() => false); ) {
      const ready: Status[] = [];
      for (; next < units.length; next += 1) {
        const status = latest.get(units[next]?.id ?? '');
        if (!status?.result?.ok) break;
        ready.push(status);
        this.#printed.add(status.id);
      }
      this.out.statuses(ready);
    }
  }

  printRest(statuses: Status[]): void {
    this.out.statuses(statuses.filter(({ id }) => !this.#printed.has(id)));
  }
}
