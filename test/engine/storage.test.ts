import fs from 'node:fs';
import { expect } from 'vitest';
import { drain, sh, test } from '../support/workspace.ts';

test.for([
  ['a garbled spec', (dir) => fs.writeFileSync(`${dir}/.dcapi/spec.json`, '{"form')],
  ['a garbled journal entry', (dir) => fs.writeFileSync(`${dir}/.dcapi/1.json`, 'junk')],
  ['a missing journal entry', (dir) => fs.rmSync(`${dir}/.dcapi/1.json`)],
  ['a spec of a newer format', (dir) => fs.writeFileSync(`${dir}/.dcapi/spec.json`, '{"format":2}')],
])('a unit with %s is unknown, by name, and hides no other', async ([, damage], { ws, master }) => {
  const [bad, good] = await master.submit([sh('true', { tag: 't' }), sh('true', { tag: 't' })]);
  await Promise.all([bad.wait(), good.wait()]);
  damage(bad.dir);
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

test('an instance of a newer format is refused', async ({ ws }) => {
  ws.write('.dcapi-test/format', '2\n');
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
