import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { drain, lines, poll, read, sh, test } from '../support/workspace.ts';

const NO_SCHEDD = 'echo "ERROR: Can\'t find address of local schedd" >&2; exit 1';
const jobsOf = async (ws, ...attributes) =>
  lines(
    (
      await execa('condor_q', [
        '-constraint',
        `regexp("${ws.dir}", Iwd) && JobStatus != 3 && JobStatus != 4`,
        '-af',
        ...attributes,
      ])
    ).stdout,
  );
const submitEvents = (unit) => read(`${unit.dir}/_dcapi_internal_log.txt`).match(/^000 /gm)?.length;
const stuck = { resources: { memory: '4TB' } };

describe.concurrent('submitting', () => {
  test('priority, resources and further commands reach the job', async ({ ws, master }) => {
    const resources = { cpus: 2, memory: '4TB', disk: '1GB' };
    await master.submit([sh('true', { priority: -3, resources, condor: { '+Project': '"x"' } }), sh('true', stuck)]);
    const jobs = await jobsOf(
      ws,
      'JobPrio',
      'RequestCpus',
      'RequestMemory',
      'RequestDisk',
      'Project',
      'ShouldTransferFiles',
    );
    expect(jobs).toEqual(['-3 2 4194304 1048576 x NO', expect.stringMatching(/^0 1 4194304 \d+(\.0)? undefined NO$/)]);
  });

  test("a unit's submit file works by itself", async ({ master }) => {
    const [unit] = await master.submit([sh('', { args: ['-c', 'echo "$0" >>runs', "it's"] })]);
    await unit.wait();
    fs.rmSync(`${unit.dir}/runs`);
    await execa('condor_submit', [`${unit.dir}/_dcapi_condor_submit.txt`]);
    await poll(() => read(`${unit.dir}/runs`)).toBe("it's\n");
  });

  test('a rejected job ends aborted with the reason, and does not sink its batch', async ({ ws, master }) => {
    const units = await master.submit(['1', '((', '2'].map((rank) => sh('true', { condor: { rank } })));
    const statuses = await Promise.all(units.map((unit) => unit.wait()));
    expect(statuses).toMatchObject([
      { result: { ok: true } },
      { state: 'aborted', reason: expect.stringContaining('Parse error') },
      { result: { ok: true } },
    ]);
    const alone = await master.create(sh('true', { condor: { rank: '((' } }));
    await expect(alone.submit()).rejects.toMatchObject({
      code: 'SUBMIT_REJECTED',
      stderr: expect.stringContaining('Parse error'),
    });
    expect(ws.warnings).toEqual([]);
  });

  test('200 concurrent submits share a few calls, while the first fail to connect', async ({ ws, master }) => {
    const env = ws.fakeTool('condor_submit', `[ $n -gt 2 ] && exec "$real" "$@"; ${NO_SCHEDD}`);
    const code = `
      import { Master } from 'dcapi';
      const master = await Master.open();
      await Promise.all(Array.from({ length: 200 }, async () => (await master.create(${JSON.stringify(sh('true', stuck))})).submit()));
      await master.close();`;
    expect(await ws.node(code, { env })).toMatchObject({ exitCode: 0 });
    expect(await jobsOf(ws, 'JobStatus')).toEqual(Array(200).fill('1'));
    expect(ws.callsOf('condor_submit')).toBeLessThan(8);
    for (const [verb, tool] of [
      ['suspend', 'condor_rm'],
      ['resume', 'condor_release'],
      ['rm', 'condor_rm'],
    ]) {
      const counted = ws.fakeTool(tool, 'exec "$real" "$@"');
      const before = ws.callsOf(tool);
      expect(
        lines((await ws.dcapi([verb, '--all', ...(verb === 'rm' ? ['--force'] : [])], { env: counted })).stdout),
      ).toHaveLength(200);
      expect(ws.callsOf(tool) - before).toBeLessThan(8);
    }
    expect([await jobsOf(ws, 'JobStatus'), await master.list()]).toEqual([[], []]);
  });

  test('when the tries run out, the error has the stderr, and the unit is still ready', async ({ ws, master }) => {
    ws.configure('SubmitRetry = 2');
    const { exitCode, objects } = await ws.json(['submit', '--', 'true'], {
      env: ws.fakeTool('condor_submit', NO_SCHEDD),
    });
    expect([exitCode, ws.callsOf('condor_submit')]).toEqual([5, 3]);
    expect(objects).toMatchObject([
      { error: { code: 'SCHEDULER_UNREACHABLE', stderr: expect.stringContaining('local schedd') } },
    ]);
    const [unit] = await master.list({ state: 'ready' });
    await unit.submit();
    expect(await unit.wait()).toMatchObject({ attempt: 1, result: { ok: true } });
  });

  test.for([
    [
      'exits 1 although the jobs were queued',
      '"$real" "$@" >/dev/null; echo "ERROR: Failed to commit job submission into the queue." >&2; exit 1',
    ],
    ['is killed after the commit', '"$real" "$@" >/dev/null; kill -9 $$'],
    ['hangs before the commit', 'sleep 300'],
    ['hangs after the commit', '"$real" "$@" >/dev/null; sleep 300'],
  ])('if condor_submit %s, each unit gets one job', async ([, fault], { ws, master }) => {
    ws.configure('SchedulerTimeout = 5');
    const env = ws.fakeTool('condor_submit', `[ $n -gt 1 ] && exec "$real" "$@"; ${fault}`);
    expect((await ws.dcapi(['run', '--each', '-', '--', 'echo', '{n}'], { env, input: 'n\n1\n2' })).exitCode).toBe(0);
    expect((await master.list()).map(submitEvents)).toEqual([1, 1]);
  });

  test.for(['condor_submit', 'condor_release'])(
    'a master killed in %s leaves no held job behind',
    async (tool, { ws, master }) => {
      const env = ws.fakeTool(tool, `${tool === 'condor_submit' ? '"$real" "$@" >/dev/null' : ':'}; kill -9 $PPID`);
      expect((await ws.dcapi(['submit', '--', 'sh', '-c', `echo >>${ws.outside}/starts`], { env })).signal).toBe(
        'SIGKILL',
      );
      expect([await jobsOf(ws, 'HoldReasonCode'), (await master.counts()).held]).toEqual([['15'], 0]);
      expect(await drain(master)).toMatchObject([['result', { ok: true }]]);
      await poll(() => jobsOf(ws, 'JobStatus')).toEqual([]);
      expect(read(`${ws.outside}/starts`)).toBe('\n');
    },
  );

  test('an instance that has used HTCondor does not turn local when PATH is short', async ({ ws }) => {
    ws.write('dcapi.conf', '[Master]');
    expect((await ws.dcapi(['run', '--', '/bin/true'])).exitCode).toBe(0);
    const short = await ws.dcapi(['run', '--', '/bin/true'], { env: { PATH: '/nowhere' } });
    expect(short).toMatchObject({ exitCode: 5, stderr: expect.stringContaining('not on PATH') });
    expect(fs.existsSync(`${ws.dir}/.dcapi-default/local`)).toBe(false);
  });

  test('a trial run on the local back end does not keep later work off the pool', async ({ ws }) => {
    ws.write('dcapi.conf', '[Master]');
    await ws.dcapi(['run', '--backend', 'local', '--', 'true']);
    const [{ name }] = (await ws.json(['run', '--', 'true'])).objects;
    expect((await ws.json(['show', name])).objects).toMatchObject([{ attempts: [{ backend: 'condor' }] }]);
  });

  test("condor_wait reads the local back end's logs", async ({ ws }) => {
    const master = await ws.open({ backend: 'local' });
    const units = await master.submit([sh('exit 3'), sh('kill -9 $$'), sh(ws.atGate)]);
    await poll(async () => (await units[2].status()).phase).toBe('executing');
    await units[2]
      .hold()
      .then(() => units[2].release())
      .then(() => units[2].cancel());
    for (const { dir } of units)
      expect((await execa('condor_wait', ['-wait', '30', `${dir}/_dcapi_internal_log.txt`])).stdout).toContain(
        'All jobs done',
      );
  });
});
