// The rows that need no pool.
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Master } from 'dcapi';
import { UserLogReader } from 'dcapi/userlog';
import { execa } from 'execa';
import { bindings, inFolder, inTurns, NO_BINDINGS, perSecond, seconds, times } from './measure.mjs';

const root = path.dirname(import.meta.dirname);
const open = (workingDirectory) =>
  Master.open({ workingDirectory, backend: 'local', instanceUUID: 'bench', localSlots: 2 });
const trivial = (count) => times(count, (n) => ({ executable: '/bin/true', args: [String(n)] }));

async function processAll(master, count) {
  let results = 0;
  await master.process({ result: (_, { ok }) => (results += Number(ok)) });
  await master.close();
  if (results !== count) throw new Error(`${results} results of ${count}`);
}

async function scaleSteps(count, between) {
  return inFolder(async (dir) => {
    const figures = {};
    for (const step of ['create', 'reopen', 'list', 'count', 'destroy']) {
      await execa('sync', ['-f', dir]);
      if (step === 'destroy') await between?.(dir);
      figures[step] = JSON.parse(
        (await execa(process.execPath, [`${root}/bench/scale.mjs`, dir, String(count), step])).stdout,
      );
    }
    return figures;
  });
}

async function show(dir) {
  const master = await open(dir);
  const [unit] = await master.list({ key: 'k7' });
  await unit.submit().then(() => unit.wait());
  await master.close();
  fs.writeFileSync(`${dir}/dcapi.conf`, '[Master]\nInstanceUUID = bench\n');
  // With no variables: NODE_EXTRA_CA_CERTS alone can triple the baseline.
  const node = (...args) =>
    seconds(() => {
      if (spawnSync(process.execPath, args, { cwd: dir, env: {} }).status !== 0) throw new Error(`node ${args} failed`);
    });
  const { ours, empty } = await inTurns(41, {
    ours: () => node(`${root}/dist/bin/dcapi.cjs`, 'show', unit.id.slice(0, 13)),
    empty: () => node('-e', ''),
  });
  return [
    '`dcapi show` of one unit among 100,000',
    `${Math.round(ours * 1000)} ms; empty Node ${Math.round(empty * 1000)} ms`,
    `${(ours / empty).toFixed(2)} times`,
    ours / empty <= 2.5,
  ];
}

export const rows = {
  async deliver() {
    const { ours } = await inTurns(5, {
      ours: () =>
        inFolder(async (dir) => {
          const first = await open(dir);
          await first.submit(trivial(1000));
          // Nobody looks at the units, so every verdict is still to be made.
          while ((await first.setup()).queued > 0) await sleep(200);
          await first.close();
          return seconds(async () => processAll(await open(dir), 1000));
        }),
    });
    return [
      'Deliver 1,000 finished results',
      'a new master, with no verdict yet journaled',
      perSecond(1000, ours),
      1000 / ours >= 2000,
    ];
  },

  parse: () =>
    inFolder(async (dir) => {
      const job = fs.readFileSync(`${root}/fixtures/userlogs/transfer-success.log`, 'utf8');
      const minute = (n) => new Date(1.7e12 + n * 1000).toISOString().slice(0, 19).replace('T', ' ');
      const text = times(Math.ceil(20e6 / job.length), (n) =>
        job.replace(/^(\d{3}) \(\d+(\S+) \S+ \S+/gm, `$1 (${1000 + n}$2 ${minute(n)}`),
      ).join('');
      const count = text.match(/^\.\.\.$/gm).length;
      fs.writeFileSync(`${dir}/log`, text);
      const { ours, python } = await inTurns(5, {
        ours: () =>
          seconds(() => {
            if (new UserLogReader(`${dir}/log`).read().length !== count) throw new Error('events are missing');
          }),
        python: () => bindings('parse', `${dir}/log`, String(count)),
      });
      if (!python) return ['Parse a 20 MB user log', NO_BINDINGS, `${perSecond(count, ours)}`, undefined];
      return [
        'Parse a 20 MB user log',
        `events ${perSecond(count, ours)}; JobEventLog ${perSecond(count, python)}`,
        `${(python / ours).toFixed(1)} times as fast`,
        python / ours >= 10,
      ];
    }),

  async local() {
    const { ours, xargs } = await inTurns(3, {
      xargs: () =>
        seconds(() => execa('xargs', ['-P2', '-n1', '/bin/true'], { input: times(2000, String).join('\n') })),
      ours: () =>
        inFolder((dir) =>
          seconds(async () => {
            const master = await open(dir);
            await master.submit(trivial(2000));
            await processAll(master, 2000);
          }),
        ),
    });
    return [
      '2,000 trivial units, local back end',
      `${perSecond(2000, ours)}; xargs -P2 ${perSecond(2000, xargs)}`,
      `${(xargs / ours).toFixed(2)} of its rate`,
      xargs / ours >= 0.2,
    ];
  },

  sharing: () =>
    inFolder(async (dir) => {
      for (const name of ['program', 'data']) fs.writeFileSync(`${dir}/${name}`, randomBytes(50e6), { mode: 0o755 });
      const master = await open(`${dir}/work`);
      const spec = {
        executable: `./${path.relative('.', dir)}/program`,
        inputs: { data: { path: `${dir}/data`, mode: 'link' } },
      };
      const took = await seconds(async () => {
        for (let n = 0; n < 10_000; n += 1) await master.create(spec);
      });
      await master.close();
      const copies = new Set(
        times(2, (n) => n).flatMap((n) =>
          spawnSync('find', ['-L', `${dir}/work`, '-name', ['program', 'data'][n], '-printf', '%i\n'], {
            encoding: 'utf8',
          })
            .stdout.trim()
            .split('\n'),
        ),
      ).size;
      return [
        '10,000 units, a 50 MB executable and a linked input',
        `created at ${perSecond(10_000, took)}`,
        `${copies} files for both`,
        copies === 2,
      ];
    }),

  async scale() {
    let showRow;
    const small = await scaleSteps(10_000);
    const large = await scaleSteps(100_000, async (dir) => {
      showRow = await show(dir);
    });
    const lines = Object.entries(large).map(([step, { took, megabytes, files, watches }]) => {
      const before = small[step];
      const handles = `${files} open files and ${watches} watches (${before.files} and ${before.watches} for 10,000)`;
      return [
        `100,000 units: ${step}`,
        `${took.toFixed(1)} s; ${Math.round(megabytes)} MB; ${handles}`,
        `${(took / before.took).toFixed(1)} times 10,000`,
        took / before.took <= 12 && megabytes <= 500,
      ];
    });
    return [showRow, ...lines];
  },
};
