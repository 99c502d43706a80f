import { describe, expect } from 'vitest';
import { blocksOf } from '../support/docs.ts';
import { compileCounter, drain, inPhase, lines, poll, read, root, sh, test } from '../support/workspace.ts';

const clients = {
  node: async (ws) => ({
    executable: process.execPath,
    args: [`${root}/fixtures/clients/counter.mjs`, ws.gate],
    outputs: ['steps.txt'],
  }),
  c: async (ws) => ({ executable: await compileCounter(ws.outside), args: [ws.gate], outputs: ['steps.txt'] }),
};
const messagesOf = async (unit) => (await unit.pending()).map(({ text }) => text);
const upTo = (n) => Array.from({ length: n }, (_, index) => index + 1);

describe.concurrent('suspend and resume', () => {
  test.for(['node', 'c'])(
    'a %s client is suspended and resumed three times by other processes',
    async (kind, { ws, master }) => {
      const [unit] = await master.submit([await clients[kind](ws)]);
      for (const round of [1, 2, 3, 4]) {
        const before = (await messagesOf(unit)).filter((text) => text.startsWith('step')).length;
        await poll(() => messagesOf(unit)).toContain(`step ${before + 2}`);
        if (round === 4) break;
        expect((await ws.json(['suspend', unit.name])).objects).toMatchObject([{ state: 'suspended' }]);
        await unit.send(`note ${round}`);
        expect((await ws.json(['resume', unit.name])).objects).toMatchObject([
          { state: 'running', attempt: round + 1 },
        ]);
      }
      ws.openGate();
      const events = await drain(master);
      const [type, result] = events.pop();
      expect([type, result.ok, result.usage.starts]).toEqual(['result', true, 4]);
      const steps = lines(read(result.outputs['steps.txt'])).map(Number);
      const texts = events.map(([, text]) => text);
      expect(steps).toEqual(upTo(steps.length));
      expect(texts.filter((text) => text.startsWith('step'))).toEqual(steps.map((step) => `step ${step}`));
      expect(texts.filter((text) => !text.startsWith('step'))).toEqual(['got note 1', 'got note 2', 'got note 3']);
      const starts = (await unit.details()).attempts.map(({ stdout }) =>
        Number(/^from (\d+)\n$/.exec(read(stdout))[1]),
      );
      expect(starts).toEqual([0, ...new Set(starts.slice(1).sort((a, b) => a - b))]);
      expect(starts).toHaveLength(4);
    },
  );

  test("messages that nobody claimed survive a C client's numbering from 1", async ({ ws, master }) => {
    const [unit] = await master.submit([await clients.c(ws)]);
    await poll(() => read(`${unit.dir}/_dcapi_client_messages/message.2`)).toBe('step 2');
    await unit.suspend();
    await unit.resume();
    await poll(() => read(`${unit.dir}/_dcapi_client_messages/message.2`)).toMatch(/^step (?!2$)/);
    ws.openGate();
    const texts = (await drain(master)).slice(0, -1).map(([, text]) => text);
    expect(texts).toEqual(upTo(texts.length).map((step) => `step ${step}`));
  });

  test('the shell client of the protocol page works', async ({ ws, master }) => {
    const executable = ws.script('client', blocksOf('docs/box-protocol.md', 'sh')[0]);
    const unit = await master.create({ executable, args: ['100'] });
    await unit.send('hello');
    await unit.submit();
    await poll(() => messagesOf(unit)).toContain('step 1');
    expect((await unit.suspend()).state).toBe('suspended');
    await unit.send('stop');
    await unit.resume();
    const events = await drain(master);
    expect(events.slice(0, 2)).toEqual([
      ['message', 'got hello'],
      ['message', 'step 1'],
    ]);
    expect(events.at(-1)).toMatchObject(['result', { ok: true }]);
  });

  test('a queued unit is suspended at once, and can be cancelled then', async ({ ws, master }) => {
    const unit = await ws.queued(master);
    expect((await unit.suspend()).state).toBe('suspended');
    expect((await unit.details()).attempts[0].usage.starts).toBe(0);
    expect((await unit.resume()).phase).toBe('queued');
    await unit.suspend();
    expect((await unit.cancel()).state).toBe('aborted');
    await expect(unit.resume()).rejects.toMatchObject({ code: 'WRONG_STATE' });
  });

  test('a suspend that races the start loses no step', async ({ ws, master }) => {
    const spec = await clients.c(ws);
    const race = async (delay) => {
      const [unit] = await master.submit([spec]);
      await new Promise((resolve) => setTimeout(resolve, delay));
      expect((await unit.suspend()).state).toBe('suspended');
      return unit;
    };
    const units = await Promise.all([0, 10, 100, 400, 1000].map(race));
    for (const unit of units) {
      const before = (await messagesOf(unit)).length;
      await unit.resume();
      await poll(() => messagesOf(unit)).toContain(`step ${before + 1}`);
      await unit.suspend();
      const texts = await messagesOf(unit);
      expect(texts).toEqual(upTo(texts.length).map((step) => `step ${step}`));
    }
  });

  test('a job that finishes anyway keeps its result, and the command is cleared', async ({ master }) => {
    const [unit] = await master.submit([
      sh('until ls _dcapi_system_messages/command.* 2>/dev/null; do sleep 0.1; done'),
    ]);
    await inPhase(master, unit, 'executing');
    expect(await unit.suspend()).toMatchObject({ state: 'finished', result: { ok: true } });
    expect(read(`${unit.dir}/_dcapi_system_messages/command.1`)).toBe('');
  });

  test('a program that never answers stays suspending, until force evicts it', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(ws.atGate)]);
    await inPhase(master, unit, 'executing');
    const patience = new AbortController();
    const suspended = unit.suspend({ signal: patience.signal });
    await poll(() => read(`${unit.dir}/_dcapi_system_messages/command.1`)).toBe('suspend');
    patience.abort();
    await expect(suspended).rejects.toMatchObject({ code: 'ABORTED' });
    expect(await unit.status()).toMatchObject({ state: 'running', phase: 'suspending' });
    expect((await unit.suspend({ force: true })).state).toBe('suspended');
    ws.openGate();
    await unit.resume();
    expect((await unit.wait()).result.ok).toBe(true);
  });

  test('two suspends stop one run, and ten processes that resume start one job', async ({ ws, master }) => {
    const [unit] = await master.submit([await clients.c(ws)]);
    await poll(() => messagesOf(unit)).toContain('step 1');
    await Promise.all([unit.suspend(), unit.suspend(), ws.dcapi(['suspend', unit.name])]);
    const resumes = await Promise.all(upTo(10).map(() => ws.json(['resume', unit.name])));
    expect(resumes.map(({ exitCode }) => exitCode)).toEqual(Array(10).fill(0));
    expect(new Set(resumes.map(({ objects }) => objects[0].jobId)).size).toBe(1);
    await poll(() => messagesOf(unit)).toContain(`step ${(await messagesOf(unit)).length + 3}`);
    ws.openGate();
    expect(await unit.wait()).toMatchObject({ attempt: 2, result: { ok: true, usage: { starts: 2 } } });
    expect(read(`${unit.dir}/_dcapi_internal_log.txt`).match(/^000 /gm)).toHaveLength(2);
  });
});
