import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { backend, drain, inPhase, isAlive, lines, poll, read, sh, test } from '../support/workspace.ts';

describe.concurrent('cancel and destroy', () => {
  test('a queued unit is cancelled without ever starting', async ({ ws, master }) => {
    const unit = await ws.queued(master, { retries: 2, tag: 'mine' });
    expect(await unit.cancel()).toMatchObject({ state: 'aborted', attempt: 1, reason: 'The unit was cancelled' });
    expect((await unit.details()).attempts[0].usage.starts).toBe(0);
    expect(await drain(master, { tag: 'mine' })).toEqual([['aborted', 'The unit was cancelled']]);
  });

  test('cancelling an executing unit ends its children too', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(`sleep 300 & echo $$ $! >${ws.outside}/pids; wait`)]);
    await poll(() => read(`${ws.outside}/pids`)).toMatch(/\n/);
    expect((await unit.cancel()).state).toBe('aborted');
    await poll(() => read(`${ws.outside}/pids`).trim().split(' ').filter(isAlive)).toEqual([]);
  });

  test('cancelling a finished unit leaves its result', async ({ master }) => {
    const [unit] = await master.submit([sh('true')]);
    await unit.wait();
    expect((await unit.cancel()).result.ok).toBe(true);
  });

  test('destroy cancels a live job, deletes the files and frees the key', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(`echo $$ >${ws.outside}/pid; ${ws.atGate}`, { key: 'k' })]);
    await poll(() => read(`${ws.outside}/pid`)).toMatch(/\n/);
    await unit.destroy();
    expect([fs.existsSync(unit.dir), isAlive(Number(read(`${ws.outside}/pid`)))]).toEqual([false, false]);
    const [next] = await master.submit([sh('echo anew', { key: 'k' })]);
    expect(read((await next.wait()).result.stdout)).toBe('anew\n');
    await expect(unit.status()).rejects.toMatchObject({ code: 'NOT_FOUND' });
  });

  test('an abort signal ends wait, process and watch, and the job runs on', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(ws.atGate)]);
    const signal = AbortSignal.timeout(300);
    const watching = async () => {
      for await (const _ of master.watch({ signal }));
    };
    const ends = await Promise.allSettled([unit.wait({ signal }), master.process({}, { signal }), watching()]);
    expect(ends.map(({ reason }) => reason?.code)).toEqual(['ABORTED', 'ABORTED', 'ABORTED']);
    await expect(master.submit([sh('true')], { signal })).rejects.toMatchObject({ code: 'ABORTED' });
    ws.openGate();
    expect((await unit.wait()).result.ok).toBe(true);
    expect(await master.counts()).toMatchObject({ total: 1 });
  });
});

describe.concurrent('holds and retries', () => {
  test("a person's hold is one event, and the released job finishes", async ({ ws, master }) => {
    const [unit] = await master.submit([sh(ws.atGate)]);
    await inPhase(master, unit, 'executing');
    expect(await unit.hold()).toMatchObject({ state: 'running', phase: 'held', hold: { code: 1, byUser: true } });
    expect(await drain(master)).toMatchObject([['held', { byUser: true }]]);
    ws.openGate();
    expect((await unit.release()).phase).not.toBe('held');
    expect(await drain(master)).toMatchObject([['result', { ok: true, usage: { starts: 2 } }]]);
  });

  test('retries are new attempts that keep their files and add up their usage', async ({ ws, master }) => {
    const script = `echo x >>${ws.outside}/runs; n=$(wc -l <${ws.outside}/runs); echo run $n; cat in; rm in; echo $n >out; [ $n = 3 ]`;
    const [unit] = await master.submit([
      sh(script, { retries: 5, outputs: ['out'], inputs: { in: { text: 'input' } } }),
    ]);
    expect(await drain(master)).toMatchObject([['result', { ok: true, usage: { starts: 3 } }]]);
    const { attempts } = await unit.details();
    expect(attempts.map(({ stdout, dir }) => read(stdout) + read(`${dir}/out`))).toEqual([
      'run 1\ninput1\n',
      'run 2\ninput2\n',
      'run 3\ninput3\n',
    ]);
  });

  test('an output of an earlier attempt does not make a later one ok', async ({ ws, master }) => {
    const [unit] = await master.submit([
      sh(`mkdir ${ws.outside}/once 2>/dev/null || exit 0; touch out; exit 1`, { retries: 1, outputs: ['out'] }),
    ]);
    expect(await unit.wait()).toMatchObject({
      attempt: 2,
      result: { ok: false, exitCode: 0, missingOutputs: ['out'] },
    });
  });

  test('retry takes the mended executable and inputs', async ({ ws, master }) => {
    const [unit] = await master.submit([
      { executable: ws.script('p', 'exit 1'), inputs: { in: ws.write('in', 'bad') } },
    ]);
    expect((await unit.wait()).result.ok).toBe(false);
    ws.script('p', 'cat in');
    ws.write('in', 'good');
    await unit.retry();
    expect(read((await unit.wait()).result.stdout)).toBe('good');
    await expect(unit.retry()).rejects.toMatchObject({ code: 'WRONG_STATE' });
  });

  test('a job past its time limit is aborted with that reason', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(ws.atGate, { timeLimit: 1 })]);
    expect(await unit.wait()).toMatchObject({ state: 'aborted', reason: 'The job ran past its time limit of 1 s' });
  });

  test('at most MaxQueued jobs are queued, and the rest follow, also from another process', async ({ ws }) => {
    ws.configure('MaxQueued = 2');
    const master = await ws.open();
    await master.submit(Array.from({ length: 6 }, (_, n) => sh(`${ws.atGate}; echo ${n} >>${ws.outside}/ran`)));
    const waiting = await master.statuses({ state: 'submitting' });
    expect(waiting.map(({ reason }) => reason)).toEqual(Array(4).fill(expect.stringContaining('waits its turn')));
    expect(await master.setup()).toMatchObject({ backend, queued: 2 });
    await master.close();
    ws.openGate();
    expect((await ws.dcapi(['wait'])).exitCode).toBe(0);
    expect(lines(read(`${ws.outside}/ran`)).sort()).toEqual([...'012345']);
  });
});
