// Repeats the simulation to find the expected time, its range, and what other bundles or slots would change.
import { LARGEST_BUNDLE, WORTH_TAKING_BACK } from '../bundle-sizes.js';
import type { BackendName } from '../schema.js';
import { type Figure, mapFigures, mean, type PoolFigures, quantile } from './figures.js';
import { type Bundling, jobsOf, type SimulatedJob, type Submitting } from './jobs.js';
import { type RunningJob, simulate } from './simulate.js';

export interface Workload extends Submitting {
  backend: BackendName;
  runTimes: number[];
  running: RunningJob[];
  heldSlots: number;
  /** The number of units in each job that is in the queue. */
  queued: number[];
  /** The units that have yet to be put into jobs. */
  unsubmitted: number;
  bundling: Bundling;
  canBundle: boolean;
}

export interface Prediction {
  seconds: number;
  lowSeconds: number;
  highSeconds: number;
  /** The fastest way to submit the units that have not started, or null if they cannot be bundled. */
  best: { bundle: number; seconds: number; autoSeconds: number } | null;
  /** With half and with double the slots. */
  otherSlots: { slots: number; seconds: number }[];
}

const SIZES = [1, 2, 3, 5, 10, 20, 30, 50, 100, 200, 500, 1000, 2000, LARGEST_BUNDLE];
/** A larger bundle keeps more units waiting behind a slow one, so it has to gain this much. */
const WORTHWHILE = 1.02;
/** Large campaigns vary little between runs, and so get fewer. */
const UNITS_SIMULATED = 100_000;
const MOST_RUNS = 40;
/** The factors by which a figure may well be off. */
const DOUBT = { known: 1.3, assumed: 2, runTimes: 1.05 };

export function predict(work: Workload, figures: PoolFigures<Figure>): Prediction {
  const pool = mapFigures(figures, ({ value }) => value);
  const seconds = expectedSeconds(work, pool);
  const [low, high] = [skewed(work, figures, -1), skewed(work, figures, 1)];
  const otherSlots = [Math.ceil(pool.slots / 2), 2 * pool.slots].filter((slots) => slots !== pool.slots);
  return {
    seconds,
    lowSeconds: Math.min(seconds, quantile(low, 0.1)),
    highSeconds: Math.max(seconds, quantile(high, 0.9)),
    best: bestBundle(work, pool),
    otherSlots: otherSlots.map((slots) => ({
      slots,
      seconds: expectedSeconds(within(work, slots), { ...pool, slots }),
    })),
  };
}

/** The jobs that run beyond this number of slots go back to the queue. */
function within(work: Workload, slots: number): Workload {
  const evicted = work.running.slice(slots).map(({ waiting }) => waiting + 1);
  return { ...work, running: work.running.slice(0, slots), queued: [...evicted, ...work.queued] };
}

export function expectedSeconds(work: Workload, pool: PoolFigures): number {
  return mean(runs(work, pool));
}

export function unitsOf({
  running,
  queued,
  unsubmitted,
}: Pick<Workload, 'running' | 'queued' | 'unsubmitted'>): number {
  return [...running.map(({ waiting }) => waiting + 1), ...queued].reduce((sum, units) => sum + units, unsubmitted);
}

function runs(work: Workload, pool: PoolFigures): number[] {
  const { backend, bundling, running } = work;
  const overheadSeconds = pool.beforeSeconds + pool.afterSeconds;
  const scenario = {
    pool,
    running,
    heldSlots: work.heldSlots,
    runTimes: work.runTimes.toSorted((a, b) => a - b),
    jobs: [
      ...work.queued.map((units): SimulatedJob => ({ units, queuedAt: 0 })),
      ...jobsOf(work.unsubmitted, bundling, work, { ...pool, overheadSeconds }),
    ],
    takeBackSeconds: typeof bundling === 'number' ? undefined : WORTH_TAKING_BACK[backend],
  };
  const count = Math.max(2, Math.min(MOST_RUNS, Math.floor(UNITS_SIMULATED / unitsOf(work))));
  return Array.from({ length: count }, (_, seed) => simulate(scenario, seed + 1));
}

/** The runs with every figure off in the same direction: -1 for faster, 1 for slower. */
function skewed(work: Workload, figures: PoolFigures<Figure>, direction: -1 | 1): number[] {
  const pool = mapFigures(figures, ({ value, source }, name) => {
    const factor = DOUBT[source === 'assumed' ? 'assumed' : 'known'] ** direction;
    if (name === 'slots') return source === 'assumed' ? Math.ceil(value / factor) : value;
    return name === 'startsPerSecond' || name === 'claimSeconds' ? value / factor : value * factor;
  });
  // A submit may just miss a negotiation cycle.
  if (direction > 0) pool.firstMatchSeconds += pool.cycleSeconds;
  const average = mean(work.runTimes);
  const variance = mean(work.runTimes.map((seconds) => (seconds - average) ** 2));
  const error = average > 0 ? Math.sqrt(variance / work.runTimes.length) / average : 0;
  const factor = (DOUBT.runTimes + error) ** direction;
  return runs({ ...work, runTimes: work.runTimes.map((seconds) => seconds * factor) }, pool);
}

function bestBundle(work: Workload, pool: PoolFigures): Prediction['best'] {
  const unsubmitted = unitsOf({ ...work, running: [] });
  if (!work.canBundle || unsubmitted < 2) return null;
  const secondsWith = (bundling: Bundling): number =>
    expectedSeconds({ ...work, queued: [], unsubmitted, bundling }, pool);
  const share = Math.min(LARGEST_BUNDLE, Math.ceil(unsubmitted / pool.slots));
  const sizes = [...SIZES.filter((size) => size < share), share];
  const tried = sizes.map((bundle) => ({ bundle, seconds: secondsWith(bundle) }));
  const fastest = Math.min(...tried.map(({ seconds }) => seconds));
  const best = tried.find(({ seconds }) => seconds <= fastest * WORTHWHILE);
  return best ? { ...best, autoSeconds: secondsWith('auto') } : null;
}
