// The second half of `Master.map`.
import type { Engine } from '../engine/engine.js';
import type { Spec } from '../model/spec.js';
import { groupBy } from '../support/collections.js';
import type { Mapped } from './types.js';
import type { WorkUnit } from './work-unit.js';

/** `units` has the unit of each spec. Specs with the same key share one. */
export async function* settledRows<S extends Spec>(
  { watcher }: Engine,
  specs: S[],
  units: WorkUnit[],
  signal: AbortSignal | undefined,
): AsyncGenerator<Mapped<S>, void> {
  const indexes = groupBy(units.keys(), (index) => units[index]?.id);
  for await (const status of watcher.settled(units, signal)) {
    for (const index of indexes.get(status.id) ?? [])
      yield { ...status, index, spec: specs[index] as S, unit: units[index] as WorkUnit };
  }
}
