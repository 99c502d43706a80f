import fs from 'node:fs';
import { execa } from 'execa';
import { expect } from 'vitest';
import { lines, poll, read, test } from '../support/workspace.ts';

test('a sweep with failures, a hold and a kill is understood, mended and collected', async ({ ws, master }) => {
  ws.write('rows.csv', `n\n${Array.from({ length: 100 }, (_, n) => n + 1).join('\n')}\n`);
  const work = `echo $1 >>${ws.outside}/starts; [ $1 != 3 ] || { ${ws.atGate}; }; echo $(($1 * $1)) >out.txt`;
  ws.script('square', `[ $(($1 % 20)) != 0 ] || { echo "cannot do $1" >&2; exit 3; }; ${work}`);
  const sweep = ['run', '--each', 'rows.csv', '--out', 'out.txt', '--collect', 'results', '--', './square', '{n}'];

  const first = ws.dcapi(sweep);
  await poll(async () => (await master.counts()).finished).toBeGreaterThanOrEqual(50);
  first.kill('SIGKILL');
  await execa('condor_hold', [(await master.statuses())[2].jobId]);
  const second = await ws.dcapi(sweep);
  expect(second).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('100 units: 94 ok, 5 failed, 1 held.') });

  const { stdout: why } = await ws.dcapi(['why']);
  for (const words of [
    '5 units: Failed. Exited with code 3 without writing out.txt',
    'cannot do 60',
    '(n=3): Held by a person',
  ])
    expect(why).toContain(words);
  ws.script('square', work);
  const retried = await ws.dcapi(['retry', '--failed']);
  expect([retried.exitCode, lines(retried.stdout).length]).toEqual([0, 5]);
  expect((await ws.dcapi(['wait'])).exitCode).toBe(3);
  ws.openGate();
  expect((await ws.dcapi(['release', '--all'])).exitCode).toBe(0);
  expect((await ws.dcapi(['wait', '--collect', 'results'])).exitCode).toBe(0);

  expect(fs.readdirSync(`${ws.dir}/results`).filter((name) => !name.startsWith('.'))).toHaveLength(100);
  for (let n = 1; n <= 100; n += 1) expect(read(`${ws.dir}/results/n=${n}/out.txt`)).toBe(`${n * n}\n`);
  expect(lines(read(`${ws.outside}/starts`)).filter((n) => n !== '3')).toHaveLength(99);
});
