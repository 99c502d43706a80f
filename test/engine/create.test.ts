import fs from 'node:fs';
import { expect } from 'vitest';
import { drain, read, sh, test } from '../support/workspace.ts';

test.for([
  [{ executable: './missing' }, /does not exist/],
  [{ executable: 'no-such-program' }, /not found on PATH/],
  [sh('', { inputs: { in: '/no/such/file' } }), /does not exist/],
  [sh('', { inputs: { '../up': { text: '' } } }), /out of the directory/],
  [sh('', { outputs: ['dc_stdout.txt'] }), /reserved/],
  [sh('', { outputs: ['a,b'] }), /comma/],
  [sh('two\nlines'), /line break/],
  [sh('', { env: { A: 'nul\0' } }), /NUL/],
  [sh('', { tag: 'a\nqueue' }), /line break/],
  [sh('', { condor: { log: 'x' } }), /belongs to dcapi/],
  [sh('', { resources: { memory: 'lots' } }), /Bad memory/],
  [sh('', { output: ['x'] }), /Did you mean outputs/],
  [sh('x'.repeat(200_000)), /limit/],
  [{}, /needs an executable or a client/],
])(
  'bad spec %# is refused with its cause, and its array leaves nothing behind',
  async ([spec, message], { ws, master }) => {
    const good = sh('true', { inputs: { m: { path: ws.write('m', 'keep'), mode: 'move' } } });
    await expect(master.submit([good, spec])).rejects.toMatchObject({
      code: 'BAD_SPEC',
      index: 1,
      message: expect.stringMatching(message),
    });
    expect(fs.readdirSync(ws.dir).sort()).toEqual(['dcapi.conf', 'm']);
  },
);

test('a known key with another spec or other content is a conflict', async ({ ws, master }) => {
  const spec = () => ({ key: 'k', executable: ws.script('p', 'true'), inputs: { in: ws.write('in', 'one') } });
  const unit = await master.create(spec());
  expect((await master.create(spec())).name).toBe(unit.name);
  await expect(master.create({ ...spec(), args: ['x'] })).rejects.toMatchObject({
    code: 'KEY_CONFLICT',
    message: expect.stringContaining('differs in args'),
  });
  for (const name of ['p', 'in']) {
    const same = spec();
    fs.appendFileSync(`${ws.dir}/${name}`, '#');
    await expect(master.submit([same])).rejects.toThrow(`other content in ${name}`);
  }
  await expect(master.submit([sh('a', { key: 'twice' }), sh('b', { key: 'twice' })])).rejects.toThrow('given twice');
  expect(await master.counts()).toMatchObject({ total: 1, ready: 1 });
});

test('masters that submit the same keys at once run each once', async ({ ws }) => {
  const specs = Array.from({ length: 20 }, (_, n) => sh(`echo >>${ws.outside}/starts`, { key: `k${n}` }));
  const masters = await Promise.all([ws.open(), ws.open(), ws.open()]);
  await Promise.all(masters.map((master) => master.submit([...specs, specs[0]])));
  expect(await drain(masters[0])).toHaveLength(20);
  expect(read(`${ws.outside}/starts`)).toHaveLength(20);
});

test('units share one copy of an executable and none of a linked input, and the copy goes with the last of them', async ({
  ws,
  master,
}) => {
  const spec = { executable: ws.script('p', 'true'), inputs: { data: { path: ws.write('data', 'x'), mode: 'link' } } };
  const units = await Promise.all([1, 2, 3].map(() => master.create(spec)));
  // The other file is the client's config.
  expect(fs.readdirSync(`${master.dir}/store`)).toHaveLength(2);
  await Promise.all(units.map((unit) => unit.destroy()));
  expect([fs.readdirSync(`${master.dir}/store`), read(`${ws.dir}/data`)]).toEqual([[], 'x']);
});

test('a stream of specs starts running before it ends', async ({ ws, master }) => {
  async function* specs() {
    yield sh(`touch ${ws.gate}`);
    while (!fs.existsSync(ws.gate)) await new Promise((resolve) => setTimeout(resolve, 20));
    yield sh('true');
  }
  const [units, events] = await Promise.all([master.submit(specs()), drain(master)]);
  expect([units.length, events.length]).toEqual([2, 2]);
});

test('with LeaveFiles, a destroyed unit is gone and its files are not', async ({ ws }) => {
  const master = await ws.open({ leaveFiles: true });
  const [unit] = await master.submit([sh('echo kept', { key: 'k' })]);
  const { result } = await unit.wait();
  await unit.destroy();
  expect([await master.list(), read(result.stdout)]).toEqual([[], 'kept\n']);
  await master.create(sh('other', { key: 'k' }));
  const [left] = fs.readdirSync(`${unit.dir}/..`).filter((name) => name.includes('.left.'));
  expect(read(`${unit.dir}/../${left}/dc_stdout.txt`)).toBe('kept\n');
});

test('get takes a name, an id or its start, and a misspelt filter selects nothing', async ({ master }) => {
  const unit = await master.create(sh('true', { tag: 'a_b', key: 'k', meta: { n: [1] } }));
  for (const name of [unit.name, unit.id, unit.id.slice(0, 4)])
    expect(await master.get(name)).toMatchObject({ name: unit.name, tag: 'a_b', meta: { n: [1] } });
  await expect(master.get(`${unit.id.slice(0, 7)}x`)).rejects.toMatchObject({
    code: 'NOT_FOUND',
    message: expect.stringContaining(`Did you mean ${unit.id.slice(0, 8)}`),
  });
  await expect(master.get('../..')).rejects.toMatchObject({ code: 'NOT_FOUND' });
  await expect(master.list({ tags: 'x' })).rejects.toThrow('Did you mean tag?');
  await expect(master.list({ state: 'finishd' })).rejects.toThrow('Did you mean finished?');
});

test('specs that are alike but for their arguments are checked and planned as they would be alone', async ({
  ws,
  master,
}) => {
  const data = ws.write('data', 'one');
  const like = (more) => ({ executable: '/bin/cat', inputs: { a: data }, env: { A: '1' }, ...more });
  const specs = [{ args: ['a'] }, { args: ['b'], meta: 1 }, { args: [data] }, { args: ['a'], env: { A: '2' } }, {}].map(
    like,
  );
  const { units } = await master.sweep(specs);
  expect(units.map(({ key }) => key)).toEqual(
    await Promise.all(specs.map(async (spec) => `${await master.keyOf(spec)}-1`)),
  );
  for (const [more, message] of [
    [{ args: ['a\nb'] }, 'Spec 2: Argument 1 holds a line break'],
    [{ args: 'a' }, 'Spec 2: Bad args'],
    [{ meta: 1n }, 'Spec 2: meta cannot be written'],
    [{ argz: [] }, 'Spec 2: A spec has no field argz'],
  ])
    await expect(master.submit([like({}), like(more)])).rejects.toThrow(message);
});
