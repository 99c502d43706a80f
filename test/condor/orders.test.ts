import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { inPhase, poll, sh, test } from '../support/workspace.ts';

const REAL = 'exec "$real" "$@"';

describe.concurrent('orders to the scheduler', () => {
  test('a job that is slow to die is removed once', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(`trap '' TERM; touch up; ${ws.atGate}`)]);
    await inPhase(master, unit, 'executing');
    await poll(() => fs.existsSync(`${unit.dir}/up`)).toBe(true);
    const env = ws.fakeTool('condor_rm', REAL);
    expect(await ws.json(['cancel', unit.name], { env })).toMatchObject({
      exitCode: 0,
      objects: [{ state: 'aborted' }],
    });
    expect(ws.callsOf('condor_rm')).toBe(1);
  });

  test.for([
    ['cancel', 'aborted'],
    ['suspend', 'suspended'],
  ])('a %s that is killed before its call is finished by the next to wait', async ([verb, state], { ws, master }) => {
    const unit = await ws.queued(master);
    const killed = await ws.dcapi([verb, unit.name], { env: ws.fakeTool('condor_rm', 'kill -9 $PPID') });
    expect([killed.signal, (await unit.wait()).state]).toEqual(['SIGKILL', state]);
  });

  test.for([
    ['cancel', 'condor_rm', { state: 'aborted' }],
    ['hold', 'condor_hold', { phase: 'held' }],
  ])('a %s that had no effect is repeated', async ([verb, tool, status], { ws, master }) => {
    const unit = await ws.queued(master);
    const env = ws.fakeTool(tool, `[ $n -le 2 ] || ${REAL}`);
    expect(await ws.json([verb, unit.name], { env })).toMatchObject({ exitCode: 0, objects: [status] });
  });
});
