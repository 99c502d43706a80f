// The things that a user does to a project. Each tells the oracle what it asked for.
import path from 'node:path';
import { execa } from 'execa';
import { Interrupter } from './interrupter.mjs';
import { PATIENCE_SECONDS, patiently, until } from './patience.mjs';
import { SWEEPS } from './project.mjs';

const root = path.resolve(import.meta.dirname, '../..');

const isLive = ({ state, phase }) => state === 'running' && phase !== 'held';
const hasJob = ({ phase }) => phase === 'queued' || phase === 'executing';
const hasFailed = ({ state, result }) => state === 'aborted' || result?.ok === false;
const pick = (list, choice) => list[Math.floor(choice * list.length)];

export class User {
  figures = { kills: 0, retries: 0, holds: 0, evictions: 0, carrierEvictions: 0, carrierKills: 0, halfDone: 0 };

  constructor({ project, master, oracle, backend }) {
    Object.assign(this, { project, master, oracle, backend });
    this.interrupter = new Interrupter({ project, master, oracle });
  }

  async edit({ part, inPlace, choice }) {
    if (part === 'data') await this.#stopJobs(choice);
    else if (choice < 0.5) await this.#letAJobStart();
    this.project.edit(part, inPlace);
    if (part === 'data') this.oracle.dataEdited(await this.master.statuses({ state: 'running' }));
  }

  async undo({ inPlace, choice }) {
    const earlier = this.project.earlier(choice);
    if (earlier?.part === 'data') await this.#stopJobs(choice);
    if (earlier) this.project.restore(earlier, inPlace);
    if (earlier?.part === 'data') this.oracle.dataEdited(await this.master.statuses({ state: 'running' }));
  }

  fail({ row }) {
    this.project.failOnce(row);
  }

  openGate() {
    this.project.setGate(true);
  }

  async submit({ sweep, bundle, kill }) {
    if (!(await this.master.statuses()).some(isLive)) this.project.setGate(false);
    await this.#sweep(['submit'], sweep, bundle, kill);
  }

  async run({ sweep, bundle, kill }) {
    const command = ['run', '--collect', `results/${sweep}`];
    this.project.setGate(true);
    if (kill) return this.#sweep(command, sweep, bundle, kill);
    await this.release();
    const wasLive = (await this.master.statuses({ tag: sweep })).some(isLive);
    let exitCode = await this.#sweep(command, sweep, bundle);
    // A job that was under way during an edit may end aborted, although the edit has been undone since.
    if (wasLive && exitCode !== 0) exitCode = await this.#sweep(command, sweep, bundle);
    const listed = await this.list();
    this.oracle.checkCurrent(sweep, listed, exitCode);
    this.oracle.checkCollected(sweep, listed);
  }

  async retry({ kill }) {
    const failed = (await this.list()).filter(hasFailed);
    if (failed.length === 0) return;
    this.oracle.retried(failed);
    this.figures.retries += failed.length;
    await this.#dcapi(['retry', ...failed.map(({ name }) => name)], kill);
  }

  async hold({ choice, bundle }) {
    await this.#provideAJob(choice, bundle);
    const status = pick((await this.master.statuses()).filter(hasJob), choice);
    if (status) await this.#hold(status);
  }

  async release() {
    for (const unit of await this.master.list({ state: 'held' })) await unit.release(patiently());
  }

  async evict({ choice, bundle, how, late }) {
    const target = pick(await this.#targets(choice, bundle, late), choice);
    if (!target) return;
    if (this.backend !== 'local') {
      if (await this.interrupter.strike(how, target))
        this.figures[target.carrier ? 'carrierEvictions' : 'evictions'] += 1;
      return;
    }
    this.figures.evictions += 1;
    await this.#hold(target.status);
    const unit = await this.master.get(target.status.name);
    if ((await unit.status()).phase === 'held') await unit.release(patiently());
  }

  async killCarrier({ choice, bundle, how, late }) {
    const members = (await this.#targets(choice, bundle, late)).filter(({ carrier }) => carrier);
    if (members.length > 0 && (await this.interrupter.strike(how, pick(members, choice))))
      this.figures.carrierKills += 1;
  }

  async collect({ sweep, kill }) {
    if ((await this.master.counts({ tag: sweep })).total === 0) return;
    this.project.setGate(true);
    const exitCode = await this.#dcapi(['wait', '--tag', sweep, '--collect', `results/${sweep}`], kill);
    if (exitCode !== undefined) this.oracle.checkCollected(sweep, await this.list());
  }

  async list() {
    const { stdout } = await execa(process.execPath, [`${root}/dist/bin/dcapi.cjs`, 'ls', '--json'], {
      cwd: this.project.dir,
      lines: true,
    });
    return stdout.map((line) => JSON.parse(line));
  }

  async finishJobs() {
    this.project.setGate(true);
    for (const unit of await this.master.list({ state: 'running' })) await unit.wait(patiently());
  }

  /** Resolves with the exit code, or with nothing if the command was killed. */
  async #dcapi(args, kill) {
    const preload = kill?.atChange ? ['--import', `${root}/test/support/die-at.mjs`] : [];
    const [command, ...rest] = args;
    const { exitCode, signal, stderr } = await execa(
      process.execPath,
      [...preload, `${root}/dist/bin/dcapi.cjs`, command, '--timeout', String(PATIENCE_SECONDS), ...rest],
      {
        cwd: this.project.dir,
        env: { DIE_AT: String(kill?.atChange ?? '') },
        reject: false,
        timeout: kill?.afterMs,
        killSignal: 'SIGKILL',
      },
    );
    if (kill && signal === 'SIGKILL') this.figures.kills += 1;
    else if (![0, 1, 3].includes(exitCode) || /^ {4}at /m.test(stderr))
      this.oracle.faults.push(`dcapi ${command} ended with ${exitCode ?? signal}: ${stderr}`);
    return exitCode;
  }

  async #sweep(command, sweep, bundle, kill) {
    const before = await this.#statusesWithCores();
    const exitCode = await this.#dcapi([...command, ...this.project.sweepArguments(sweep, bundle)], kill);
    this.oracle.swept(sweep, before, await this.#statusesWithCores(), exitCode === undefined);
    return exitCode;
  }

  async #statusesWithCores() {
    const withCores = async (status) => {
      const { resources } = await (await this.master.get(status.name)).details();
      return { ...status, cores: resources.cpus };
    };
    return Promise.all((await this.master.statuses()).map(withCores));
  }

  async #hold(status) {
    if (this.project.gateIsOpen) this.oracle.interrupted(status);
    this.figures.holds += 1;
    try {
      await (await this.master.get(status.name)).hold(patiently());
    } catch (error) {
      // The job has ended in the meantime.
      if (error.code !== 'WRONG_STATE') throw error;
    }
  }

  /** With `late`, a member finishes first, so that the interruption finds its bundle half done. */
  async #targets(choice, bundle, late) {
    await this.#provideAJob(choice, bundle);
    if (late && (await this.interrupter.advance())) this.figures.halfDone += 1;
    return this.interrupter.targets();
  }

  /** Most of the time all work is done, and there would be nothing to interrupt. */
  async #provideAJob(choice, bundle) {
    if (!(await this.master.statuses()).some(isLive)) {
      this.project.edit('copied', false);
      await this.submit({ sweep: pick(Object.keys(SWEEPS), choice), bundle });
    }
    await this.#letAJobStart();
  }

  /** `pending` does the upkeep, without which a job that a killed command left would never start. */
  async #letAJobStart() {
    await until(async () => {
      if (this.project.executing().length > 0) return true;
      await this.master.pending();
      return !(await this.master.statuses()).some(hasJob);
    });
  }

  /** An edit of an argument's file while a job executes cannot be told from the job writing that file. */
  async #stopJobs(choice) {
    if (choice < 0.5) for (const status of (await this.master.statuses()).filter(hasJob)) await this.#hold(status);
    if ((await this.master.statuses()).some(isLive)) await this.finishJobs();
    await until(() => this.project.executing().length === 0);
  }
}
