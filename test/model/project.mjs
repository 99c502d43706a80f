// A user's project: two sweeps, the files that they depend on, and what running them by hand gives.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { read } from '../support/read.mjs';

const JOB = read(`${import.meta.dirname}/job.sh`);

/** One sweep runs a relative program, and the other gives a script to an interpreter. No row is in both. */
export const SWEEPS = { program: ['1', '2'], script: ['3', '4'] };
export const ROWS = Object.values(SWEEPS).flat();
export const sweepOf = (row) => Object.keys(SWEEPS).find((sweep) => SWEEPS[sweep].includes(row));
export const rowOf = (status) => status.command.at(-2);

export class Project {
  editions = {};
  #edits = [];
  #byHand = new Map();

  constructor(parent, backend, hasWideSlot) {
    this.dir = fs.realpathSync(fs.mkdtempSync(`${parent}/dcapi-model-`));
    /** Jobs see this folder on every pool. */
    this.outside = fs.realpathSync(fs.mkdtempSync(`${os.tmpdir()}/dcapi-outside-`));
    this.hasWideSlot = hasWideSlot;
    this.ledger = `${this.outside}/ledger`;
    this.config = `${this.dir}/dcapi.conf`;
    this.files = {
      program: `${this.dir}/sim`,
      copied: `${this.dir}/params`,
      linked: `${this.dir}/table`,
      directory: `${this.dir}/tree/deep/leaf`,
      script: `${this.outside}/script.sh`,
      data: `${this.outside}/data`,
    };
    fs.mkdirSync(this.ledger);
    fs.mkdirSync(path.dirname(this.files.directory), { recursive: true });
    fs.writeFileSync(
      this.config,
      `[Master]\nBackend = ${backend}\nLocalSlots = 3\nSubmitRetrySleepTime = 0.2\nReconcileInterval = 2\nSupervisor = no\n`,
    );
    for (const [sweep, rows] of Object.entries(SWEEPS))
      fs.writeFileSync(`${this.dir}/${sweep}.csv`, `n\n${rows.join('\n')}\n`);
    for (const part of Object.keys(this.files)) this.#write(part, 0, false);
  }

  /** What follows `dcapi run` or `dcapi submit`. */
  sweepArguments(sweep, bundle) {
    const files = ['--in', 'params', '--in', 'tree', '--link', 'table', '--out', 'out.txt'];
    const options = ['--each', `${sweep}.csv`, '--tag', sweep, '--env', `LEDGER=${this.ledger}`];
    if (bundle) options.push('--bundle', String(bundle));
    // Two rows share an automatic bundle only if they fit no more than one slot.
    if (bundle === 'auto' && this.hasWideSlot) options.push('--cpus', '2');
    return [...options, ...files, '--', ...this.#command(sweep, '{n}')];
  }

  edit(part, inPlace) {
    this.#edits.push({ part, edition: this.editions[part] });
    this.#write(part, this.#edits.length, inPlace);
  }

  /** The part and edition before one of the last three edits, chosen by a number from 0 up to 1. */
  earlier(choice) {
    const recent = this.#edits.slice(-3);
    return recent[Math.floor(choice * recent.length)];
  }

  restore({ part, edition }, inPlace) {
    this.#edits.push({ part, edition: this.editions[part] });
    this.#write(part, edition, inPlace);
  }

  /** The row's output on the current files, with no dcapi involved. */
  byHand(row) {
    const key = JSON.stringify([row, this.editions]);
    if (!this.#byHand.has(key)) this.#byHand.set(key, this.#runByHand(row));
    return this.#byHand.get(key);
  }

  get gateIsOpen() {
    return fs.existsSync(`${this.ledger}/gate`);
  }

  /** Jobs stop halfway while the gate is closed. */
  setGate(open) {
    if (open) fs.writeFileSync(`${this.ledger}/gate`, '');
    else fs.rmSync(`${this.ledger}/gate`, { force: true });
  }

  /** One job goes on although the gate is closed. */
  letPass({ pid }) {
    fs.writeFileSync(`${this.ledger}/pass.${pid}`, '');
  }

  failOnce(row) {
    fs.writeFileSync(`${this.ledger}/fail.${row}`, '');
  }

  /**
   * What the jobs themselves recorded: `start`, `member` for a start in a bundle, `overlap` for one beside another of
   * the same unit, or `done` for a whole, successful computation.
   */
  recorded(what) {
    const entries = read(`${this.ledger}/jobs`).matchAll(new RegExp(`^${what} (\\d+) (\\d+) (\\d+) (\\S+)$`, 'gm'));
    return [...entries].map(([, row, pid, parent, unit]) => ({ row, pid, parent, unit }));
  }

  executing() {
    return this.recorded('start').filter(({ pid }) => read(`/proc/${pid}/cmdline`).includes(this.files.data));
  }

  remove() {
    for (const dir of [this.outside, this.dir]) {
      execFileSync('sh', ['-c', 'chmod -R u+rwx "$0" 2>/dev/null; true', dir]);
      fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
    }
  }

  #command(sweep, row) {
    const { script, data } = this.files;
    return sweep === 'program' ? ['./sim', row, data] : ['sh', script, row, `--data=${data}`];
  }

  // Every edition has the same size, so that only the content tells them apart.
  #write(part, edition, inPlace) {
    const file = this.files[part];
    const label = `${part}-${String(edition).padStart(6, '0')}`;
    const isCode = part === 'program' || part === 'script';
    const text = isCode ? JOB.replace('@EDITION@', label) : `${label}\n`;
    if (inPlace) fs.writeFileSync(file, text, { flag: 'r+' });
    else {
      fs.writeFileSync(`${file}.new`, text, { mode: isCode ? 0o755 : 0o644 });
      fs.renameSync(`${file}.new`, file);
    }
    this.editions[part] = edition;
  }

  #runByHand(row) {
    const cwd = fs.mkdtempSync(`${this.outside}/by-hand-`);
    for (const name of ['sim', 'params', 'table', 'tree'])
      fs.cpSync(`${this.dir}/${name}`, `${cwd}/${name}`, { recursive: true });
    fs.writeFileSync(`${cwd}/gate`, '');
    const [program, ...args] = this.#command(sweepOf(row), row);
    execFileSync(program, args, { cwd, env: { PATH: process.env.PATH, LEDGER: cwd } });
    const output = fs.readFileSync(`${cwd}/out.txt`, 'utf8');
    fs.rmSync(cwd, { recursive: true });
    return output;
  }
}
