import fs from 'node:fs';
import { expect } from 'vitest';
import { drain, poll, read, sh, test } from '../support/workspace.ts';

const talker = sh('mkdir _dcapi_client_messages; printf hi >m; mv m _dcapi_client_messages/message.1');

test('observing consumes nothing, and ack consumes once', async ({ master }) => {
  const [unit] = await master.submit([talker]);
  await unit.wait();
  const events = await master.pending();
  expect(events).toMatchObject([
    { type: 'message', text: 'hi', name: unit.name },
    { type: 'result', result: { ok: true } },
  ]);
  expect(await master.pending()).toEqual(JSON.parse(JSON.stringify(events)));
  for (const { eventId } of [...events, ...events]) await master.ack(eventId);
  expect(await master.pending()).toEqual([]);
  await expect(master.ack('nonsense')).rejects.toMatchObject({ code: 'BAD_ARGUMENT' });
});

test('a throw rejects process and leaves the event pending under its id', async ({ master }) => {
  await master.submit([sh('true')]);
  const ids = [];
  const failure = new Error('mine');
  const result = (_unit, _result, { eventId }) => {
    if (ids.push(eventId) === 1) throw failure;
  };
  await expect(master.process({ result })).rejects.toBe(failure);
  expect(await master.process({ result })).toMatchObject({ total: 1, finished: 1, ok: 1 });
  expect(ids).toEqual([ids[0], ids[0]]);
});

test('an event with no handler stays pending and blocks nothing', async ({ master }) => {
  await master.submit([talker]);
  await master.process({ result() {} });
  expect(await master.pending()).toMatchObject([{ type: 'message' }]);
  await expect(master.process({ results() {} })).rejects.toThrow('Did you mean result?');
});

test('a handler may destroy its unit, retry it, or submit more', async ({ ws, master }) => {
  await master.submit([sh(`! mkdir ${ws.outside}/once`, { meta: 0 })]);
  const seen = [];
  await master.process({
    async result(unit, { ok }) {
      seen.push([unit.meta, ok]);
      if (!ok) return unit.retry();
      await unit.destroy();
      if (unit.meta < 2) await master.submit([sh('true', { meta: unit.meta + 1 })]);
    },
  });
  expect(seen).toEqual([
    [0, false],
    [0, true],
    [1, true],
    [2, true],
  ]);
});

test.for([1, 3])('concurrency %i bounds the handlers that run at once', async (concurrency, { master }) => {
  const units = await master.submit(Array(6).fill(talker));
  await Promise.all(units.map((unit) => unit.wait()));
  const inside = new Set();
  let most = 0;
  const handler = async ({ name }) => {
    expect(inside.has(name)).toBe(false);
    most = Math.max(most, inside.add(name).size);
    await poll(() => most).toBe(concurrency);
    inside.delete(name);
  };
  await master.process({ message: handler, result: handler }, { concurrency });
  expect(most).toBe(concurrency);
});

test("without an InstanceUUID, two masters do not take each other's results", async ({ ws }) => {
  const config = ws.write('bare.conf', '[Master]\nBackend = local');
  const [one, two, three] = [await ws.open({ config }), await ws.open({ config }), await ws.open({ config })];
  const [mine] = await one.submit([sh('exit 1')]);
  await two.submit([sh('exit 2')]);
  await mine.wait();
  expect(await drain(two)).toMatchObject([['result', { exitCode: 2 }]]);
  expect(await drain(three)).toEqual([]);
  await three.get(mine.name);
  expect(await drain(three)).toMatchObject([['result', { exitCode: 1 }]]);
});

test('a verdict stands when a handler has moved the outputs', async ({ ws, master }) => {
  await master.submit([sh('touch out', { outputs: ['out'] })]);
  await master.process({ result: (_, { outputs }) => fs.renameSync(outputs.out, `${ws.dir}/mine`) });
  expect(await (await ws.open()).counts()).toMatchObject({ ok: 1 });
});

test('watch sees units that another process submits later, and ends when the master closes', async ({ ws, master }) => {
  const states = [];
  const watching = (async () => {
    for await (const { state } of master.watch()) if (states.push(state) && state === 'finished') await master.close();
  })();
  await ws.dcapi(['submit', '--', 'sh', '-c', ws.atGate]);
  await poll(() => states).toContain('running');
  ws.openGate();
  await watching;
  expect(states.at(-1)).toBe('finished');
  await expect(master.list()).rejects.toMatchObject({ code: 'CLOSED' });
});

test('a cancel whose process died is carried out by one that only polls', async ({ ws, master }) => {
  const [unit] = await master.submit([sh(ws.atGate)]);
  const journal = `${master.dir}/batches/1/1`;
  const entry = JSON.stringify({ type: 'cancel', attempt: 1, at: Date.now() });
  fs.writeFileSync(`${journal}/${fs.readdirSync(journal).length + 1}`, `0 ${unit.id} ${entry}\n`);
  await poll(() => master.pending()).toMatchObject([{ type: 'aborted' }]);
});

test('hint logs go when no unit writes to them any more', async ({ ws, master }) => {
  await master.submit([sh(ws.atGate)]);
  await master.close();
  expect(fs.readdirSync(`${master.dir}/hints`)).not.toEqual([]);
  ws.openGate();
  await ws.dcapi(['wait']);
  await drain(await ws.open());
  await ws.masters.at(-1).close();
  expect([fs.readdirSync(`${master.dir}/hints`), read(`${master.dir}/format`)]).toEqual([[], '2\n']);
});
