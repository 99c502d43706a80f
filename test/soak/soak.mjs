// Five loops work on one directory, each in a process of its own, while this one kills them, the scheduler and carriers.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { Master } from '../../dist/index.js';
import { daemonsOf, startPool } from '../pool/pool.mjs';
import { read } from '../support/read.mjs';
import { audit } from './audit.mjs';
import { brokenBuild } from './breaks.mjs';
import { disturb } from './disturb.mjs';
import { random } from './random.mjs';

const root = path.resolve(import.meta.dirname, '../..');
const LOOPS = ['submit', 'poll', 'consume', 'meddle', 'supervise'];
const VICTIMS = [...LOOPS, 'submit', 'consume'];

/** The runner's pid is in its lease. */
function localRunners(instance) {
  const dir = `${instance}/local/${os.hostname()}`;
  const leases = fs.existsSync(dir) ? fs.readdirSync(dir).filter((name) => name.startsWith('runner.')) : [];
  const pids = leases.map((name) => Number.parseInt(read(`${dir}/${name}`).split('_')[1], 10));
  return pids.filter((pid) => read(`/proc/${pid}/cmdline`).startsWith(`dcapi-runner ${path.dirname(instance)}`));
}

/** What keeps a soak from ending. */
async function stragglers(master) {
  const waiting = await master.statuses({ state: ['ready', 'running', 'suspended', 'unknown'] });
  return waiting.map(({ key, state, phase, jobId, reason, dir }) => {
    const codes = read(`${dir}/_dcapi_internal_log.txt`).match(/^\d{3}/gm);
    return `${key} is ${phase ?? state} as job ${jobId} (${reason}), after the events ${codes}`;
  });
}

/** `where` is local, condor or transfer. Resolves with the faults found, and figures. */
export async function soak({ where, units, kills, seed = 1, broken, minutes = 30 }) {
  const began = Date.now();
  const signal = AbortSignal.timeout(minutes * 60_000);
  const next = random(seed);
  const ledger = fs.realpathSync(fs.mkdtempSync(`${os.tmpdir()}/dcapi-soak-`));
  const pool = where === 'local' ? undefined : await startPool({ transfer: where === 'transfer' });
  const work = pool?.work ?? `${ledger}/work`;
  const config = `${ledger}/dcapi.conf`;
  const settings = {
    WorkingDirectory: work,
    Backend: pool ? 'condor' : 'local',
    InstanceUUID: 'soak',
    LocalSlots: 8,
    SubmitRetrySleepTime: 0.3,
    ReconcileInterval: 3,
    Supervisor: 'no',
  };
  fs.writeFileSync(
    config,
    `[Master]\n${Object.entries(settings)
      .map((pair) => pair.join(' = '))
      .join('\n')}\n`,
  );
  fs.mkdirSync(`${ledger}/alive`);
  for (const file of ['allowed', 'submitted', 'jobs', 'events', 'verdicts', 'interruptions', 'faults'])
    fs.writeFileSync(`${ledger}/${file}`, '');
  const before = { ...process.env };
  Object.assign(process.env, pool?.env);
  const build = broken ? brokenBuild(ledger, broken) : `${root}/dist/index.js`;
  const env = {
    ...process.env,
    NODE_EXTRA_CA_CERTS: undefined,
    DCAPI_CONFIG: config,
    SOAK_LEDGER: ledger,
    SOAK_BUILD: build,
    SOAK_UNITS: String(units),
  };

  const children = new Map();
  let selfKills = 0;
  const start = (name) => {
    // A kill from outside seldom falls between two steps that are a millisecond apart, so some loops also kill themselves.
    const DIE_AT = name !== 'poll' && next() < 0.5 ? String(Math.ceil(next() * 300)) : '';
    const args = [
      '--import',
      `${root}/test/support/die-at.mjs`,
      `${import.meta.dirname}/loops.mjs`,
      name,
      String(next()),
    ];
    const child = spawn(process.execPath, args, { env: { ...env, DIE_AT } });
    let stderr = '';
    child.stdout.resume();
    child.stderr.on('data', (text) => {
      stderr += text;
    });
    const closed = once(child, 'close').then(([code]) => {
      if (code) fs.appendFileSync(`${ledger}/faults`, `${name} died: ${stderr.replaceAll('\n', ' ')}\n`);
      if (children.get(name)?.child !== child) return;
      selfKills += 1;
      start(name);
    });
    children.set(name, { child, closed });
  };
  const kill = async (name) => {
    const { child, closed } = children.get(name) ?? {};
    children.delete(name);
    child?.kill('SIGKILL');
    await closed;
  };
  const master = await Master.open(config);
  const until = async (condition) => {
    while (!(await condition())) await sleep(250, undefined, { signal });
  };
  const submitted = () => Number(fs.readFileSync(`${ledger}/submitted`, 'utf8').trim().split('\n').at(-1));
  let schedulerKills = 0;
  let clean = false;
  const calm = new AbortController();
  const disturbing = disturb({ ledger, next: random(`${seed}/carriers`), canEvict: !!pool, signal: calm.signal });
  try {
    LOOPS.forEach(start);
    for (let done = 1; done <= kills; done += 1) {
      const victim = VICTIMS[Math.floor(next() * VICTIMS.length)];
      const busy = Promise.race([once(children.get(victim).child.stdout, 'data'), sleep(1500)]);
      fs.appendFileSync(`${ledger}/allowed`, `${Math.ceil((units * done) / kills)}\n`);
      await busy;
      await sleep(next() ** 2 * 400);
      await kill(victim);
      start(victim);
      for (const pid of done % 20 !== 8 ? [] : pool ? daemonsOf(pool, 'condor_schedd') : localRunners(master.dir)) {
        process.kill(pid, 'SIGKILL');
        fs.appendFileSync(`${ledger}/interruptions`, `scheduler - ${Date.now()}\n`);
        schedulerKills += 1;
      }
      // The kills keep step with the work, so that they fall on all of it.
      await until(() => submitted() >= (units * (done - 3)) / kills);
      await sleep(300);
    }
    await until(() => submitted() >= units);
    for (const name of ['submit', 'meddle']) await kill(name);
    await until(async () => {
      for (const unit of await master.list({ state: 'suspended' })) await unit.resume({ signal });
      for (const { name, blocked } of await master.statuses({ state: 'waiting' })) {
        // A unit that was suspended a moment ago blocks its dependents only until the next round.
        if (blocked && (await master.counts()).suspended === 0) await (await master.get(name)).cancel({ signal });
      }
      const { finished, aborted, held } = await master.counts();
      return finished + aborted + held >= units;
    });
    calm.abort();
    const disturbances = await disturbing;
    await until(async () => (await master.pending()).length === 0);
    for (const name of LOOPS) await kill(name);
    await master.process({}, { signal });
    const { faults, figures } = await audit(master, ledger, units, where);
    const deadline = Date.now() + 30_000;
    await until(async () => (await master.setup()).queued === 0 || Date.now() > deadline);
    if ((await master.setup()).queued > 0) faults.push('the queue is not empty');
    const { ok, failed, aborted } = await master.counts();
    const seconds = Math.round((Date.now() - began) / 1000);
    clean = faults.length === 0;
    return {
      faults,
      figures: {
        units,
        kills,
        selfKills,
        schedulerKills,
        ...disturbances,
        ok,
        failed: failed - aborted,
        aborted,
        ...figures,
        seconds,
      },
    };
  } catch (error) {
    if (!signal.aborted) throw error;
    return {
      faults: [`not done after ${minutes} minutes`, ...(await stragglers(master))],
      figures: { submitted: submitted() },
    };
  } finally {
    calm.abort();
    await disturbing;
    for (const name of LOOPS) await kill(name);
    await master.close();
    if (!clean && process.env.SOAK_KEEP)
      await execa('cp', ['-a', '-t', process.env.SOAK_KEEP, ledger, ...(pool ? [pool.dir] : [])], { reject: false });
    await pool?.stop();
    for (const name of Object.keys(pool?.env ?? {})) delete process.env[name];
    Object.assign(process.env, before);
    fs.rmSync(ledger, { recursive: true, force: true, maxRetries: 5 });
  }
}
