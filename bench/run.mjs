// npm run bench [-- ROW…]: measures dcapi beside its baselines, and prints a table. docs/performance.md has the method.
import { startPool } from '../test/pool/pool.mjs';
import { removeFolders } from './measure.mjs';
import { rows as onDisk } from './on-disk.mjs';
import { rows as onPool } from './on-pool.mjs';

const all = { ...onPool, ...onDisk };
const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(all);
const unknown = wanted.find((name) => !all[name]);
if (unknown) throw new Error(`There is no row ${unknown}. There are: ${Object.keys(all).join(', ')}.`);
delete process.env.DCAPI_CONFIG;
process.on('exit', removeFolders);

function print(result) {
  for (const [work, figures, outcome, met] of Array.isArray(result[0]) ? result : [result]) {
    console.log(`| ${work} | ${outcome} | ${met === undefined ? '' : met ? 'met' : 'MISSED'} | ${figures} |`);
  }
}

console.log('| Work | Result | Target | Figures |\n|---|---|---|---|');
if (wanted.some((name) => onPool[name])) {
  const pool = await startPool().catch((error) =>
    console.log(`The rows that need a pool are skipped. ${error.message}`),
  );
  Object.assign(process.env, pool?.env);
  try {
    for (const name of wanted) if (pool && onPool[name]) print(await onPool[name]());
  } finally {
    await pool?.stop();
  }
  delete process.env.CONDOR_CONFIG;
}
for (const name of wanted) if (onDisk[name]) print(await onDisk[name]());
