import fs from 'node:fs';
import os from 'node:os';
import { execa } from 'execa';

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
export const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
export const spelled = (count) => count.toLocaleString('en');
export const perSecond = (count, seconds) => `${spelled(Math.round(count / seconds))}/s`;
export const sized = (count) => Math.ceil(count * Number(process.env.BENCH_SCALE ?? 1));

export async function seconds(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** Lets the contenders take turns, and gives the median, or another average, of each one's figures. */
export async function inTurns(rounds, contenders, average = median) {
  const figures = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < rounds; round += 1) {
    for (const [name, measure] of Object.entries(contenders)) figures[name].push(await measure());
  }
  return Object.fromEntries(Object.entries(figures).map(([name, values]) => [name, average(values)]));
}

const folders = [];

export async function inFolder(work) {
  const dir = fs.realpathSync(fs.mkdtempSync(`${os.tmpdir()}/dcapi-bench-`));
  folders.push(dir);
  // So that no contender pays for writing out what the last one left.
  await execa('sync', ['-f', dir]);
  return work(dir);
}

/** Only at the end: for a while after many files are deleted, ext4 is slow to make new ones. */
export function removeFolders() {
  for (const dir of folders.splice(0)) fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
}

export const NO_BINDINGS = 'bindings skipped: BENCH_PYTHON (default python3) cannot import htcondor2';

/** The seconds that a task of bindings.py took, or undefined without the bindings. */
export async function bindings(...args) {
  const python = process.env.BENCH_PYTHON ?? 'python3';
  if ((await execa(python, ['-c', 'import htcondor2'], { reject: false })).failed) return undefined;
  // HTCondor takes no jobs from root.
  const [command, ...rest] =
    process.getuid() === 0 ? ['unshare', '--map-user=daemon', '--map-group=daemon', python] : [python];
  return Number((await execa(command, [...rest, `${import.meta.dirname}/bindings.py`, ...args])).stdout);
}
