// npm run model -- [--where local,condor,transfer] [--steps N] [--seed N]
// With MODEL_KEEP=DIR, the files of a run that fails are copied into that directory.
import os from 'node:os';
import { parseArgs } from 'node:util';
import { startPool } from '../pool/pool.mjs';
import { play } from './model.mjs';

const ONE_WIDE_SLOT =
  'SLOT_TYPE_1 = cpus=1\nNUM_SLOTS_TYPE_1 = 6\nSLOT_TYPE_1_PARTITIONABLE = false\nSLOT_TYPE_2 = cpus=2\nNUM_SLOTS_TYPE_2 = 1';
const defaults = { where: 'local,condor,transfer', steps: '500', seed: '1' };
const { values } = parseArgs({
  options: Object.fromEntries(
    Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]),
  ),
});
for (const name of ['DCAPI_CONFIG', 'NODE_EXTRA_CA_CERTS']) delete process.env[name];

for (const where of values.where.split(',')) {
  if (!defaults.where.split(',').includes(where)) throw new Error(`--where takes ${defaults.where}, not ${where}`);
  const pool =
    where === 'local' ? undefined : await startPool({ transfer: where === 'transfer', config: ONE_WIDE_SLOT });
  const before = { ...process.env };
  Object.assign(process.env, pool?.env);
  try {
    const { faults, story, figures } = await play({
      backend: pool ? 'condor' : 'local',
      parent: pool?.work ?? os.tmpdir(),
      steps: Number(values.steps),
      seed: values.seed,
      hasWideSlot: true,
    });
    const summary = Object.entries(figures).map((pair) => pair.join(' '));
    console.log(`${where}: ${faults.length} faults; ${summary.join(', ')}`);
    if (faults.length === 0) continue;
    for (const line of [...story.slice(-40), ...faults]) console.log(`  ${line}`);
    process.exitCode = 1;
  } finally {
    await pool?.stop();
    for (const name of Object.keys(pool?.env ?? {})) delete process.env[name];
    Object.assign(process.env, before);
  }
}
