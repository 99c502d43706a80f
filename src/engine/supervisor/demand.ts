// Finds the units that need a supervisor. It reads only the batches that have running units.
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import type { StatusSync } from '../status-sync.js';
import { needsSupervisor } from './need.js';

export interface DemandOptions {
  /** Default: all batches. */
  batches?: Iterable<number>;
  /** Also finds the units whose submit has not finished, since their jobs stay on hold if the submitter dies. */
  midSubmit?: boolean;
}

export function firstInNeed(
  catalog: Catalog,
  sync: StatusSync,
  { batches, midSubmit }: DemandOptions = {},
): UnitRecord | undefined {
  const { owners, calls } = catalog.instance;
  const unfinished = new Set(owners.all().flatMap((owner) => [...calls.unfinished(owner).keys()]));
  const active = new Map<string, boolean>();
  const isActive = (call: string): boolean =>
    active.get(call) ?? active.set(call, calls.isActive(call)).get(call) === true;
  const isInNeed = (unit: UnitRecord): boolean => {
    if (unit.damage) return false;
    if (unit.attempt?.waiting) return sync.load(unit, true)?.status.blocked === false;
    const call = unit.attempt?.call;
    const beingSubmitted = call !== undefined && isActive(call);
    const isHalfDone = midSubmit === true && (beingSubmitted || unfinished.has(call ?? ''));
    return (isHalfDone || needsSupervisor(unit.history, beingSubmitted)) && !unit.lostItsDirectory;
  };
  for (const number of batches ?? Array.from({ length: catalog.size() }, (_, index) => index + 1)) {
    const unit = catalog.hasRunningUnits(number) && catalog.batch(number).present().find(isInNeed);
    if (unit) return unit;
  }
  return undefined;
}
