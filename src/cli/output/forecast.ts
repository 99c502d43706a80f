// A forecast in words.
import type { Forecast } from '../../index.js';
import { fineDuration, plural } from './text.js';

type Figures = NonNullable<Forecast['figures']>;

const LABELS: Record<keyof Figures, string> = {
  runSeconds: 'Mean run time',
  slots: 'Slots',
  firstMatchSeconds: 'Wait for the first slot',
  cycleSeconds: 'Negotiation cycle',
  claimSeconds: 'A claim is reused for',
  startsPerSecond: 'Job starts a second',
  beforeSeconds: 'Delay before a job',
  afterSeconds: 'Delay after a job',
  memberSeconds: 'Delay between members',
  submitSeconds: 'Submitting a unit',
};
const SOURCES = {
  given: 'given',
  measured: 'measured',
  pool: 'from the pool',
  config: 'from the config',
  assumed: 'assumed',
};
const ONLY_ON_A_POOL = ['cycleSeconds', 'claimSeconds'];

export function describeForecast(forecast: Forecast): string {
  const { backend, units, reused, bundle, seconds, lowSeconds, highSeconds, otherSlots, figures, notes } = forecast;
  const reusing = reused > 0 ? [`${plural(reused, 'row')} would be reused, including any that have failed.`] : [];
  if (!figures) return ['There is nothing left to run.', ...reusing, ...notes].join('\n');
  const how = `${backend === 'local' ? 'on this machine' : 'on the pool'}${bundle === 1 ? '' : `, with --bundle ${bundle}`}`;
  const range = `${fineDuration(lowSeconds)} to ${fineDuration(highSeconds)}`;
  const names = (Object.keys(LABELS) as (keyof Figures)[]).filter(
    (name) => backend === 'condor' || !ONLY_ON_A_POOL.includes(name),
  );
  return [
    `${plural(units, 'unit')} ${how}: about ${fineDuration(seconds)} (${range}).`,
    ...reusing,
    ...bundleLine(forecast),
    otherSlots.map((other) => `With ${plural(other.slots, 'slot')}: ${fineDuration(other.seconds)}.`).join(' '),
    ...notes,
    '',
    ...names.map((name) => figureLine(name, figures)),
  ].join('\n');
}

function bundleLine({ best, units }: Forecast): string[] {
  if (!best) return units > 1 ? ['No bundle size is suggested: these units cannot be bundled, or have started.'] : [];
  const size = best.bundle === 1 ? '1, a job for each unit' : best.bundle;
  const [fixed, auto] = [fineDuration(best.seconds), fineDuration(best.autoSeconds)];
  return best.autoSeconds < 0.9 * best.seconds
    ? [`Best bundle size: auto (${auto}). The best fixed size is ${size} (${fixed}).`]
    : [`Best bundle size: ${size} (${fixed}). With --bundle auto: ${auto}.`];
}

function figureLine(name: keyof Figures, figures: Figures): string {
  const { value, source } = figures[name];
  const time = value === Number.MAX_SAFE_INTEGER ? 'ever' : fineDuration(value);
  const text = name.endsWith('Seconds') ? time : String(value < 10 ? Number(value.toPrecision(2)) : Math.round(value));
  const { samples } = figures.runSeconds;
  const sample = name === 'runSeconds' && samples > 0 ? ` on ${plural(samples, 'unit')}` : '';
  return `  ${LABELS[name].padEnd(24)}${text.padStart(8)}  ${SOURCES[source]}${sample}`;
}
