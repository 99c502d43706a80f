// npm run soak -- [--where local,condor,transfer] [--units N] [--kills N] [--seed N] [--break FAULT]
// The faults are in breaks.mjs: hold, ack, double, forget and spend.
// With SOAK_KEEP=DIR, the files of a run that fails are copied into that directory.
import { parseArgs } from 'node:util';
import { soak } from './soak.mjs';

const defaults = { where: 'local,condor,transfer', units: '2000', kills: '200', seed: '1', break: '' };
const { values } = parseArgs({
  options: Object.fromEntries(
    Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]),
  ),
});

for (const where of values.where.split(',')) {
  const { faults, figures } = await soak({
    where,
    units: Number(values.units),
    kills: Number(values.kills),
    seed: values.seed,
    broken: values.break,
  });
  console.log(
    `${where}: ${faults.length} faults; ${Object.entries(figures)
      .map((pair) => pair.join(' '))
      .join(', ')}`,
  );
  for (const fault of faults.slice(0, 20)) console.log(`  ${fault}`);
  if (faults.length > 0) process.exitCode = 1;
}
