// Finds the primes below a million in 200 units, on HTCondor if its tools are on PATH and otherwise on this machine.
// Kill it at any point and run it again: the keys make it carry on where it was.
import fs from 'node:fs/promises';
import path from 'node:path';
import { Master } from 'dcapi';

const UNITS = 200;
const WIDTH = 5000;
const PRIMES_BELOW_A_MILLION = 78_498;

const master = await Master.open({ instanceUUID: 'primes' });
const worker = `./${path.relative('.', `${import.meta.dirname}/worker.sh`)}`;
const units = await master.submit(
  Array.from({ length: UNITS }, (_, n) => ({
    key: `range-${n}`,
    executable: worker,
    args: [String(n * WIDTH), String((n + 1) * WIDTH - 1)],
    outputs: ['primes.txt'],
    retries: 2,
  })),
);
console.log(`Running ${units.length} units on the ${(await master.setup()).backend} back end.`);

await fs.mkdir(`${master.dir}-parts`, { recursive: true });
const counts = await master.process({
  async result(unit, result) {
    // What a handler must not lose goes to disk: once it resolves, the result is not delivered again.
    if (result.ok) await fs.copyFile(result.outputs['primes.txt'], `${master.dir}-parts/${unit.key}`);
    else console.error(`${unit.key} failed: ${result.stderrTail}`);
  },
  held: (unit, hold) => console.error(`${unit.key} is held: ${hold.reason}`),
  aborted: (unit, reason) => console.error(`${unit.key} was aborted: ${reason}`),
});
await master.close();
if (counts.ok !== UNITS)
  throw new Error(`Only ${counts.ok} of ${UNITS} units succeeded. Their files are in ${master.dir}.`);

const parts = await Promise.all(units.map(({ key }) => fs.readFile(`${master.dir}-parts/${key}`, 'utf8')));
const primes = parts.join('').trim().split('\n').map(Number);
const ascending = primes.every((prime, index) => index === 0 || prime > primes[index - 1]);
if (primes.length !== PRIMES_BELOW_A_MILLION || !ascending)
  throw new Error(`The ${primes.length} primes found are wrong.`);
console.log(`Merged and checked ${counts.ok} results: ${primes.length} primes, the last of them ${primes.at(-1)}.`);
for (const dir of [master.dir, `${master.dir}-parts`]) await fs.rm(dir, { recursive: true, maxRetries: 5 });
