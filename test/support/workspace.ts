// `test` gives each test a folder with a config, and masters and commands that work in it.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { Master } from 'dcapi';
import { execa } from 'execa';
import { test as base, expect, inject, vi } from 'vitest';
import { read } from './read.mjs';

export const root = fileURLToPath(new URL('../..', import.meta.url)).replace(/\/$/, '');
export const bin = `${root}/dist/bin/dcapi.cjs`;
export const backend = inject('pool') === 'local' ? 'local' : 'condor';
export const transfer = inject('pool') === 'transfer';

export { read };
export const isAlive = (pid) => /^\d+ \(.*\) [^Z]/.test(read(`/proc/${pid}/stat`));
export const lines = (text) => text.split('\n').filter(Boolean);
export const jsonLines = (text) => lines(text).map((line) => JSON.parse(line));
export const sh = (script, more = {}) => ({ executable: '/bin/sh', args: ['-c', script], ...more });

/** As `expect.poll`, which does not work in concurrent tests. */
export function poll(get) {
  const matcher =
    (name) =>
    (...args) =>
      vi.waitFor(async () => expect(await get())[name](...args), { timeout: 120_000, interval: 50 });
  return new Proxy({}, { get: (_, name) => matcher(name) });
}

/** Returns a function that gives all that has come from the stream so far. */
export function heard(stream) {
  let text = '';
  stream.on('data', (piece) => {
    text += piece;
  });
  return () => text;
}

export class Workspace {
  masters = [];
  warnings = [];

  constructor(parent = inject('poolDetails')?.work ?? os.tmpdir()) {
    this.dir = fs.realpathSync(fs.mkdtempSync(`${parent}/dcapi-test-`));
    /** Jobs see this folder on every pool. */
    this.outside = fs.realpathSync(fs.mkdtempSync(`${os.tmpdir()}/dcapi-outside-`));
    this.gate = `${this.outside}/gate`;
    /** Shell code that waits until `openGate`, or until the test is over. */
    this.atGate = `until [ -e ${this.gate} ] || [ ! -d ${this.outside} ]; do sleep 0.1; done`;
    this.configure();
  }

  configure(more = '') {
    const base = `[Master]\nBackend = ${backend}\nInstanceUUID = test\nLocalSlots = 4\nSubmitRetrySleepTime = 0.2\nReconcileInterval = 2\nSupervisor = no\n`;
    this.config = this.write('dcapi.conf', `${base}${more}\n`);
  }

  write(name, text, mode = 0o644) {
    const file = path.resolve(this.dir, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { mode });
    return file;
  }

  /** The path of a new script, relative to the current directory, so that it is snapshotted. */
  script(name, body) {
    return `./${path.relative('.', this.write(name, `#!/bin/sh\n${body}\n`, 0o755))}`;
  }

  /** Variables under which `name` is this script. It finds the real tool as `$real`, and counts its calls in `$n`. */
  fakeTool(name, body) {
    const count = `echo >>${this.outside}/${name}.calls; n=$(wc -l <${this.outside}/${name}.calls)`;
    this.write(
      `tools/${name}`,
      `#!/bin/sh\nreal=$(PATH='${process.env.PATH}' command -v ${name})\n${count}\n${body}\n`,
      0o755,
    );
    return { PATH: `${this.dir}/tools:${process.env.PATH}` };
  }

  callsOf(name) {
    return read(`${this.outside}/${name}.calls`).length;
  }

  /** Runs a module that can import `dcapi`. */
  node(code, { preload, ...options } = {}) {
    this.linkPackage();
    const file = this.write(`script${Math.random()}.mjs`, code);
    return execa(process.execPath, [...(preload ? ['--import', `${root}/test/support/${preload}`] : []), file], {
      cwd: this.dir,
      reject: false,
      ...options,
    });
  }

  /** Makes `dcapi` importable in the folder, and returns variables under which it is a command. */
  linkPackage() {
    if (!fs.existsSync(`${this.dir}/node_modules`)) {
      fs.mkdirSync(`${this.dir}/node_modules`);
      fs.symlinkSync(root, `${this.dir}/node_modules/dcapi`);
      fs.symlinkSync(bin, `${this.outside}/dcapi`);
    }
    return { PATH: `${this.outside}:${process.env.PATH}` };
  }

  openGate() {
    fs.writeFileSync(this.gate, '');
  }

  async open(options = {}) {
    const master = await Master.open({ config: this.config, onLog: (_, text) => this.warnings.push(text), ...options });
    this.masters.push(master);
    return master;
  }

  dcapi(args, options = {}) {
    return execa(process.execPath, [bin, ...args], {
      cwd: this.dir,
      reject: false,
      stripFinalNewline: false,
      ...options,
    });
  }

  async json(args, options = {}) {
    const { exitCode, stdout } = await this.dcapi([args[0], '--json', ...args.slice(1)], options);
    return { exitCode, objects: jsonLines(stdout) };
  }

  /** A unit that stays in the queue. On the local back end, another one takes every slot until the gate opens. */
  async queued(master, more = {}) {
    if (backend === 'condor') return (await master.submit([sh('true', { resources: { memory: '4TB' }, ...more })]))[0];
    return (await master.submit([sh(this.atGate, { resources: { cpus: 4 }, tag: 'blocker' }), sh('true', more)]))[1];
  }

  async dispose() {
    for (const master of this.masters) await master.close();
    const sweeper = await Master.open({ config: this.config, submitRetry: 0 }).catch(() => undefined);
    const running = (await sweeper?.list({ state: 'running' })) ?? [];
    await Promise.allSettled(running.map((unit) => unit.cancel({ signal: AbortSignal.timeout(15_000) })));
    await sweeper?.close();
    // A carrier or supervisor may still be writing its last files. Unlike rmSync, this lists the folder again to retry.
    for (const dir of [this.outside, this.dir])
      await fs.promises.rm(dir, { recursive: true, force: true, maxRetries: 8 });
  }
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
  ws: async ({}, use) => {
    const workspace = new Workspace();
    await use(workspace);
    await workspace.dispose();
  },
  master: async ({ ws }, use) => use(await ws.open()),
});

/** Resolves with the unit's status once it is in the phase. */
export async function inPhase(master, unit, phase) {
  for await (const status of master.watch({ units: [unit] })) {
    if (status.phase === phase) return status;
    if (status.state !== 'running')
      throw new Error(`Expected ${phase}, but the unit is ${status.state}: ${status.reason}`);
  }
}

/** Processes everything, and returns the events as `[type, what the handler got]`. */
export async function drain(master, options) {
  const events = [];
  const note = (type) => (_unit, value) => events.push([type, value]);
  await master.process(
    Object.fromEntries(['result', 'message', 'subresult', 'held', 'aborted'].map((type) => [type, note(type)])),
    options,
  );
  return events;
}

export async function compileCounter(dir) {
  await execa('cc', ['-O1', '-Wall', '-Werror', '-o', `${dir}/counter`, `${root}/fixtures/clients/counter.c`]);
  return `${dir}/counter`;
}
