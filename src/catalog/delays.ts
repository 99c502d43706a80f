// The delays that this instance has seen on a back end.
import { type Known, overheadSeconds } from '../model/forecast/figures.js';
import { measureDelays, measureFirstWait } from '../model/forecast/measure.js';
import type { BackendName } from '../model/schema.js';
import type { Catalog } from './catalog.js';
import { type PlacedExecution, recentExecutions, SAMPLES } from './executions.js';

/** Units of one kind have the same files to lay out, so `own` executions come first, and any others fill the gaps. */
export function measuredDelays(catalog: Catalog, backend: BackendName, slots: number, own: PlacedExecution[]): Known {
  const all = recentExecutions(catalog);
  const known = { ...delaysOf(all, backend, slots), ...delaysOf(own, backend, slots) };
  const wait = measureFirstWait(on(backend, all), all.length < SAMPLES);
  return { ...known, firstMatchSeconds: wait && Math.max(0, wait - (known.beforeSeconds ?? 0)) };
}

/** The overhead that `measuredDelays` comes to. It reads no other units if `own` executions show it. */
export function jobOverhead(catalog: Catalog, backend: BackendName, slots: number, own: PlacedExecution[]): number {
  const known = delaysOf(own, backend, slots);
  const isKnown = known.beforeSeconds !== undefined;
  return overheadSeconds(backend, isKnown ? known : delaysOf(recentExecutions(catalog), backend, slots));
}

function delaysOf(executions: PlacedExecution[], backend: BackendName, slots: number): Known {
  const known = measureDelays(on(backend, executions), backend === 'local' ? slots : 1);
  return Object.fromEntries(Object.entries(known).filter(([, value]) => value !== undefined));
}

function on(backend: BackendName, executions: PlacedExecution[]): PlacedExecution[] {
  return executions.filter((execution) => execution.backend === backend);
}
