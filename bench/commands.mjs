// Runs the command line and scripts as fresh processes.
import { spawnSync } from 'node:child_process';
import { inTurns, seconds } from './measure.mjs';

export const DCAPI = `${import.meta.dirname}/../dist/bin/dcapi.cjs`;
export const QUERY = `${import.meta.dirname}/query.mjs`;

/** Runs Node in `cwd`, and gives the seconds that it took. With `lines`, it must print that many. */
export function timeNode(cwd, args, lines) {
  return seconds(() => {
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: 'utf8', maxBuffer: 1e8 });
    if (status !== 0) throw new Error(`node ${args.join(' ')} failed: ${stderr}`);
    const printed = stdout.split('\n').length - 1;
    if (lines !== undefined && printed !== lines)
      throw new Error(`node ${args.join(' ')} printed ${printed} lines, not ${lines}`);
  });
}

/** A row that compares a command with the start of an empty Node. The first run is shown too: it may fill a cache. */
export async function inNodeStarts(work, { cwd, args, lines, target, rounds = 5 }) {
  const first = await timeNode(cwd, args, lines);
  const { ours, empty } = await inTurns(rounds, {
    ours: () => timeNode(cwd, args, lines),
    empty: () => timeNode(cwd, ['-e', '']),
  });
  const ms = (time) => `${Math.round(time * 1000)} ms`;
  return [
    work,
    `${ms(ours)}, the first time ${ms(first)}; empty Node ${ms(empty)}`,
    `${(ours / empty).toFixed(1)} Node starts`,
    ours / empty <= target,
  ];
}
