// Tells whether units that have jobs of their own on a pool are short enough to gain from bundles.
import type { Backends } from '../../backends/backends.js';
import type { Catalog } from '../../catalog/catalog.js';
import { lastExecution } from '../../catalog/executions.js';
import { mean, overheadSeconds } from '../../model/forecast/figures.js';
import { measureDelays, runTimesOf } from '../../model/forecast/measure.js';
import { canBundle } from '../bundles/bundler.js';

const FEWEST_UNITS = 20;
const FEWEST_RUN_TIMES = 10;
const UNITS_READ = 200;
const ALWAYS_SHORT_SECONDS = 2;
/** A unit is short if the overhead of its job is more than a fifth of its run time. */
const TIMES_THE_OVERHEAD = 5;

/** Their mean run time if they are short, going by those that have ended after `since`. Otherwise null. */
export function shortRunTime(
  catalog: Catalog,
  backends: Backends,
  all: readonly { id: string }[],
  since: Date,
): number | null {
  if (all.length < FEWEST_UNITS) return null;
  // Jobs start in order, but the first rows may be reused ones, so the sample has the front and a spread of the rest.
  const step = Math.ceil(all.length / UNITS_READ);
  const units = all
    .filter((_, index) => index < UNITS_READ || index % step === 0)
    .flatMap(({ id }) => catalog.find(id) ?? [])
    .filter((unit) => !unit.isDestroyed && !unit.damage);
  const pool = backends.named('condor');
  if (units.some(({ spec, history }) => history.limits.bundle !== undefined || !canBundle(pool, spec))) return null;
  const executions = units
    .flatMap((unit) => lastExecution(unit) ?? [])
    .filter(({ backend, endedAt }) => backend === 'condor' && endedAt * 1000 >= since.getTime());
  const runTimes = runTimesOf(executions);
  if (runTimes.length < FEWEST_RUN_TIMES) return null;
  const overhead = overheadSeconds('condor', measureDelays(executions, 1));
  return mean(runTimes) < Math.max(ALWAYS_SHORT_SECONDS, TIMES_THE_OVERHEAD * overhead) ? mean(runTimes) : null;
}
