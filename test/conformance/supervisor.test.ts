import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { backend, isAlive, lines, poll, read, sh, test, transfer } from '../support/workspace.ts';

/** Shell code that counts its runs, and fails until the nth. */
const failsUntil = (ws, n) => `echo run >>${ws.outside}/runs; [ $(wc -l <${ws.outside}/runs) -ge ${n} ]`;
const runs = (ws) => lines(read(`${ws.outside}/runs`)).length;
const notify = (ws) => `cat >>${ws.outside}/told`;
const told = (ws) => read(`${ws.outside}/told`);

/** Waits for a supervisor other than `old`. It changes nothing in the instance. */
async function supervisorPid(master, old?: number) {
  let pid = Number.NaN;
  await poll(async () => {
    pid = Number((await master.supervisor()).process?.match(/\d+/)[0]);
    return pid > 0 && pid !== old;
  }).toBe(true);
  return pid;
}

async function supervisorJobs(ws) {
  if (backend === 'local') return [];
  const { stdout } = await execa('condor_q', [
    '-constraint',
    'DcapiSupervisor =!= undefined',
    '-af',
    'Arguments',
    'Environment',
  ]);
  return lines(stdout).filter((line) => line.includes(ws.dir));
}

describe.skipIf(transfer).concurrent('the supervisor', () => {
  test('retries and notifies once after a submit, although it is killed, and leaves the events', async ({
    ws,
    master,
  }) => {
    ws.configure('Supervisor = yes');
    const script = `${ws.atGate}; ${failsUntil(ws, 3)}`;
    const args = ['submit', '--tag', 'night', '--retries', '2', '--notify', notify(ws), '--', 'sh', '-c', script];
    expect(await ws.dcapi(args, { env: { MY_TOKEN: 'hush' } })).toMatchObject({ exitCode: 0, stderr: '' });
    const first = await supervisorPid(master);
    expect((await ws.dcapi(['status'])).stdout).toContain(`A supervisor is running, as process ${first}`);
    expect(`${await supervisorJobs(ws)}${read(`/proc/${first}/environ`)}`).not.toContain('hush');
    process.kill(first, 'SIGKILL');
    const second = await supervisorPid(master, first);
    const foreground = ws.dcapi(['supervise']);
    ws.openGate();
    await poll(() => isAlive(second)).toBe(false);
    expect((await foreground).exitCode).toBe(0);
    await poll(() => supervisorJobs(ws)).toEqual([]);
    expect([runs(ws), told(ws).match(/^The campaign.*/gm)]).toEqual([3, ['The campaign night has ended: 1 ok.']]);
    expect((await master.pending()).map(({ type }) => type)).toEqual(['result']);
  });

  test.for(['', 'process.exit();'])(
    'starts when a program ends without closing its master: %s',
    async (end, { ws }) => {
      ws.configure('Supervisor = yes\nMaxQueued = 1');
      const specs = JSON.stringify([1, 2].map(() => sh(failsUntil(ws, 1))));
      const program = `import { Master } from 'dcapi'; await (await Master.open()).submit(${specs}); ${end}`;
      expect(await ws.node(program)).toMatchObject({ exitCode: 0, stderr: '' });
      await poll(() => runs(ws)).toBe(2);
      await poll(() => supervisorJobs(ws)).toEqual([]);
    },
  );

  test('takes over from a run that timed out, takes up later units, and leaves a deleted instance', async ({
    ws,
    master,
  }) => {
    const unit = ['--key', 'k', '--retries', '1', '--', 'sh', '-c', ws.atGate];
    await ws.dcapi(['submit', ...unit]);
    ws.configure('Supervisor = yes');
    const run = await ws.dcapi(['run', '--timeout', '3', ...unit]);
    expect(run.exitCode).toBe(4);
    const pid = await supervisorPid(master);
    await ws.dcapi(['submit', '--retries', '1', '--', 'sh', '-c', failsUntil(ws, 2)]);
    await poll(() => runs(ws)).toBe(2);
    expect(await supervisorPid(master)).toBe(pid);
    fs.renameSync(master.dir, `${ws.dir}/gone`);
    await poll(() => isAlive(pid)).toBe(false);
    await poll(() => supervisorJobs(ws)).toEqual([]);
    expect(fs.existsSync(master.dir)).toBe(false);
  });

  test('does not start for units that need none, or when it is turned off', async ({ ws, master }) => {
    ws.configure('Supervisor = yes');
    await ws.dcapi(['submit', '--', 'sh', '-c', ws.atGate]);
    expect((await master.supervisor()).state).toBe('unneeded');
    ws.configure('Supervisor = no');
    await ws.dcapi(['submit', '--retries', '1', '--', 'sh', '-c', ws.atGate]);
    expect((await ws.dcapi(['status'])).stdout).toContain('the config turns it off');
    expect([await supervisorJobs(ws), fs.readdirSync(`${master.dir}/leases`).join()]).toEqual([
      [],
      expect.not.stringContaining('supervisor'),
    ]);
  });

  test('takes over from one in the foreground whose terminal hangs up', async ({ ws, master }) => {
    await ws.dcapi(['submit', '--retries', '1', '--', 'sh', '-c', `${ws.atGate}; ${failsUntil(ws, 2)}`]);
    ws.configure('Supervisor = yes');
    const foreground = ws.dcapi(['supervise']);
    expect(await supervisorPid(master)).toBe(foreground.pid);
    foreground.kill('SIGHUP');
    await foreground;
    ws.openGate();
    await poll(() => runs(ws)).toBe(2);
  });

  test('tells of a held unit', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(ws.atGate, { tag: 'stuck' })], { notify: notify(ws) });
    await unit.hold();
    await master.supervise();
    expect(told(ws)).toContain('The campaign stuck needs you: 0 ok, 1 held.');
  });

  test('is not needed for the notification of a run that sees its end', async ({ ws }) => {
    ws.configure(`Notify = ${notify(ws)}`);
    await ws.dcapi(['run', '--', 'false']);
    expect(told(ws)).toContain('has ended: 0 ok, 1 failed.');
  });

  test('is starting as soon as an open master has submitted work for it', async ({ ws }) => {
    const master = await ws.open({ supervisor: true });
    const { units } = await master.sweep([sh(ws.atGate, { retries: 1 })]);
    expect((await master.supervisor()).state).toBe('starting');
    await units[0].cancel();
  });

  test.skipIf(backend === 'local')('is reported while it is held, and replaced by doctor', async ({ ws, master }) => {
    ws.configure('Supervisor = yes');
    await ws.dcapi(['submit', '--retries', '1', '--', 'sh', '-c', ws.atGate]);
    await supervisorPid(master);
    const ours = ['-constraint', `DcapiSupervisor =!= undefined && regexp("${ws.dir}", Arguments)`];
    await execa('condor_hold', ours);
    await poll(async () => (await ws.dcapi(['status'])).stdout).toContain('its job is held');
    expect((await ws.dcapi(['doctor'])).stdout).toContain('was held, so a new one has been started');
    expect((await execa('condor_q', [...ours, '-af', 'JobStatus'])).stdout).not.toContain('5');
  });

  test.skipIf(backend === 'local')('says what will wait where the site refuses it', async ({ ws }) => {
    ws.configure('Supervisor = yes');
    const refusal = 'echo "ERROR: Submit requirement OnlyVanilla not met." >&2; exit 1';
    const env = ws.fakeTool('condor_submit', `[ $n = 1 ] && exec $real "$@"; ${refusal}`);
    const { exitCode, stderr } = await ws.dcapi(['submit', '--retries', '1', '--', 'sh', '-c', ws.atGate], { env });
    expect([exitCode, stderr]).toEqual([
      0,
      expect.stringMatching(/No supervisor.*OnlyVanilla.*Retries.*dcapi supervise/s),
    ]);
    expect((await ws.json(['status'])).objects[0].supervisor).toBe('missing');
  });

  test.skipIf(backend === 'local')('runs in the local universe where the scheduler universe is off', async ({ ws }) => {
    ws.configure('Supervisor = yes');
    const env = { _CONDOR_START_SCHEDULER_UNIVERSE: 'false' };
    await ws.dcapi(['submit', '--retries', '1', '--', 'sh', '-c', failsUntil(ws, 2)], { env });
    await poll(() => runs(ws)).toBe(2);
    await poll(() => supervisorJobs(ws)).toEqual([]);
  });
});
