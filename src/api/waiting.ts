// Waits for many units at once, for `Master.map` and `Master.waitAll`.
import type { Engine } from '../engine/engine.js';
import { checkOptions } from '../model/filter.js';
import type { Spec } from '../model/spec.js';
import type { Status } from '../model/status.js';
import { groupBy } from '../support/collections.js';
import { throwIfAborted } from '../support/time.js';
import type { Mapped } from './types.js';
import { checkUnits, type Waiting, type WorkUnit } from './work-unit.js';

/** `units` has the unit of each spec. Specs with the same key share one. */
export async function* settledRows<S extends Spec>(
  { watcher }: Engine,
  specs: S[],
  units: WorkUnit[],
  signal: AbortSignal | undefined,
): AsyncGenerator<Mapped<S>[], void> {
  const indexes = groupBy(units.keys(), (index) => units[index]?.id);
  for await (const statuses of watcher.settled(units, signal)) {
    const rows: Mapped<S>[] = [];
    for (const status of statuses) {
      for (const index of indexes.get(status.id) ?? [])
        rows.push({ index, spec: specs[index] as S, unit: units[index] as WorkUnit, ...status });
    }
    yield rows;
  }
}

export async function settledStatuses(
  { watcher }: Engine,
  units: readonly WorkUnit[],
  options: Waiting,
): Promise<Status[]> {
  checkOptions('option', options, ['signal']);
  checkUnits(units);
  throwIfAborted(options.signal);
  const statuses = new Map<string, Status>();
  for await (const some of watcher.settled(units, options.signal))
    for (const status of some) statuses.set(status.id, status);
  return units.map(({ id }) => statuses.get(id) as Status);
}
