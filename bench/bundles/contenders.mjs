// Runs one workload in each way. All give the seconds from their start until every output has been read, and check them.
import fs from 'node:fs';
import { createInterface } from 'node:readline';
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

/** Takes a process that has just been started. `outputOf` gives a task's output for each line that it prints. */
async function timeOutputs(run, pauses, outputOf) {
  const began = performance.now();
  const outputs = [];
  let took;
  createInterface(run.stdout).on('line', (line) => {
    if (outputs.push(outputOf(line)) === pauses.length) took = (performance.now() - began) / 1000;
  });
  await run;
  check(outputs.join(''), pauses);
  return took;
}

/** `prepare` gives Node's arguments. `inspect` gets the folder afterwards. */
function timeOurs(backend, pauses, { prepare, outputOf, inspect }) {
  return inInstance(backend, async (cwd) => {
    const args = prepare(cwd);
    const took = await timeOutputs(execa(process.execPath, args, { cwd, buffer: { stdout: false } }), pauses, outputOf);
    await inspect?.(cwd);
    if (backend === 'condor') await emptyQueue();
    return took;
  });
}

export function library(backend, pauses, inspect) {
  const prepare = (cwd) => {
    fs.writeFileSync(`${cwd}/commands.json`, JSON.stringify(commandsOf(pauses)));
    return [`${import.meta.dirname}/map.mjs`, 'commands.json'];
  };
  return timeOurs(backend, pauses, { prepare, outputOf: (line) => `${line}\n`, inspect });
}

export function commandLine(backend, pauses) {
  const prepare = (cwd) => {
    fs.writeFileSync(`${cwd}/rows.csv`, `n,pause\n${pauses.map((pause, n) => `${n},${pause}\n`).join('')}`);
    const options = ['--json', '--each', 'rows.csv', ...(backend === 'local' ? [] : ['--bundle', 'auto'])];
    return [DCAPI, 'run', ...options, '--', ...commandOf(pauses)('{n}', '{pause}')];
  };
  const outputOf = (line) => fs.readFileSync(JSON.parse(line).result.stdout, 'utf8');
  return timeOurs(backend, pauses, { prepare, outputOf });
}

export function xargs(pauses) {
  const input = times(pauses.length, String).join('\n');
  return seconds(async () => check((await execa('xargs', ['-P2', '-n1', '/bin/echo'], { input })).stdout, pauses));
}

export function taskVine(python, pauses) {
  return inFolder(async (cwd) => {
    const lines = commandsOf(pauses).map((words) => (words[1] === '-c' ? words[2] : words.join(' ')));
    fs.writeFileSync(`${cwd}/commands`, lines.join('\n'));
    const args = [`${import.meta.dirname}/taskvine.py`, 'commands', String(SLOTS)];
    const took = await timeOutputs(execa(python, args, { cwd, timeout: 300_000 }), pauses, (line) => `${line}\n`);
    await emptyQueue();
    return took;
  });
}
