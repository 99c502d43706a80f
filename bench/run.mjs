// npm run bench [-- ROW…]: measures dcapi beside its baselines, and prints a table. docs/performance.md has the method.
// The row `million` runs only if it is named. BENCH_SCALE=0.05 shrinks the rows, to check that they work.
import { startPool } from '../test/pool/pool.mjs';
import { rows as atScale } from './at-scale.mjs';
import { rows as bundles } from './bundles/rows.mjs';
import { rows as dagman } from './dagman.mjs';
import { rows as forecast } from './forecast.mjs';
import { removeFolders } from './measure.mjs';
import { rows as onDisk } from './on-disk.mjs';
import { rows as jobs } from './on-pool.mjs';
import { rows as results } from './results.mjs';
import { rows as serve } from './serve.mjs';

const onPool = { ...jobs, ...dagman };
const elsewhere = { ...forecast, ...bundles, ...onDisk, ...results, ...serve, ...atScale };
const names = Object.keys({ ...onPool, ...elsewhere });
const wanted = process.argv.length > 2 ? process.argv.slice(2) : names.filter((name) => name !== 'million');
const unknown = wanted.find((name) => !names.includes(name));
if (unknown) throw new Error(`There is no row ${unknown}. There are: ${names.join(', ')}.`);
// The second alone can triple the time that an empty Node takes to start.
for (const name of ['DCAPI_CONFIG', 'NODE_EXTRA_CA_CERTS']) delete process.env[name];
process.on('exit', removeFolders);

function print(result) {
  for (const [work, figures, outcome, met] of Array.isArray(result[0]) ? result : [result]) {
    console.log(`| ${work} | ${outcome} | ${met === undefined ? '' : met ? 'met' : 'MISSED'} | ${figures} |`);
  }
}

async function run(rows) {
  for (const name of Object.keys(rows).filter((name) => wanted.includes(name))) {
    try {
      print(await rows[name]());
    } catch (error) {
      console.error(`The row ${name} failed.`, error);
      process.exitCode = 1;
    }
  }
}

console.log('| Work | Result | Target | Figures |\n|---|---|---|---|');
if (wanted.some((name) => onPool[name])) {
  const pool = await startPool().catch((error) =>
    console.log(`The rows that need a pool are skipped. ${error.message}`),
  );
  if (pool) {
    Object.assign(process.env, pool.env);
    await run(onPool).finally(pool.stop);
    delete process.env.CONDOR_CONFIG;
  }
}
await run(elsewhere);
