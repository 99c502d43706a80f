// The row that reads a sweep's results.
import fs from 'node:fs';
import { DCAPI, timeNode } from './commands.mjs';
import { inInstance, processAll, withMaster } from './instances.mjs';
import { inTurns, sized, spelled, times } from './measure.mjs';

const WRITE = `printf '{"loss": 0.%s25, "steps": %s, "fit": {"slope": -1.5e-3, "method": "lbfgs"}}' $1 $1 >r.json`;

/** Runs a sweep, and lists the paths of its outputs in files.txt. */
function runSweep(dir, count) {
  return withMaster(dir, async (master) => {
    const specOf = (seed) => ({ executable: '/bin/sh', args: ['-c', WRITE, 'sh', seed], meta: { sweepRow: { seed } } });
    const { units } = await master.sweep(
      times(count, (n) => ({ ...specOf(String(n)), tag: 'fit', outputs: ['r.json'] })),
    );
    await processAll(master, count);
    // Asking for the statuses would fill their cache before the first run.
    const files = units.map((unit) => `${unit.dir}/r.json`);
    fs.writeFileSync(`${dir}/files.txt`, files.join('\n'));
  });
}

function removeStatusCaches(dir) {
  const batches = `${dir}/.dcapi-bench/batches`;
  for (const name of fs.readdirSync(batches, { recursive: true }))
    if (name.endsWith('/statuses')) fs.rmSync(`${batches}/${name}`);
}

export const rows = {
  table: () =>
    inInstance('local', async (dir) => {
      const count = sized(10_000);
      await runSweep(dir, count);
      const table = () => timeNode(dir, [DCAPI, 'table', '--tag', 'fit', '--read', 'r.json'], count + 1);
      const first = await table();
      const { ours, plain, status } = await inTurns(21, {
        ours: table,
        plain: () => timeNode(dir, [`${import.meta.dirname}/plain-table.mjs`], count + 1),
        status: () => timeNode(dir, [DCAPI, 'status'], 1),
      });
      removeStatusCaches(dir);
      const uncached = await table();
      const ms = (time) => `${Math.round(time * 1000)} ms`;
      return [
        `\`dcapi table --read\` of ${spelled(count)} units`,
        `${ms(ours)}, the first time ${ms(first)}, without the status cache ${ms(uncached)}; a plain script ${ms(plain)}; \`dcapi status\` ${ms(status)}`,
        `${(ours / plain).toFixed(1)} times`,
        ours / plain <= 2,
      ];
    }),
};
