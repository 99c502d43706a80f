import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { drain, isAlive, lines, poll, read, sh, test } from '../support/workspace.ts';

// A job's parent is the launcher.
const RUNNER = "$(cut -d ' ' -f 4 /proc/$PPID/stat)";

describe.concurrent('the local back end', () => {
  test('jobs outlive the process that submitted them, and the runner goes when it is idle', async ({ ws }) => {
    await ws.dcapi(['submit', '--', 'sh', '-c', `${ws.atGate}; echo ${RUNNER} >${ws.outside}/runner`]);
    ws.openGate();
    await poll(() => read(`${ws.outside}/runner`)).toMatch(/\n/);
    await poll(() => isAlive(Number(read(`${ws.outside}/runner`)))).toBe(false);
    expect((await ws.dcapi(['wait'])).exitCode).toBe(0);
  });

  test("a killed runner's job is ended and reported, and the queue goes on", async ({ ws }) => {
    const master = await ws.open({ localSlots: 1 });
    const units = await master.submit([sh(`echo ${RUNNER} $$ >${ws.outside}/pids; ${ws.atGate}`), sh('true')]);
    await poll(() => read(`${ws.outside}/pids`)).toMatch(/\n/);
    const [runner, job] = read(`${ws.outside}/pids`).split(' ').map(Number);
    process.kill(runner, 'SIGKILL');
    const [lost, next] = await Promise.all(units.map((unit) => unit.wait()));
    expect([lost.reason, next.result.ok, isAlive(job)]).toEqual([expect.stringContaining('runner died'), true, false]);
  });

  test('slots are respected, higher priority starts first, and ids are never reused', async ({ ws }) => {
    const master = await ws.open({ localSlots: 1 });
    const note = (word, priority) =>
      sh(`mkdir ${ws.outside}/slot && echo ${word} >>${ws.outside}/order; rmdir ${ws.outside}/slot`, { priority });
    await master.submit([sh(ws.atGate, { priority: 9 })]);
    const units = await master.submit([note('low', -1), note('first', 0), note('high', 5), note('second', 0)]);
    ws.openGate();
    await drain(master);
    expect(lines(read(`${ws.outside}/order`))).toEqual(['high', 'first', 'second', 'low']);
    await Promise.all(units.map((unit) => unit.destroy()));
    expect((await (await master.submit([sh('true')]))[0].status()).jobId).toBe('3.0');
  });

  test('a job that ignores SIGTERM is killed', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(`trap '' TERM; echo $$ >${ws.outside}/pid; ${ws.atGate}`)]);
    await poll(() => read(`${ws.outside}/pid`)).toMatch(/\n/);
    expect([(await unit.cancel()).state, isAlive(Number(read(`${ws.outside}/pid`)))]).toEqual(['aborted', false]);
  });

  test('a program that is gone when its job starts ends the unit, by name', async ({ ws, master }) => {
    const unit = await master.create({ executable: ws.write('gone', '', 0o755) });
    fs.rmSync(`${ws.dir}/gone`);
    await unit.submit();
    expect(await unit.wait()).toMatchObject({ state: 'aborted', reason: expect.stringContaining(`${ws.dir}/gone`) });
  });

  test('CPU time and memory are measured', async ({ master }) => {
    const burn = 'const b = Buffer.alloc(2e8, 1); while (process.cpuUsage().user < 15e5);';
    const [unit] = await master.submit([{ executable: process.execPath, args: ['-e', burn] }]);
    const { usage } = (await unit.wait()).result;
    expect([usage.cpuSeconds >= 1, usage.peakMemoryMb > 190]).toEqual([true, true]);
  });
});
