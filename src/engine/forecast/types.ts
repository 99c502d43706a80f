import type { Figure, PoolFigures } from '../../model/forecast/figures.js';
import type { Prediction } from '../../model/forecast/forecast.js';
import type { BackendName } from '../../model/schema.js';
import type { Spec } from '../../model/spec.js';

/** Specs that have yet to be submitted, or a tag that is under way. */
export type ForecastSubject = readonly Spec[] | { tag: string };

export interface ForecastOptions {
  /** One unit's run time, in seconds or as in `'5min'`. It replaces the measured ones. */
  runTime?: number | string | undefined;
  rerun?: boolean | undefined;
  /** False if the specs would go to `submit`, which reuses only those with a key. */
  sweep?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

export interface Forecast extends Prediction {
  backend: BackendName;
  /** How many units have yet to end. */
  units: number;
  /** How many specs are left out, because a unit already does their work. */
  reused: number;
  /** The setting that the expected time is for. */
  bundle: number | 'auto';
  /** Null if there is nothing to run. */
  figures: (PoolFigures<Figure> & { runSeconds: Figure & { samples: number } }) | null;
  /** What the forecast does not cover. */
  notes: string[];
}
