import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { drain, heard, inPhase, poll, read, sh, test } from '../support/workspace.ts';

const logOf = (unit) => `${unit.dir}/_dcapi_internal_log.txt`;

/** Lets a job end unseen, and cuts its log off before the terminate event. */
async function silenced(master, script) {
  const [unit] = await master.submit([sh(script)]);
  await poll(() => read(logOf(unit))).toMatch(/^005 /m);
  fs.writeFileSync(logOf(unit), read(logOf(unit)).replace(/^005 .*/ms, ''));
  return unit;
}

/** Interrupts a command once it has said the words, and returns its exit code. */
async function interruptAt(words, command) {
  await poll(heard(command.stderr)).toContain(words);
  command.kill('SIGINT');
  return (await command).exitCode;
}

describe.concurrent('the queue', () => {
  test('A is held for memory and gets more; B is held, released from outside, and has one result', async ({
    ws,
    master,
  }) => {
    const condor = {
      periodic_hold: 'JobStatus == 2 && RequestMemory < 200',
      periodic_hold_reason: '"Job has gone over its memory limit"',
      periodic_hold_subcode: 102,
    };
    const [a, b] = await master.submit([sh(ws.atGate, { resources: { memory: 100 }, condor }), sh(ws.atGate)]);
    const { jobId } = await inPhase(master, b, 'executing');
    await execa('condor_hold', [jobId]);
    await drain(master).then((events) =>
      expect(events.map(([, hold]) => [hold.code, hold.subcode, hold.byUser]).sort()).toEqual([
        [1, 0, true],
        [3, 102, false],
      ]),
    );
    expect((await ws.dcapi(['why', a.name])).stdout).toContain('dcapi release --memory');
    ws.openGate();
    await execa('condor_release', [jobId]);
    await a.release({ resources: { memory: '256MB' } });
    await poll(async () => (await b.status()).hold).toBe(null);
    expect(await drain(master)).toMatchObject([
      ['result', { ok: true }],
      ['result', { ok: true }],
    ]);
  });

  test('condor_rm from outside is an abort with its reason, and is not retried', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(ws.atGate, { retries: 2 })]);
    await execa('condor_rm', ['-reason', 'maintenance', (await inPhase(master, unit, 'executing')).jobId]);
    expect(await drain(master)).toEqual([['aborted', expect.stringContaining('maintenance')]]);
  });

  test('a job that left without an event gets its outcome from the history', async ({ master }) => {
    const unit = await silenced(master, 'exit 4');
    expect((await unit.wait()).result).toMatchObject({ exitCode: 4, usage: { starts: 1 } });
  });

  test('one that the history lacks too has vanished', async ({ ws, master }) => {
    await silenced(master, 'true');
    const { exitCode, objects } = await ws.json(['wait'], { env: ws.fakeTool('condor_history', 'echo "[ ]"') });
    expect([exitCode, objects]).toMatchObject([1, [{ state: 'aborted', reason: expect.stringContaining('vanished') }]]);
  });

  test.for([
    ['fails', 'exit 1'],
    ['prints nonsense', 'echo "[{"'],
    ['prints nothing', 'exit 0'],
  ])('a condor_q that %s changes nothing', async ([, fault], { ws, master }) => {
    const unit = await ws.queued(master);
    const waiting = ws.dcapi(['wait'], { env: ws.fakeTool('condor_q', fault) });
    expect(await interruptAt('Cannot compare the logs with the queue', waiting)).toBe(130);
    expect((await unit.status()).phase).toBe('queued');
  });

  test('a hold that the log lacks is found in the queue', async ({ ws, master }) => {
    const unit = await ws.queued(master);
    await execa('condor_hold', [(await unit.status()).jobId]);
    await poll(() => read(logOf(unit))).toMatch(/^012 /m);
    fs.writeFileSync(logOf(unit), '');
    expect(await unit.wait()).toMatchObject({ phase: 'held', hold: { code: 1 } });
  });

  test('a log that appears late, with no submit event, gives the result', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(ws.atGate)]);
    await poll(() => read(logOf(unit))).toMatch(/^001 /m);
    fs.renameSync(logOf(unit), `${ws.dir}/late`);
    const waiting = unit.wait();
    await poll(async () => (await unit.status()).phase).toBe('executing');
    fs.renameSync(`${ws.dir}/late`, logOf(unit));
    fs.writeFileSync(logOf(unit), '');
    ws.openGate();
    expect((await waiting).result.ok).toBe(true);
  });

  test('why and wait say that no slot could ever match', async ({ ws, master }) => {
    const [big, picky] = await master.submit([
      sh('true', { resources: { memory: '4TB' } }),
      sh('true', { condor: { requirements: 'TARGET.Arch == "Z80"' } }),
    ]);
    expect((await ws.dcapi(['why', big.name])).stdout).toMatch(/asks for 4194304 MB of memory.*largest slot/);
    expect((await ws.json(['why', picky.name])).objects).toMatchObject([
      { why: { hopeless: true, text: expect.stringContaining('Z80') } },
    ]);
    expect(await interruptAt('No slot in the pool', ws.dcapi(['wait', big.name]))).toBe(130);
  });
});
