// Helpers for tests that follow what jobs really did, by the notes that those leave outside their units.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { backend, bin, lines, poll, read, root } from './workspace.ts';

export const slow = process.env.SLOW_TESTS === '1';
export const canUnshare = (...options) => spawnSync('unshare', [...options, 'true']).status === 0;

export const settle = (units) => Promise.all(units.map((unit) => unit.wait()));
export const runAll = async (master, specs) => settle(await master.submit(specs));
export const stdoutOf = (status) => (status.result ? read(status.result.stdout) : `${status.state}: ${status.reason}`);

/** Shell code that adds a word to the test's notes. */
export const note = (ws, word) => `echo "${word}" >>${ws.outside}/notes`;
export const notes = (ws) => lines(read(`${ws.outside}/notes`)).sort();

/** Shell code that succeeds only the first time that any job of the test runs it. */
export const firstTime = (ws) => `mkdir ${ws.outside}/first 2>/dev/null`;

/** An executable file that jobs see on every pool. */
export const outsideScript = (ws, name, body) => ws.write(path.join(ws.outside, name), `#!/bin/sh\n${body}\n`, 0o755);

/** Options for `ws.dcapi` that load one of the preloads in this folder. */
export const preloading = (preload, env) => ({
  env: { ...env, NODE_OPTIONS: `--import ${root}/test/support/${preload}` },
});

/** Runs dcapi under another command, such as `unshare`. */
export const dcapiUnder = (ws, [program, ...before], args) =>
  execa(program, [...before, process.execPath, bin, ...args], { cwd: ws.dir, reject: false });

/** The local back end has no evictions, so there it is a hold and a release. */
export async function evict(unit) {
  if (backend === 'condor') return execa('condor_vacate_job', [(await unit.status()).jobId]);
  await unit.hold();
  return unit.release();
}

export const untilNoted = (ws, word) => poll(() => notes(ws)).toContain(word);

/** The files below a folder, as an object of texts. Names are read as Latin-1, so that any bytes survive. */
export function contentsOf(dir) {
  const below = (folder, prefix) =>
    fs.readdirSync(folder, 'latin1').flatMap((name) => {
      const file = Buffer.concat([folder, Buffer.from(`/${name}`, 'latin1')]);
      const stats = fs.lstatSync(file);
      if (stats.isDirectory()) return below(file, `${prefix}${name}/`);
      return [[`${prefix}${name}`, stats.isFile() ? read(file) : 'not a regular file']];
    });
  return Object.fromEntries(below(Buffer.from(dir), ''));
}
