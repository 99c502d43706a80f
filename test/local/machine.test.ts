import { execa } from 'execa';
import { describe, expect, vi } from 'vitest';
import { canUnshare, dcapiUnder, note, notes, outsideScript, runAll, slow, stdoutOf } from '../support/jobs.ts';
import { heard, jsonLines, poll, sh, test } from '../support/workspace.ts';

const MOUNTS = ['--map-root-user', '--mount'];
const CONTAINER = ['--map-root-user', '--uts', '--pid', '--fork', '--mount-proc'];

describe.concurrent('the local back end and its machine', () => {
  test('the thread variables equal the CPUs that a job asked for', async ({ master }) => {
    const statuses = await runAll(master, [sh('echo $OMP_NUM_THREADS $MKL_NUM_THREADS', { resources: { cpus: 3 } })]);
    expect(statuses.map(stdoutOf)).toEqual(['3 3\n']);
  });

  test("jobs share out the submitter's GPUs, and wait for a free one", async ({ ws }) => {
    const device = `${ws.outside}/device-$CUDA_VISIBLE_DEVICES`;
    const script = `${note(ws, 'gpu $CUDA_VISIBLE_DEVICES')}; mkdir ${device} || exit; ${ws.atGate}; rmdir ${device}`;
    const table = ws.write('rows.csv', 'n\n1\n2\n3\n');
    const run = ws.dcapi(['run', '--each', table, '--gpus', '1', '--', 'sh', '-c', script, '{n}'], {
      env: { CUDA_VISIBLE_DEVICES: '2,5' },
    });
    await poll(() => notes(ws).length).toBeGreaterThan(1);
    const together = notes(ws);
    ws.openGate();
    expect([together, (await run).exitCode]).toEqual([['gpu 2', 'gpu 5'], 0]);
    expect([...new Set(notes(ws))]).toEqual(together);
  });

  test.skipIf(!canUnshare(...MOUNTS)).for([
    ['stdout', '', ''],
    ['output', '--out out', '>out'],
  ])('a job whose %s is cut short by a full disk is not ok', async ([, option, redirect], { ws }) => {
    const script = `
      mkdir small && mount -t tmpfs -o size=4m none small && cd small && cp ../dcapi.conf . || exit
      head -c 1M /dev/zero >spare
      dcapi submit ${option} -- sh -c 'head -c 8M /dev/zero ${redirect}; ${note(ws, 'ended')}' >&2 || exit
      until [ -s ${ws.outside}/notes ]; do sleep 0.1; done
      dcapi wait --timeout 3 >&2
      rm spare
      dcapi wait --json --timeout 30`;
    const options = { cwd: ws.dir, env: ws.linkPackage(), reject: false };
    const { exitCode, stdout, stderr } = await execa('unshare', [...MOUNTS, 'sh', '-c', script], options);
    expect([exitCode, jsonLines(stdout)], stderr).toMatchObject([
      1,
      [{ reason: expect.stringMatching(/full|space/i) }],
    ]);
  });

  test('wait says so when the runner cannot start', async ({ ws }) => {
    const broken = outsideScript(ws, 'node', 'echo "Cannot allocate memory" >&2; exit 1');
    const preload = ws.write('broken.cjs', `process.execPath = ${JSON.stringify(broken)};`);
    const env = { NODE_OPTIONS: `--require ${preload}` };
    await ws.dcapi(['submit', '--', 'true'], { env });
    const wait = ws.dcapi(['wait'], { env });
    const said = heard(wait.stderr);
    try {
      await vi.waitFor(() => expect(said()).toMatch(/runner/), { timeout: 30_000 });
    } finally {
      wait.kill();
    }
    expect((await ws.dcapi(['wait'])).exitCode).toBe(0);
  });

  // The first host counts as dead only when its heartbeat has expired.
  test.skipIf(!slow || !canUnshare(...CONTAINER))(
    'after the host is renamed, its jobs run or are explained, and can be removed',
    async ({ ws }) => {
      const on = (host, ...args) =>
        dcapiUnder(ws, ['unshare', ...CONTAINER, 'sh', '-c', `hostname ${host} && "$@"`, 'sh'], args);
      const specs = [sh(ws.atGate, { resources: { cpus: 4 } }), sh(note(ws, 'ran'), { key: 'k' })];
      const file = ws.write('specs', specs.map((spec) => JSON.stringify(spec)).join('\n'));
      expect((await on('former-name', 'run', '--spec', file, '--timeout', '3')).exitCode).toBe(4);
      const { exitCode, stderr } = await on('present-name', 'wait', '--key', 'k', '--timeout', '80');
      if (exitCode === 0) expect(notes(ws)).toEqual(['ran']);
      else expect(stderr + (await on('present-name', 'why', '--key', 'k')).stdout).toContain('former-name');
      expect((await on('present-name', 'rm', '--all', '--force', '--timeout', '60')).exitCode).toBe(0);
      expect((await on('present-name', 'ls', '--json')).stdout).toBe('');
    },
  );
});
