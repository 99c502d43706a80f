import { spawnSync } from 'node:child_process';
import { describe, expect } from 'vitest';
import { editScript, jobsOf, noting, submitBundle } from '../support/bundles.ts';
import { contentsOf, notes, runAll, settle, stdoutOf } from '../support/jobs.ts';
import { poll, read, sh, test } from '../support/workspace.ts';

const find = (name) => spawnSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).stdout.trim();
const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));

describe.concurrent('the local back end', () => {
  test.for([
    ['bundles 100 units by itself', 'Supervisor = yes', {}, 4],
    ['does not with a bundle size of 1', 'Supervisor = yes', { bundle: 1 }, 100],
    ['does not without a supervisor', '', {}, 100],
  ])('%s', async ([, setting, more, jobs], { ws }) => {
    ws.configure(setting);
    const master = await ws.open();
    const units = await master.submit(many(100, (n) => sh(`echo ${n}`, more)));
    expect(await jobsOf(units)).toHaveLength(jobs);
    expect((await settle(units)).map(stdoutOf)).toEqual(many(100, (n) => `${n}\n`));
  });

  test('starts no further member of an automatic bundle after 5 s', async ({ ws }) => {
    ws.configure('LocalSlots = 1');
    const master = await ws.open();
    const specs = ['true', 'sleep 5.1', 'true', 'true'].map((script, n) => noting(ws, n, script, { bundle: 'auto' }));
    const units = await submitBundle(master, specs);
    const statuses = await settle(units);
    expect(statuses.map(({ jobId }) => jobId === statuses[0].jobId)).toEqual([true, true, false, false]);
    expect(statuses).toMatchObject(Array(4).fill({ attempt: 1, result: { ok: true } }));
    expect(notes(ws).join('')).toBe('0123');
  });

  test('takes members back from a slow bundle when slots are idle', async ({ ws, master }) => {
    const units = await master.submit(many(16, (n) => noting(ws, n, n === 0 ? ws.atGate : ':', { bundle: 'auto' })));
    expect(await jobsOf(units)).toHaveLength(4);
    expect(await settle(units.slice(1))).toMatchObject(Array(15).fill({ attempt: 1, result: { ok: true } }));
    ws.openGate();
    expect(stdoutOf(await units[0].wait())).toBe('0\n');
    await poll(async () => (await master.setup()).queued).toBe(0);
    expect(notes(ws)).toEqual(many(16, String).sort());
  });
});

// /bin/sh is dash on Debian, bash on Red Hat and busybox on Alpine.
describe.concurrent.for([
  ['dash', []],
  ['bash', ['--posix']],
  ['busybox', ['sh']],
])('the worker under %s', ([shell, options]) => {
  test.skipIf(!find(shell))('lays out files, tells how members ended and outlives them', async ({ ws, master }) => {
    await runAll(master, [sh('true', { bundle: 2 }), sh('true', { bundle: 2 })]);
    const again = `[ -n "$chosen" ] || chosen=yes exec ${[find(shell), ...options].join(' ')} "$0" "$@"`;
    editScript(ws, 'bundle', (text) => text.replace('\n', () => `\n${again}\n`));
    ws.write('project/data/in', 'given\n');
    const script = '(sleep 40; echo late >out/a.txt) & cat data/in - >out/a.txt; readlink /proc/$PPID/exe';
    const statuses = await settle(
      await submitBundle(master, [
        sh(script, { project: `${ws.dir}/project`, stdin: { text: 'text\n' }, outputs: ['out/*.txt'] }),
        sh('exit 137'),
        sh('kill -9 $$'),
        sh('kill 0; sleep 30'),
        sh('kill -9 0'),
        sh('sleep 300', { timeLimit: 1 }),
        sh('kill -s INT $$; sleep 30'),
        sh('echo "$A"', { env: { A: 'a b' } }),
      ]),
    );
    expect(statuses).toMatchObject([
      { result: { ok: true } },
      { result: { exitCode: 137 } },
      { result: { signal: 9 } },
      { result: { signal: 15 } },
      { result: { signal: 9 } },
      { reason: 'The job ran past its time limit of 1 s' },
      { result: { exitCode: 130 } },
      { result: { ok: true } },
    ]);
    expect([stdoutOf(statuses[0]), contentsOf(`${statuses[0].dir}/out`), stdoutOf(statuses[7])]).toEqual([
      expect.stringContaining(shell),
      { 'a.txt': 'given\ntext\n' },
      'a b\n',
    ]);
    expect(statuses.map(({ dir }) => read(`${dir}/dc_stderr.txt`)).join('')).toBe('');
    expect(new Set(statuses.map(({ jobId }) => jobId)).size).toBe(1);
  });
});
