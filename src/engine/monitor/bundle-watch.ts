// Tells which members of bundles have news, at the cost of one look for each bundle.
import type { UnitRecord } from '../../catalog/unit-record.js';
import { type Bundle, FRESH_MS } from '../../storage/bundles.js';
import { RoundRobin } from '../../support/round-robin.js';

interface Watched {
  /** By their places in the bundle. */
  units: Map<number, string>;
  /** What concerns all members. */
  state: string;
  /** Of the carrier. */
  events?: number;
}

/** With thousands of members to go, each look should serve many. */
const MORE_MS_A_MEMBER = 0.05;
const LONGEST_FRESH_MS = 180;
/** The time that each poll may spend on the bundles that are not executing. */
const BUDGET_MS = 1;

export class BundleWatch {
  readonly #watched = new Map<Bundle, Watched>();
  readonly #ofUnit = new Map<string, { bundle: Bundle; index: number }>();
  readonly #rounds = new RoundRobin(this.#watched);

  add({ id, member }: UnitRecord): void {
    if (this.#ofUnit.get(id)?.bundle === member?.bundle) return;
    this.delete(id);
    if (!member) return;
    const watched = this.#watched.get(member.bundle) ?? { units: new Map(), state: stateOf(member.bundle) };
    this.#watched.set(member.bundle, watched);
    watched.units.set(member.index, id);
    this.#ofUnit.set(id, member);
  }

  delete(id: string): void {
    const member = this.#ofUnit.get(id);
    if (!member) return;
    this.#ofUnit.delete(id);
    const units = this.#watched.get(member.bundle)?.units;
    if (!units?.delete(member.index) || units.size > 0) return;
    this.#watched.delete(member.bundle);
    member.bundle.freshMs = FRESH_MS;
  }

  /** Calls `changed` with each member that has news, and whether it has ended. */
  poll(changed: (id: string, hasEnded: boolean) => void): void {
    const fresh = Math.min(LONGEST_FRESH_MS, FRESH_MS + MORE_MS_A_MEMBER * this.#ofUnit.size);
    this.#rounds.run(BUDGET_MS, (bundle) => bundle.refresh(fresh));
    for (const [bundle, watched] of this.#watched) {
      const { log, carrier } = bundle.carrier.executingSince === undefined ? bundle : bundle.refresh(fresh);
      // News that comes in between two polls would be journaled a few members at a time.
      bundle.freshMs = fresh;
      const state = stateOf(bundle);
      if (log.running !== undefined && carrier.events !== watched.events) log.changed.add(log.running);
      for (const index of state === watched.state ? log.changed : watched.units.keys()) {
        const id = watched.units.get(index);
        if (id) changed(id, log.isOver(index) || carrier.end !== undefined);
      }
      log.changed.clear();
      Object.assign(watched, { state, events: carrier.events });
    }
  }
}

function stateOf({ log, carrier }: Bundle): string {
  return [log.done, carrier.end?.type, carrier.holdCount, carrier.hold?.code].join();
}
