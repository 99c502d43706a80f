import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { noting, parentOf, submitBundle } from '../support/bundles.ts';
import { notes, settle, stdoutOf, untilNoted } from '../support/jobs.ts';
import { backend, inPhase, isAlive, poll, read, sh, test, transfer } from '../support/workspace.ts';

const untilQueueIsEmpty = (master) => poll(async () => (await master.setup()).queued).toBe(0);
const pidOfB = (ws) => Number(read(`${ws.outside}/pid`));
const each = (units, command, ...args) => Promise.all(units.map((unit) => unit[command](...args)));

/** The members a to d, of which b waits the first time that it runs. */
function submitFour(ws, master, more = {}) {
  const wait = `if mkdir ${ws.outside}/b; then touch half; echo $$ >${ws.outside}/pid; ${ws.atGate}; fi; ls | grep half`;
  return submitBundle(
    master,
    [...'abcd'].map((name) => noting(ws, name, name === 'b' ? wait : ':', more)),
  );
}

/** Resolves once a has ended and b is running. */
async function underWay(ws, master) {
  const units = await submitFour(ws, master);
  await units[0].wait();
  const { jobId } = await inPhase(master, units[1], 'executing');
  await poll(() => read(`${ws.outside}/pid`)).toMatch(/\n/);
  return { units, jobId, pid: pidOfB(ws) };
}

/** The units have no retries, so b can only have started over for free. */
async function expectAllDone(ws, master, units) {
  const statuses = await settle(units);
  expect(statuses.map(stdoutOf)).toEqual(['a\n', 'b\n', 'c\n', 'd\n']);
  expect(statuses.map(({ result }) => result.usage.starts)).toEqual([1, 2, 1, 1]);
  await untilQueueIsEmpty(master);
  expect([notes(ws).join(''), isAlive(pidOfB(ws))]).toEqual(['abbcd', false]);
  return statuses;
}

describe.concurrent('commands on members', () => {
  test('cancel, hold and suspend take out members that wait, and the others go on', async ({ ws, master }) => {
    const units = await submitBundle(
      master,
      [...'abcde'].map((name) => noting(ws, name, name === 'a' ? ws.atGate : ':')),
    );
    const [first, cancelled, held, suspended, last] = units;
    await inPhase(master, first, 'executing');
    expect((await ws.dcapi(['why', last.name])).stdout).toContain('Units ahead of it: 4');
    if (transfer) {
      for (const asked of [() => last.send('hello'), () => first.suspend()])
        await expect(asked()).rejects.toMatchObject({ code: 'NO_CHIRP' });
    }
    expect(await Promise.all([cancelled.cancel(), held.hold(), suspended.suspend()])).toMatchObject([
      { state: 'aborted' },
      { phase: 'held', hold: { byUser: true } },
      { state: 'suspended' },
    ]);
    ws.openGate();
    await last.wait();
    await untilQueueIsEmpty(master);
    expect([notes(ws).join(''), (await held.status()).phase]).toEqual(['ae', 'held']);
    await Promise.all([held.release(), suspended.resume()]);
    expect((await settle([first, held, suspended, last])).map(stdoutOf)).toEqual(['a\n', 'c\n', 'd\n', 'e\n']);
    expect(notes(ws).join('')).toBe('acde');
  });

  test('cancel, hold and a forced suspend stop the running member, and the next one starts', async ({ ws, master }) => {
    const units = await submitBundle(master, [
      ...[...'abc'].map((name) => noting(ws, name, ws.atGate)),
      noting(ws, 'd'),
    ]);
    await untilNoted(ws, 'a');
    expect(await units[0].cancel()).toMatchObject({ state: 'aborted', reason: 'The unit was cancelled' });
    await untilNoted(ws, 'b');
    expect(await units[1].hold()).toMatchObject({ phase: 'held' });
    await untilNoted(ws, 'c');
    expect(await units[2].suspend({ force: true })).toMatchObject({ state: 'suspended' });
    expect(stdoutOf(await units[3].wait())).toBe('d\n');
    ws.openGate();
    await Promise.all([units[1].release(), units[2].resume()]);
    expect((await settle(units.slice(1))).map(stdoutOf)).toEqual(['b\n', 'c\n', 'd\n']);
    expect(notes(ws).join('')).toBe('abbccd');
  });

  test('a carrier that has not started leaves the queue with its last member', async ({ ws, master }) => {
    const [blocker] = backend === 'local' ? await master.submit([sh(ws.atGate, { resources: { cpus: 4 } })]) : [];
    if (blocker) await inPhase(master, blocker, 'executing');
    const resources = blocker ? {} : { memory: '4TB' };
    const units = await submitBundle(
      master,
      [...'abc'].map((name) => noting(ws, name, ':', { resources })),
    );
    expect([await units[0].cancel(), await units[1].suspend(), await units[2].status()]).toMatchObject([
      { state: 'aborted' },
      { state: 'suspended' },
      { phase: 'queued' },
    ]);
    expect(await units[2].hold()).toMatchObject({ phase: 'held' });
    await blocker?.cancel();
    await untilQueueIsEmpty(master);
    await units[2].release({ resources: { memory: 64 } });
    expect([stdoutOf(await units[2].wait()), notes(ws)]).toEqual(['c\n', ['c']]);
  });

  test('cancelling all members ends the carrier, and keeps the results so far', async ({ ws, master }) => {
    const { units } = await underWay(ws, master);
    expect((await each(units, 'cancel')).map(({ state }) => state)).toEqual([
      'finished',
      'aborted',
      'aborted',
      'aborted',
    ]);
    await untilQueueIsEmpty(master);
    expect([notes(ws).join(''), isAlive(pidOfB(ws))]).toEqual(['ab', false]);
  });

  test.for([
    ['hold', 'release'],
    ['suspend', 'resume'],
  ])('all members %s and %s', async ([stop, start], { ws, master }) => {
    const { units } = await underWay(ws, master);
    await each(units.slice(1), stop, stop === 'suspend' ? { force: true } : {});
    await untilQueueIsEmpty(master);
    expect(notes(ws).join('')).toBe('ab');
    await each(units.slice(1), start);
    await expectAllDone(ws, master, units);
  });
});

describe.concurrent('an interrupted carrier', () => {
  const onPool = test.skipIf(backend === 'local');

  test.for([
    ['its shell', 2],
    ['its launcher', 3],
  ])('hands its members back when %s is killed', async ([, generations], { ws, master }) => {
    const { units, pid, jobId } = await underWay(ws, master);
    process.kill(Array.from({ length: generations }).reduce(parentOf, pid), 'SIGKILL');
    const statuses = await expectAllDone(ws, master, units);
    expect(statuses.map(({ attempt }) => attempt)).toEqual([1, 2, 1, 1]);
    expect(statuses.filter((status) => [jobId, statuses[1].jobId].includes(status.jobId))).toHaveLength(2);
  });

  onPool('goes on with the running member after an eviction', async ({ ws, master }) => {
    const { units, jobId } = await underWay(ws, master);
    await execa('condor_vacate_job', [jobId]);
    expect(await expectAllDone(ws, master, units)).toMatchObject(Array(4).fill({ jobId, attempt: 1 }));
  });

  onPool('holds its members while a person holds it', async ({ ws, master }) => {
    const { units, jobId } = await underWay(ws, master);
    await execa('condor_hold', [jobId]);
    expect(await settle(units.slice(1))).toMatchObject(Array(3).fill({ phase: 'held', hold: { byUser: true } }));
    await execa('condor_release', [jobId]);
    await poll(async () => (await each(units, 'status')).filter(({ hold }) => hold)).toEqual([]);
    expect(await expectAllDone(ws, master, units)).toMatchObject(Array(4).fill({ jobId, attempt: 1 }));
  });

  onPool.for(['periodic_hold', 'periodic_remove'])(
    'hands its members back after a %s',
    async (policy, { ws, master }) => {
      const condor = { [policy]: 'JobStatus == 2 && time() - JobCurrentStartExecutingDate > 4' };
      await expectAllDone(ws, master, await submitFour(ws, master, { condor }));
    },
  );

  test('aborts only the running member when a person removes it, or it is lost', async ({ ws, master }) => {
    const { units, pid, jobId } = await underWay(ws, master);
    if (backend === 'condor') await execa('condor_rm', [jobId]);
    else process.kill(Array.from({ length: 4 }).reduce(parentOf, pid), 'SIGKILL');
    expect((await settle(units)).map(stdoutOf)).toEqual([
      'a\n',
      expect.stringMatching(/^aborted: The job (was removed|vanished)/),
      'c\n',
      'd\n',
    ]);
    await untilQueueIsEmpty(master);
    expect([notes(ws).join(''), isAlive(pidOfB(ws))]).toEqual(['abcd', false]);
  });

  onPool("shares a person's hold and removal with all members if none has started", async ({ ws, master }) => {
    const units = await submitBundle(
      master,
      [...'ab'].map((name) => noting(ws, name, ':', { resources: { memory: '4TB' } })),
    );
    const { jobId } = await units[0].status();
    await execa('condor_hold', [jobId]);
    expect(await settle(units)).toMatchObject([{ phase: 'held' }, { phase: 'held' }]);
    await execa('condor_rm', [jobId]);
    await poll(() => each(units, 'status')).toMatchObject([{ state: 'aborted' }, { state: 'aborted' }]);
  });
});
