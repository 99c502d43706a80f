import fs from 'node:fs';
import { expect } from 'vitest';
import { Instance } from '../../dist/storage/instance.js';
import { takeLease } from '../../dist/storage/leases.js';
import { InstancePaths } from '../../dist/storage/paths.js';
import { Moment } from '../../dist/support/moment.js';
import { drain, read, sh, test } from '../support/workspace.ts';

const journalFiles = ({ dir }) =>
  fs
    .readdirSync(`${dir}/batches`, { recursive: true })
    .flatMap((name) => (/^\d+\/\d+\/\d+$/.test(name) ? `${dir}/batches/${name}` : []));
const summaryFiles = ({ dir }) => fs.readdirSync(`${dir}/batches`).map((number) => `${dir}/batches/${number}/summary`);
const statusCaches = ({ dir }) =>
  fs
    .readdirSync(`${dir}/batches`, { recursive: true })
    .flatMap((name) => (name.endsWith('/statuses') ? `${dir}/batches/${name}` : []))
    .sort();

test.for([
  ['a garbled spec', 'created', (line) => line.slice(0, -20)],
  ['a garbled journal entry', 'queued', (line) => line.replace('"attempt":1', '"attempt":"x"')],
])('a unit with %s is unknown, by name, and hides no other', async ([, type, garble], { ws, master }) => {
  const [bad, good] = await master.submit([sh('true', { tag: 't' }), sh('true', { tag: 't' })]);
  await Promise.all([bad.wait(), good.wait()]);
  for (const file of journalFiles(master))
    fs.writeFileSync(file, read(file).replace(new RegExp(`^0 \\S+ \\{"type":"${type}".*`, 'm'), garble));
  const next = await ws.open();
  expect(await next.statuses({ tag: 't' })).toMatchObject([
    { name: bad.name, state: 'unknown', reason: expect.stringContaining(bad.dir) },
    { state: 'finished' },
  ]);
  expect(await drain(next)).toHaveLength(1);
  expect((await ws.dcapi(['wait'])).exitCode).toBe(1);
  await (await next.get(bad.name)).destroy();
  expect(fs.existsSync(bad.dir)).toBe(false);
});

test.for([
  ['garbled', (file) => fs.writeFileSync(file, 'junk')],
  ['missing', (file) => fs.rmSync(file)],
])(
  'if a journal file is %s, its batch is unknown, runs nothing again and can be removed',
  async ([, damage], { ws, master }) => {
    const spec = sh(`echo >>${ws.outside}/starts`, { key: 'k' });
    await (await master.submit([spec]))[0].wait();
    damage(`${master.dir}/batches/1/1/2`);
    const next = await ws.open();
    const [unit, other] = await next.submit([spec, sh('true')]);
    expect([(await unit.status()).state, (await other.wait()).result.ok, read(`${ws.outside}/starts`)]).toEqual([
      'unknown',
      true,
      '\n',
    ]);
    await unit.destroy();
    expect((await (await ws.open()).statuses()).map(({ id }) => id)).toEqual([other.id]);
  },
);

test('deleting, corrupting or outdating every summary or status cache changes no answer', async ({ ws }) => {
  const first = await ws.open();
  for (let n = 0; n < 1100; n += 1) await first.create(sh(`exit ${n % 2}`, { key: `k${n}`, tag: `t${n % 3}` }));
  await first.close();
  const reader = await ws.open();
  await reader.statuses();
  await reader.close();
  const outdated = [summaryFiles, statusCaches].map((files) => files(first).map((file) => fs.readFileSync(file)));
  const second = await ws.open();
  for (const key of ['k0', 'k1', 'k600', 'k1099']) await (await second.get(key)).submit();
  await (await second.get('k700')).cancel();
  await (await second.get('k701')).destroy();
  await second.process();
  await second.close();

  const answers = async () => {
    const master = await ws.open();
    const all = [
      await master.summary(),
      await master.counts({ tag: ['t0', 't1'], failed: true }),
      await master.statuses({ state: 'finished' }),
      await master.statuses({ tag: 't2', cursor: '1:490', limit: 5 }),
      await master.statuses(),
      (await master.list()).map((unit) => ({ ...unit })),
      await master.pending(),
      (await master.get('k499')).id,
      await master.list({ key: 'k701' }),
    ];
    await master.close();
    return all;
  };
  const expected = await answers();
  expect(expected[0]).toMatchObject({
    total: 1099,
    ready: 1094,
    ok: 2,
    failed: 3,
    tags: [{ tag: 't0', total: 367 }, {}, {}],
  });
  for (const damage of [
    (file) => fs.rmSync(file),
    (file) => fs.writeFileSync(file, ''),
    (file) => fs.writeFileSync(file, read(file).replace('"t0"', '"t1"')),
    (file) => fs.truncateSync(file, 300),
    (file, index, old) => fs.writeFileSync(file, old[index]),
    (file, index, old) => fs.writeFileSync(file, old[(index + 1) % 3]),
  ]) {
    for (const [kind, files] of [summaryFiles(first), statusCaches(first)].entries()) {
      expect(files).toHaveLength(3);
      for (const [index, file] of files.entries()) damage(file, index, outdated[kind]);
    }
    expect(await answers()).toEqual(expected);
  }
});

/** Sixty units that have ended in various ways, in an instance that nobody has open. */
async function endedUnits(ws) {
  const master = await ws.open();
  const units = await master.submit([
    sh('echo 1 >out', { outputs: ['out'], tag: 't', meta: { a: [1] } }),
    sh('echo secret >&2; exit 3', { key: 'k' }),
    sh('kill -9 $$'),
    sh('true', { outputs: ['never'] }),
    sh('exit 1', { retries: 1 }),
  ]);
  for (let n = 0; n < 55; n += 1) await (await master.create(sh('true'))).cancel();
  await master.process();
  await master.close();
  return units;
}

test("a cached status is the unit's own, also once the instance has moved", async ({ ws }) => {
  const units = await endedUnits(ws);
  fs.renameSync(`${ws.dir}/.dcapi-test`, `${ws.outside}/.dcapi-test`);
  fs.writeFileSync(`${ws.outside}/dcapi.conf`, '[Master]\nInstanceUUID = test\nBackend = local\n');
  const master = await ws.open({ config: `${ws.outside}/dcapi.conf` });
  expect(statusCaches(master)).toHaveLength(1);
  const cached = await master.statuses();
  const own = await Promise.all((await master.list()).map((unit) => unit.status()));
  expect(JSON.stringify(cached)).toBe(JSON.stringify(own));
  expect(cached[0].result.outputs.out).toBe(`${master.dir}/${units[0].id.slice(0, 2)}/${units[0].id}/out`);
});

test('the status cache hides no deleted directory or damaged journal, and keeps nothing of a destroyed unit', async ({
  ws,
}) => {
  const [deleted, destroyed] = await endedUnits(ws);
  const master = await ws.open();
  fs.rmSync(deleted.dir, { recursive: true });
  expect((await master.statuses()).map(({ id }) => id)).not.toContain(deleted.id);
  expect(statusCaches(master).map(read).join()).toContain('secret');
  await (await master.get(destroyed.id)).destroy();
  await master.close();
  expect(statusCaches(master).map(read)).toEqual([expect.not.stringContaining('secret')]);
  fs.appendFileSync(journalFiles(master)[0], 'junk\n');
  expect((await (await ws.open()).statuses()).at(-1).state).toBe('unknown');
});

test('a status cache that cannot be written changes no answer', async ({ ws }) => {
  await endedUnits(ws);
  const master = await ws.open();
  const expected = await master.statuses();
  const [file] = statusCaches(master);
  fs.rmSync(file);
  fs.mkdirSync(file);
  expect(await master.statuses()).toEqual(expected);
});

test('processes that write to one batch through many compactions lose no entry and share no key', async ({
  ws,
  master,
}) => {
  const code = `
    import { Master } from 'dcapi';
    const master = await Master.open();
    for (let n = 0; n < 600; n += 1) {
      const unit = await master.create({ key: 'k' + n, executable: 'true' });
      if (n % 3 === Number(process.env.SHARE)) await unit.cancel();
    }
    await master.close();`;
  const runs = await Promise.all(['0', '1', '2'].map((SHARE) => ws.node(code, { env: { SHARE } })));
  expect(runs.map(({ stderr }) => stderr)).toEqual(['', '', '']);
  expect((await master.statuses()).map(({ key, state }) => `${key} ${state}`)).toEqual(
    Array.from({ length: 600 }, (_, n) => `k${n} aborted`),
  );
});

test('a unit whose directory was deleted by hand is gone, and its key runs anew', async ({ master }) => {
  const spec = sh('echo ran', { key: 'k' });
  const [first] = await master.submit([spec]);
  await first.wait();
  fs.rmSync(first.dir, { recursive: true });
  expect(await master.list()).toEqual([]);
  expect(read((await (await master.submit([spec]))[0].wait()).result.stdout)).toBe('ran\n');
});

test('an instance of a newer format is refused', async ({ ws }) => {
  ws.write('.dcapi-test/format', '3\n');
  await expect(ws.open()).rejects.toThrow('needs a newer dcapi');
});

test.for([
  ['ENOSPC', 'disk or quota is full'],
  ['EROFS', 'read-only'],
])('%s is a clear error, and loses nothing', async ([code, words], { ws, master }) => {
  await master.submit([sh(ws.atGate)]);
  await master.close();
  ws.openGate();
  const moved = ws.write('moved', 'data');
  const script = `
    import { Master } from 'dcapi';
    const master = await Master.open();
    const calls = [master.create({ executable: 'true', inputs: { m: { path: 'moved', mode: 'move' } } }), master.process({ result() {} })];
    for (const { reason } of await Promise.allSettled(calls)) console.log(reason.code, reason.message);
    await master.close();`;
  const { stdout } = await ws.node(script, { preload: 'faults.mjs', env: { FAULT_FILE: ws.write('fault', code) } });
  expect(stdout.split('\n')).toEqual(Array(2).fill(expect.stringMatching(new RegExp(`^STORAGE .*${words}`))));
  expect(fs.existsSync(moved)).toBe(true);
  expect(await drain(await ws.open())).toMatchObject([['result', { ok: true }]]);
});

test('units can be destroyed on a full disk', async ({ ws, master }) => {
  const [unit] = await master.submit([sh('true')]);
  await unit.wait();
  const script = `import { Master } from 'dcapi'; await (await (await Master.open()).get('${unit.name}')).destroy();`;
  expect(
    await ws.node(script, { preload: 'faults.mjs', env: { FAULT_FILE: ws.write('fault', 'ENOSPC') } }),
  ).toMatchObject({ exitCode: 0 });
  expect(fs.existsSync(unit.dir)).toBe(false);
});

test('what was read a moment ago is read again once a lease has been taken', async ({ ws, master }) => {
  await master.create(sh('true'));
  const { owners, paths } = new Instance(new InstancePaths(ws.dir, 'test'));
  const moment = new Moment();
  for (let round = 0; round < 20; round += 1) {
    moment.hasBeenSeen();
    const lease = takeLease(owners, paths.lease('any'));
    expect(moment.hasBeenSeen()).toBe(false);
    lease.release();
  }
  owners.leave();
});
