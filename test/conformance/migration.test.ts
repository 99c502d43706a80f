import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { openRelease, releaseDir, runRelease } from '../support/release.ts';
import { describeInstance, outputOf, specMaker, startsIn, writeInstance } from '../support/released-instance.ts';
import { backend, heard, jsonLines, lines, poll, read, sh, test, Workspace } from '../support/workspace.ts';

// CRASH_STRIDE=1 kills at every step.
const STRIDE = Number(process.env.CRASH_STRIDE ?? 7);
const OPEN = `import { Master } from 'dcapi'; await (await Master.open()).close();`;
const pool = backend !== 'local';

const isKilledAt = async (ws, step) => {
  const { signal, exitCode, stderr } = await ws.node(OPEN, { preload: 'die-at.mjs', env: { DIE_AT: String(step) } });
  if (signal !== 'SIGKILL') expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
  return signal === 'SIGKILL';
};

/** New fields may have been added. */
async function expectUnchanged(master, { before, specs, names, leftDir }) {
  expect(await describeInstance(master)).toMatchObject(before);
  expect(read(`${leftDir}/out`)).toBe(outputOf('destroyed'));
  expect(await master.list({ key: 'destroyed' })).toEqual([]);
  expect((await master.list({ tag: 'ok' })).map(({ key }) => key).sort()).toEqual(['ok', 'ok-handled']);
  for (const key of Object.keys(names).filter((key) => key !== 'damaged'))
    expect((await master.create(specs[key])).name, key).toBe(names[key]);
}

/** Takes every unit to its end under the current build. */
async function expectToGoOn(ws, master, { before, specs, names }) {
  const unit = (key) => master.get(names[key]);
  const keyless = { ...specs.hashed, key: undefined };
  const found = await master.submit([specs.ok, { ...keyless, key: await master.keyOf(keyless) }]);
  expect(found.map(({ name }) => name)).toEqual([names.ok, names.hashed]);
  await expect(master.submit([{ ...specs.ok, args: ['other'] }])).rejects.toMatchObject({ code: 'KEY_CONFLICT' });

  // The release's job, and so its local runner, is still running while new jobs are queued.
  await (await unit('running')).send('late');
  await (await unit('suspended')).resume();
  await (await unit('failed')).retry();
  await (await unit('aborted')).retry();
  await (await unit('held')).release();
  ws.write('moved-destroyed', 'moved');
  await master.submit([specs.destroyed]);
  ws.write('copied', 'edited after the unit was created');
  await (await unit('ready')).submit();
  if (pool) await execa('condor_qedit', [(await (await unit('queued')).status()).jobId, 'RequestMemory', '1']);
  ws.openGate();

  const events = [];
  const note =
    (type) =>
    ({ meta }, value, { eventId }) => {
      const what = { message: value, subresult: value.label, result: value.exitCode }[type];
      events.push({ eventId, text: `${meta.key} ${type} ${what}` });
    };
  const types = ['result', 'message', 'subresult', 'held', 'aborted'];
  const counts = await master.process(Object.fromEntries(types.map((type) => [type, note(type)])));
  expect(counts).toMatchObject({ total: 14, ok: 12, failed: 1, unknown: 1 });
  const succeeded = 'ready ok failed retried hashed destroyed aborted held suspended running queued'.split(' ');
  expect(events.map(({ text }) => text).sort()).toEqual(
    [
      ...succeeded.map((key) => `${key} result 0`),
      ...['ok', 'running'].flatMap((key) => [`${key} message unhandled`, `${key} subresult unhandled`]),
      'running message after',
      // Its program starts from the top when it is resumed.
      'suspended message before',
      'suspended message before',
    ].sort(),
  );
  const withdrawn = ['failed', 'aborted', 'held'];
  expect(events.map(({ eventId }) => eventId)).toEqual(
    expect.arrayContaining(before.events.filter(({ key }) => !withdrawn.includes(key)).map(({ eventId }) => eventId)),
  );
  expect(await master.pending()).toEqual([]);

  const results = Object.fromEntries((await master.statuses()).map(({ meta, result }) => [meta?.key, result]));
  expect(succeeded.map((key) => read(results[key].outputs.out))).toEqual(succeeded.map(outputOf));
  expect(['ready', 'running', 'suspended'].map((key) => read(results[key].stdout))).toEqual([
    'stdout of ready\nheard early\n',
    'stdout of running\nheard late\n',
    'stdout of suspended\nfrom 41\n',
  ]);
  const { attempts } = await (await unit('failed')).details();
  expect(attempts.map(({ cause, dir }) => [cause, read(`${dir}/out`)])).toEqual([
    ['submit', 'half\n'],
    ['retry', outputOf('failed')],
  ]);
  const twice = ['failed', 'retried', 'destroyed', 'aborted', 'held', 'suspended'];
  expect(startsIn(ws)).toEqual(Object.fromEntries(Object.keys(specs).map((key) => [key, twice.includes(key) ? 2 : 1])));

  await (await unit('damaged')).destroy();
  await (await unit('ok')).destroy();
  expect(await (await ws.open()).counts()).toMatchObject({ total: 12, ok: 11, failed: 1, unknown: 0 });
}

async function expectWholeAfter(ws, migrate) {
  const instance = await writeInstance(ws);
  await migrate();
  const master = await ws.open();
  await expectUnchanged(master, instance);
  await expectToGoOn(ws, master, instance);
}

describe.concurrent('an instance that the release wrote', () => {
  test('opens whole, and its units go on', ({ ws }) => expectWholeAfter(ws, () => {}));

  test.skipIf(pool)('can be migrated by several processes at once', ({ ws }) =>
    expectWholeAfter(ws, async () => {
      const together = `
        import fs from 'node:fs';
        import { Master } from 'dcapi';
        fs.writeFileSync('loaded.' + process.pid, '');
        while (fs.readdirSync('.').filter((name) => name.startsWith('loaded.')).length < 2);
        const master = await Master.open();
        console.log(JSON.stringify(await master.counts()));
        await master.close();`;
      for (const { exitCode, stdout, stderr } of await Promise.all([ws.node(together), ws.node(together)])) {
        expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
        expect(JSON.parse(stdout)).toMatchObject({ total: 13, ok: 4, failed: 3, running: 3, unknown: 1 });
      }
    }),
  );

  test.skipIf(pool)('survives one killed migration after another while its jobs run', ({ ws }) =>
    expectWholeAfter(ws, async () => {
      let step = 1;
      while (await isKilledAt(ws, step)) step *= 2;
      expect(step).toBeGreaterThan(1);
    }),
  );

  test('runs nothing twice while a master of the release is still at work', async ({ ws }) => {
    ws.configure('MaxQueued = 2');
    const spec = specMaker(ws);
    const live = [spec('a', ['gate']), spec('b', ['gate', 'fail-once'], { retries: 1 }), spec('waiting')];
    // Both masters start each of these. The release gets to the first pair first.
    const [first, second] = ['first', 'second'].map((key) => [spec(`ready-${key}`), spec(`new-${key}`)]);
    const program = `
      import readline from 'node:readline';
      import { Master } from '${releaseDir}/dist/index.js';
      const master = await Master.open('${ws.config}');
      for (const spec of ${JSON.stringify([first[0], second[0]])}) await master.create(spec);
      await master.submit(${JSON.stringify(live)});
      master.process({ result() {} }).catch(() => {});
      console.log('started');
      for await (const line of readline.createInterface(process.stdin)) {
        for (const spec of JSON.parse(line)) await master.submit([spec]).catch(() => {});
        console.log('tried');
      }`;
    // The specs name their executable from the current directory.
    const old = ws.node(program, { cwd: process.cwd() });
    const [said, complaints] = [heard(old.stdout), heard(old.stderr)];
    const tell = async (specs) => {
      const expected = `${said()}tried\n`;
      old.stdin.write(`${JSON.stringify(specs)}\n`);
      await poll(said).toBe(expected);
    };
    try {
      await poll(() => [said(), complaints(), startsIn(ws)]).toEqual(['started\n', '', { a: 1, b: 1 }]);
      const master = await ws.open();
      await tell(first);
      await master.submit([...first, ...second]);
      await tell(second);
      ws.openGate();
      expect(await master.process({ result() {} })).toMatchObject({ total: 7, ok: 7 });
    } finally {
      old.kill('SIGKILL');
      await old;
    }
    const master = await ws.open();
    await poll(() => master.pending().then(async () => (await master.setup()).queued)).toBe(0);
    const keys = [...live, ...first, ...second].map(({ key }) => key);
    expect(startsIn(ws)).toEqual(Object.fromEntries(keys.map((key) => [key, key === 'b' ? 2 : 1])));
    const outputs = (await master.statuses()).map(({ result }) => read(result.outputs.out));
    expect(outputs.sort()).toEqual(keys.map(outputOf).sort());
  });

  test.skipIf(pool)('has format 2 once it is opened, and the release then refuses it', async ({ ws }) => {
    const old = await openRelease(ws);
    await old.create(sh('true'));
    await old.close();
    await ws.open();
    await expect(openRelease(ws)).rejects.toThrow('has format 2');
  });

  test.skipIf(pool)('is refused by name, and left as it is, if a later version gave it format 3', async ({ ws }) => {
    const old = await openRelease(ws);
    await old.create(sh('true'));
    await old.close();
    fs.writeFileSync(`${old.dir}/format`, '3\n');
    const listing = async () => (await execa('find', [old.dir, '-printf', '%p %s %T@\n'])).stdout;
    const before = await listing();
    await expect(ws.open()).rejects.toThrow(/format 3\b/);
    expect(await ws.dcapi(['ls'])).toMatchObject({ failed: true, stderr: expect.stringMatching(/format 3\b/) });
    expect(await listing()).toBe(before);
  });
});

describe.concurrent('a sweep that the release stored', () => {
  /** Returns a function that runs the sweep again, and what that gives if no job runs. */
  async function storedSweep(ws) {
    ws.script('job', `echo $1 >>${ws.outside}/starts; cat in >$1.txt; echo " $1 $WORD" >>$1.txt`);
    ws.write('data', 'old');
    ws.write('rows.csv', 'n\n1\n2\n');
    const sweep = async (run, options) => {
      fs.rmSync(`${ws.dir}/results`, { recursive: true, force: true });
      const spec = '--each rows.csv --tag t --in in=data --env WORD=w --out {n}.txt --collect results'.split(' ');
      const { exitCode, stdout, stderr } = await run(['run', '--json', ...spec, ...options, '--', './job', '{n}']);
      expect(exitCode, stdout + stderr).toBe(0);
      return {
        names: jsonLines(stdout)
          .map(({ name }) => name)
          .sort(),
        starts: startsIn(ws),
        collected: [1, 2].map((n) => read(`${ws.dir}/results/${n}.txt`)),
      };
    };
    const stored = await sweep((args) => runRelease(ws, args), []);
    expect(stored).toMatchObject({ starts: { 1: 1, 2: 1 }, collected: ['old 1 w\n', 'old 2 w\n'] });
    return { stored, again: (...options) => sweep((args) => ws.dcapi(args), options) };
  }

  test('is picked up if it is unchanged, and runs anew after an edit', async ({ ws }) => {
    const { stored, again } = await storedSweep(ws);
    expect(await again()).toEqual(stored);
    ws.write('data', 'new');
    expect(await again()).toMatchObject({ starts: { 1: 2, 2: 2 }, collected: ['new 1 w\n', 'new 2 w\n'] });
    ws.write('data', 'old');
    expect(await again()).toEqual({ ...stored, starts: { 1: 2, 2: 2 } });
  });

  test.skipIf(pool)('is picked up if it only asks for more memory', async ({ ws }) => {
    const { stored, again } = await storedSweep(ws);
    expect(await again('--memory', '200MB')).toEqual(stored);
  });

  test.skipIf(pool)('runs anew if its program was edited before the migration', async ({ ws }) => {
    const { again } = await storedSweep(ws);
    ws.script('job', `echo $1 >>${ws.outside}/starts; echo edited >$1.txt`);
    expect(await again()).toMatchObject({ starts: { 1: 2, 2: 2 }, collected: ['edited\n', 'edited\n'] });
  });
});

test.skipIf(pool)('a migration that is killed at any step can be run again', { timeout: 1_800_000 }, async () => {
  let step = 1;
  let kills = 0;
  const lane = async (ws) => {
    const instance = await writeInstance(ws, { live: false });
    const dir = `${ws.dir}/.dcapi-test`;
    // The local runner is an owner until it has been idle for a moment.
    const untilUnused = () => poll(() => fs.readdirSync(`${dir}/owners`)).toEqual([]);
    await untilUnused();
    await execa('cp', ['-a', dir, `${ws.dir}/backup`]);
    for (;;) {
      const at = step;
      step += STRIDE;
      if (!(await isKilledAt(ws, at))) return;
      kills += 1;
      const master = await ws.open();
      await expectUnchanged(master, instance);
      const [ready, suspended] = await Promise.all(
        ['ready', 'suspended'].map((key) => master.get(instance.names[key])),
      );
      await Promise.all([ready.submit(), suspended.resume()]);
      const results = (await Promise.all([ready.wait(), suspended.wait()])).map(({ result }) => result);
      expect(
        results.map(({ stdout, outputs }) => lines(read(stdout))[1] + read(outputs.out)),
        `killed at step ${at}`,
      ).toEqual([`heard early${outputOf('ready')}`, `from 41${outputOf('suspended')}`]);
      await master.close();
      await untilUnused();
      await execa('sh', ['-ec', 'chmod -R u+w "$0"; rm -r "$0"; cp -a backup "$0"', dir], { cwd: ws.dir });
    }
  };
  await Promise.all([1, 2, 3].map(() => new Workspace()).map((ws) => lane(ws).finally(() => ws.dispose())));
  expect(kills).toBeGreaterThan(0);
});
