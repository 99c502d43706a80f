// Runs one workload in each way. All give the seconds from their start until every output has been read and checked.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { DCAPI } from '../commands.mjs';
import { inInstance } from '../instances.mjs';
import { inFolder, seconds, times } from '../measure.mjs';

export const SLOTS = 8;

/** A workload has the seconds that each task sleeps. Task n prints n. */
const isEcho = (pauses) => pauses.every((pause) => pause === 0);
const commandOf = (pauses) =>
  isEcho(pauses) ? (n) => ['/bin/echo', n] : (n, pause) => ['/bin/sh', '-c', `sleep ${pause}; echo ${n}`];
const commandsOf = (pauses) => {
  const command = commandOf(pauses);
  return pauses.map((pause, n) => command(String(n), pause));
};

function check(text, pauses) {
  const printed = text.trim().split('\n').map(Number);
  if (printed.sort((a, b) => a - b).join() !== times(pauses.length, String).join())
    throw new Error('The outputs are wrong');
}

async function emptyQueue() {
  await execa('condor_rm', ['-all'], { reject: false });
  const ask = async (...command) => (await execa(command[0], command.slice(1))).stdout;
  while ((await ask('condor_q', '-af', 'ProcId')) || (await ask('condor_status', '-claimed', '-af', 'Name')))
    await sleep(500);
}

/** `inspect` gets the folder afterwards. */
function timeOurs(backend, prepare, inspect) {
  return inInstance(backend, async (dir) => {
    const took = await seconds(prepare(dir));
    await inspect?.(dir);
    if (backend === 'condor') await emptyQueue();
    return took;
  });
}

export function library(backend, pauses, inspect) {
  const prepare = (cwd) => {
    fs.writeFileSync(`${cwd}/commands.json`, JSON.stringify(commandsOf(pauses)));
    const args = [`${import.meta.dirname}/map.mjs`, 'commands.json'];
    return async () => check((await execa(process.execPath, args, { cwd })).stdout, pauses);
  };
  return timeOurs(backend, prepare, inspect);
}

export function commandLine(backend, pauses) {
  return timeOurs(backend, (cwd) => {
    fs.writeFileSync(`${cwd}/rows.csv`, `n,pause\n${pauses.map((pause, n) => `${n},${pause}\n`).join('')}`);
    const options = ['--json', '--each', 'rows.csv', ...(backend === 'local' ? [] : ['--bundle', 'auto'])];
    const args = [DCAPI, 'run', ...options, '--', ...commandOf(pauses)('{n}', '{pause}')];
    return async () => {
      const lines = (await execa(process.execPath, args, { cwd, maxBuffer: 1e9 })).stdout.split('\n');
      check(lines.map((line) => fs.readFileSync(JSON.parse(line).result.stdout, 'utf8')).join(''), pauses);
    };
  });
}

export function xargs(pauses) {
  const input = times(pauses.length, String).join('\n');
  return seconds(async () => check((await execa('xargs', ['-P2', '-n1', '/bin/echo'], { input })).stdout, pauses));
}

/** Its time leaves out the start of Python. */
export function taskVine(python, pauses) {
  return inFolder(async (cwd) => {
    const lines = commandsOf(pauses).map((words) => (words[1] === '-c' ? words[2] : words.join(' ')));
    fs.writeFileSync(`${cwd}/commands`, lines.join('\n'));
    const args = [`${import.meta.dirname}/taskvine.py`, 'commands', String(SLOTS)];
    const [took, ...outputs] = (await execa(python, args, { cwd, timeout: 300_000 })).stdout.split('\n');
    check(outputs.join('\n'), pauses);
    await emptyQueue();
    return Number(took);
  });
}
