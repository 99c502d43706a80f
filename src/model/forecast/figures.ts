// The figures that describe a pool to the simulation, and where each came from.
import type { BackendName } from '../schema.js';

export type Source = 'given' | 'measured' | 'pool' | 'config' | 'assumed';

export interface Figure {
  value: number;
  source: Source;
}

export interface PoolFigures<T = number> {
  slots: T;
  /** From a submit until the first job has a slot. */
  firstMatchSeconds: T;
  /** Between two negotiation cycles. */
  cycleSeconds: T;
  /** How long a slot takes one job after another without a new match. */
  claimSeconds: T;
  startsPerSecond: T;
  /** From the moment a job has a slot until it executes. */
  beforeSeconds: T;
  /** How much longer than its program an execution holds the slot. */
  afterSeconds: T;
  /** Between two members of a bundle. */
  memberSeconds: T;
  /** What it takes to create and submit a unit with a job of its own. */
  submitSeconds: T;
}

export type Known = { [Name in keyof PoolFigures]?: number | undefined };

const YEAR = 31_536_000;

/** The cycle and the claim are HTCondor's defaults. The slots are for a pool that shows none, as they come on demand. */
export const ASSUMED: Record<BackendName, PoolFigures> = {
  condor: {
    slots: 50,
    firstMatchSeconds: 10,
    cycleSeconds: 60,
    claimSeconds: 1200,
    startsPerSecond: 25,
    beforeSeconds: 0.4,
    afterSeconds: 0.1,
    memberSeconds: 0.003,
    submitSeconds: 0.00125,
  },
  local: {
    slots: 1,
    firstMatchSeconds: 0.2,
    cycleSeconds: 0,
    claimSeconds: YEAR,
    startsPerSecond: 300,
    beforeSeconds: 0.015,
    afterSeconds: 0.005,
    memberSeconds: 0.001,
    submitSeconds: 0.00125,
  },
};

/** Each figure comes from the first source that has it. */
export function chooseFigures(backend: BackendName, sources: [Source, Known][]): PoolFigures<Figure> {
  return mapFigures(ASSUMED[backend], (assumed, name): Figure => {
    const [source, known] = sources.find(([, each]) => each[name] !== undefined) ?? ['assumed', {} as Known];
    return { value: known[name] ?? assumed, source };
  });
}

export function mapFigures<A, B>(
  figures: PoolFigures<A>,
  change: (figure: A, name: keyof PoolFigures) => B,
): PoolFigures<B> {
  const names = Object.keys(figures) as (keyof PoolFigures)[];
  const entries = names.map((name) => [name, change(figures[name], name)]);
  return Object.fromEntries(entries) as Record<keyof PoolFigures, B>;
}

/** How long a slot does nothing useful between two jobs. */
export function overheadSeconds(backend: BackendName, { beforeSeconds, afterSeconds }: Known): number {
  return (beforeSeconds ?? ASSUMED[backend].beforeSeconds) + (afterSeconds ?? ASSUMED[backend].afterSeconds);
}

export function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ?? 0;
}
