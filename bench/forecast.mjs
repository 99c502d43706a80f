// The forecast against the measured time of `dcapi run`, each after a pilot run of the same tag, on pools of two sizes.
import fs from 'node:fs';
import os from 'node:os';
import { execa } from 'execa';
import { startPool } from '../test/pool/pool.mjs';
import { inFolder, seconds, sized, spelled, times } from './measure.mjs';

const BIN = `${import.meta.dirname}/../dist/bin/dcapi.cjs`;
const POOL_SIZES = [5, 12];
const TARGET = 0.2;

const UNEVEN = [0.05, 0.1, 0.1, 0.2, 0.2, 0.4, 2];
/** `pilot` and `units` are for each slot. */
const WORKLOADS = [
  { name: 'of 0.7 s, a job each', sleep: () => 0.7, options: [], pilot: 4, units: 20 },
  { name: 'of 0.06 s, in bundles of 25', sleep: () => 0.06, options: ['--bundle', '25'], pilot: 50, units: 250 },
  {
    name: 'of 0.05 to 2 s, in automatic bundles',
    sleep: (n) => UNEVEN[n % UNEVEN.length],
    options: ['--bundle', 'auto'],
    pilot: 7,
    units: 42,
  },
];

async function compare(pool, slots, { name, sleep, options, pilot, units }) {
  const [first, count] = [pilot * slots, sized(units * slots)];
  return inFolder(async (cwd) => {
    const dcapi = (command, rows, ...more) => {
      fs.writeFileSync(`${cwd}/rows.csv`, `n,time\n${times(rows, (n) => `${n},${sleep(n)}\n`).join('')}`);
      const sweep = ['--tag', 'work', '--each', 'rows.csv', ...options, '--', 'sh', '-c', 'sleep $0', '{time}', '{n}'];
      return execa(process.execPath, [BIN, command, ...more, ...sweep], { cwd, env: pool.env });
    };
    await dcapi('run', first);
    const forecast = JSON.parse((await dcapi('forecast', first + count, '--json')).stdout);
    const measured = await seconds(() => dcapi('run', first + count));
    const error = forecast.seconds / measured - 1;
    const [expected, low, high] = [forecast.seconds, forecast.lowSeconds, forecast.highSeconds].map((s) =>
      s.toFixed(1),
    );
    return [
      `Forecast of ${spelled(forecast.units)} units ${name}, on ${slots} slots`,
      `forecast ${expected} s (${low} to ${high}), measured ${measured.toFixed(1)} s, load ${os.loadavg()[0].toFixed(1)}`,
      `off by ${error > 0 ? '+' : ''}${Math.round(100 * error)}%`,
      Math.abs(error) <= TARGET,
    ];
  });
}

async function forecast() {
  const results = [];
  for (const slots of POOL_SIZES) {
    const pool = await startPool({ config: `NUM_CPUS = ${slots}` }).catch((error) => error);
    if (pool instanceof Error) return ['Forecast', pool.message, 'skipped'];
    try {
      for (const workload of WORKLOADS) results.push(await compare(pool, slots, workload));
    } finally {
      await pool.stop();
    }
  }
  return results;
}

export const rows = { forecast };
