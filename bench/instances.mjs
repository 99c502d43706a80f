// The instances that rows work on. The big ones are made once, by the first row that needs them.
import fs from 'node:fs';
import { Master } from 'dcapi';
import { execa } from 'execa';
import { inFolder, times } from './measure.mjs';

export const trivial = (n) => ({ executable: '/bin/true', args: [String(n)] });

/** Writes the config that the library and the command line both find in `dir`. */
export function configure(dir, backend) {
  fs.writeFileSync(`${dir}/dcapi.conf`, `[Master]\nInstanceUUID = bench\nBackend = ${backend}\nLocalSlots = 2\n`);
}

export const inInstance = (backend, work) =>
  inFolder((dir) => {
    configure(dir, backend);
    return work(dir);
  });

export async function withMaster(dir, work) {
  const master = await Master.open(`${dir}/dcapi.conf`);
  try {
    return await work(master);
  } finally {
    await master.close();
  }
}

export async function processAll(master, count) {
  let results = 0;
  await master.process({ result: (_, { ok }) => (results += Number(ok)) });
  if (results !== count) throw new Error(`${results} results of ${count}`);
}

/** Runs units and handles their results. Twenty of them, evenly spread, have the tag `wanted`. */
export function finishUnits(dir, count) {
  const tagOf = (n) => (n % Math.floor(count / 20) === 0 ? 'wanted' : 'other');
  return withMaster(dir, async (master) => {
    await master.submit(times(count, (n) => ({ ...trivial(n), key: `k${n}`, tag: tagOf(n) })));
    await processAll(master, count);
  });
}

/** Runs a step of scale.mjs, and gives its figures. */
export async function scaleStep(dir, count, step) {
  await execa('sync', ['-f', dir]);
  const { stdout } = await execa(process.execPath, [`${import.meta.dirname}/scale.mjs`, dir, String(count), step]);
  return JSON.parse(stdout);
}

function once(make) {
  const made = new Map();
  return (count) => {
    if (!made.has(count))
      made.set(
        count,
        inInstance('local', async (dir) => ({ dir, made: await make(dir, count) })),
      );
    return made.get(count);
  };
}

/** Each gives `dir`. `readyInstance` also gives the figures of creating its units, as `made`. */
export const finishedInstance = once(finishUnits);
export const readyInstance = once((dir, count) => scaleStep(dir, count, 'create'));

/** The `inode` and `bytes` of each directory entry of the instance, and whether it `isFile`. */
export async function entriesOf(dir) {
  const { stdout } = await execa('find', [`${dir}/.dcapi-bench`, '-printf', '%y %i %s\n'], { lines: true });
  return stdout
    .map((line) => line.split(' '))
    .map(([type, inode, bytes]) => ({ isFile: type === 'f', inode, bytes: Number(bytes) }));
}

export async function entriesRow(where, dir, count) {
  const { length } = await entriesOf(dir);
  return [
    `Directory entries for a finished unit, ${where}`,
    `${length} in an instance of ${count} units`,
    `${(length / count).toFixed(1)} each`,
    length / count <= 8,
  ];
}
