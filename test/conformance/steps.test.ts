import { describe, expect } from 'vitest';
import { note, notes, runAll, stdoutOf } from '../support/jobs.ts';
import { backend, sh, test } from '../support/workspace.ts';

const attemptsOf = async (unit) => (await unit.details()).attempts.length;
const pastMemory = 'JobStatus == 2 && RequestMemory < 300';
/** Waits for the policy while it has too little memory. */
const hungry = (ws, more) =>
  sh(`m=$(sed -n 's/^RequestMemory = //p' "$_CONDOR_JOB_AD"); [ "$m" -ge 300 ] || { ${ws.atGate}; }; echo $m`, more);

describe.concurrent('steps of time', () => {
  test('a unit moves up without spending a retry', async ({ ws, master }) => {
    const script = `${note(ws, 'start')}; [ "$(wc -l <${ws.outside}/notes)" = 2 ] || { ${ws.atGate}; }`;
    const [unit] = await master.submit([sh(script, { timeLimit: '1s,1h' })]);
    expect(await unit.wait()).toMatchObject({ attempt: 2, result: { ok: true } });
    expect([(await unit.details()).timeLimit, notes(ws)]).toEqual([3600, ['start', 'start']]);
  });

  test('a retry raises the limit of the failed rows only', async ({ ws, master }) => {
    const specs = [sh('true', { timeLimit: 100 }), sh(ws.atGate, { timeLimit: 1 })];
    const units = await master.submit(specs);
    expect((await ws.dcapi(['wait'])).exitCode).toBe(1);
    ws.openGate();
    expect((await ws.dcapi(['retry', '--failed', '--time-limit', '1h', '--memory', '64', '--wait'])).exitCode).toBe(0);
    expect(await Promise.all(units.map((unit) => unit.details()))).toMatchObject([
      { timeLimit: 100, attempts: [{ ok: true }] },
      { timeLimit: 3600, resources: { memoryMb: 64 }, attempts: [{ ok: false }, { ok: true }] },
    ]);
  });

  test.for(['1,5GB', '1,024', '4GB,1GB', '1GB,', []])(
    '%j is refused as a list of steps',
    async (memory, { master }) => {
      await expect(master.submit([sh('true', { resources: { memory } })])).rejects.toThrow(/^.*Bad memory/);
    },
  );
});

describe.concurrent.skipIf(backend === 'local')('steps of memory', () => {
  test.for([
    ['hold', { periodic_hold: pastMemory, periodic_hold_reason: '"Job has gone over its memory limit"' }],
    ['removal', { periodic_remove: pastMemory }],
  ])("a policy's %s moves a unit up", async ([, condor], { ws, master }) => {
    const [status] = await runAll(master, [hungry(ws, { resources: { memory: [100, 200, 300, 400] }, condor })]);
    expect([status.attempt, stdoutOf(status)]).toEqual([3, '300\n']);
  });

  test('the hold of the last step stays, and so does one for another cause', async ({ ws, master }) => {
    const held = (reason) =>
      hungry(ws, {
        resources: { memory: '100MB,200MB' },
        condor: { periodic_hold: pastMemory, periodic_hold_reason: `"${reason}"` },
      });
    const units = await master.submit([held('Too much memory'), held('No licence')]);
    for (const unit of units) expect(await unit.wait()).toMatchObject({ phase: 'held' });
    expect(await Promise.all(units.map(attemptsOf))).toEqual([2, 1]);
  });
});

describe.concurrent.skipIf(backend === 'local')("a job's own periodic_release", () => {
  const heldOnce = (release) =>
    sh('true', { condor: { on_exit_hold: 'NumJobStarts < 2 || ExitCode != 0', periodic_release: release } });

  test('is waited for, also when it lets some time pass', async ({ ws, master }) => {
    const condor = {
      periodic_hold: 'JobStatus == 2 && NumHoldsByReason.JobPolicy =?= undefined',
      periodic_release: 'HoldReasonCode == 3 && time() - EnteredCurrentStatus > 2',
    };
    const script = `grep -q '^NumHoldsByReason.*JobPolicy' "$_CONDOR_JOB_AD" || { ${ws.atGate}; }`;
    expect(await runAll(master, [sh(script, { condor })])).toMatchObject([{ result: { ok: true } }]);
  });

  test('is not waited for if it will never be true', async ({ master }) => {
    const [status] = await runAll(master, [heldOnce('HoldReasonCode == 34 && time() > 0')]);
    expect([status.phase, status.hold.passing]).toEqual(['held', undefined]);
  });
});
