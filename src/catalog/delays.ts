// The delays that this instance has seen on a back end.
import type { Known } from '../model/forecast/figures.js';
import { measureDelays, measureFirstWait } from '../model/forecast/measure.js';
import type { BackendName } from '../model/schema.js';
import type { Catalog } from './catalog.js';
import { type PlacedExecution, recentExecutions, SAMPLES } from './executions.js';

/** Units of one kind have the same files to lay out, so `own` executions come first, and any others fill the gaps. */
export function measuredDelays(catalog: Catalog, backend: BackendName, slots: number, own: PlacedExecution[]): Known {
  const isHere = (execution: PlacedExecution): boolean => execution.backend === backend;
  const measure = (executions: PlacedExecution[]): [string, number | undefined][] => {
    const known = measureDelays(executions.filter(isHere), backend === 'local' ? slots : 1);
    return Object.entries(known).filter(([, value]) => value !== undefined);
  };
  const all = recentExecutions(catalog);
  const known: Known = Object.fromEntries([...measure(all), ...measure(own)]);
  const wait = measureFirstWait(all.filter(isHere), all.length < SAMPLES);
  return { ...known, firstMatchSeconds: wait && Math.max(0, wait - (known.beforeSeconds ?? 0)) };
}
