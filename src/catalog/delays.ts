// The delays that this instance has seen on a back end.
import type { Known } from '../model/forecast/figures.js';
import { measureDelays } from '../model/forecast/measure.js';
import type { BackendName } from '../model/schema.js';
import type { Catalog } from './catalog.js';
import { type PlacedExecution, recentExecutions } from './executions.js';

/** Units of one kind have the same files to lay out, so `own` executions come first, and any others fill the gaps. */
export function measuredDelays(catalog: Catalog, backend: BackendName, slots: number, own: PlacedExecution[]): Known {
  const measure = (executions: PlacedExecution[]): [string, number | undefined][] => {
    const here = executions.filter((each) => each.backend === backend);
    const known = measureDelays(here, backend === 'local' ? slots : 1);
    return Object.entries(known).filter(([, value]) => value !== undefined);
  };
  return Object.fromEntries([...measure(recentExecutions(catalog)), ...measure(own)]);
}
