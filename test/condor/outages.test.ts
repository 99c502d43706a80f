import { execa } from 'execa';
import { expect } from 'vitest';
import { daemonsOf } from '../pool/pool.mjs';
import { withOwnPool } from '../support/own-pool.ts';
import { drain, heard, inPhase, poll, read, sh } from '../support/workspace.ts';

const test = withOwnPool({
  config: 'MAX_JOBS_PER_SUBMISSION = 5\nSUBMIT_REQUIREMENT_NAMES = Polite\nSUBMIT_REQUIREMENT_Polite = JobPrio < 100',
});

test('with the schedd down, a submit backs off, can be aborted, and succeeds when the schedd returns', async ({
  ws,
  pool,
}) => {
  const master = await ws.open({ submitRetry: 8 });
  await execa('condor_off', ['-fast', '-schedd']);
  await poll(() => daemonsOf(pool, 'condor_schedd')).toEqual([]);
  const stop = new AbortController();
  const [wanted, unwanted] = [await master.create(sh('true')), await master.create(sh('true'))];
  const submits = Promise.allSettled([wanted.submit(), unwanted.submit({ signal: stop.signal })]);
  await poll(() => ws.warnings.length).toBeGreaterThanOrEqual(3);
  const pauses = ws.warnings.slice(0, 3).map((text) => Number(/next is in (\S+) s/.exec(text)[1]));
  expect(pauses.map((pause) => Math.round(Math.log2(pause / 0.2)))).toEqual([0, 1, 2]);
  expect((await wanted.status()).phase).toBe('submitting');
  stop.abort();
  await execa('condor_on', ['-schedd']);
  expect(await submits).toMatchObject([{ status: 'fulfilled' }, { reason: { code: 'ABORTED' } }]);
  expect([(await wanted.wait()).result.ok, (await unwanted.status()).state]).toEqual([true, 'ready']);
});

test.for(['condor_schedd', 'condor_shadow'])('a killed %s costs no result', async (daemon, { ws, pool, master }) => {
  const [unit] = await master.submit([sh(`${ws.atGate}; echo done >out`, { outputs: ['out'] })]);
  await inPhase(master, unit, 'executing');
  for (const pid of daemonsOf(pool, daemon)) process.kill(pid, 'SIGKILL');
  ws.openGate();
  const [[type, result], ...more] = await drain(master);
  expect([type, read(result.outputs.out), more]).toEqual(['result', 'done\n', []]);
});

test('a job that HTCondor has lost touch with says so, until it is reconnected', async ({ ws, pool, master }) => {
  const [unit] = await master.submit([sh(`cut -d ' ' -f 4 /proc/$PPID/stat >starter; ${ws.atGate}`)]);
  await inPhase(master, unit, 'executing');
  await poll(() => read(`${unit.dir}/starter`)).toMatch(/\n/);
  const starter = Number(read(`${unit.dir}/starter`));
  expect(daemonsOf(pool, 'condor_starter')).toContain(starter);
  const waiting = ws.dcapi(['wait']);
  const said = heard(waiting.stderr);
  process.kill(starter, 'SIGSTOP');
  try {
    for (const pid of daemonsOf(pool, 'condor_schedd')) process.kill(pid, 'SIGKILL');
    await poll(said).toContain('lost touch');
    expect((await ws.dcapi(['why'])).stdout).toContain('lost touch');
  } finally {
    process.kill(starter, 'SIGCONT');
  }
  await poll(() => unit.status()).toMatchObject({ phase: 'executing', reason: null });
  ws.openGate();
  expect((await waiting).exitCode).toBe(0);
});

test("a batch is split to fit the schedd's limit, and a site's refusal hits one unit", async ({ master }) => {
  await master.submit(Array.from({ length: 12 }, (_, n) => sh('true', { priority: n === 7 ? 100 : 0 })));
  expect(await master.process()).toMatchObject({ ok: 11, aborted: 1 });
  expect(await master.statuses({ failed: true })).toMatchObject([{ reason: expect.stringContaining('Polite') }]);
});
