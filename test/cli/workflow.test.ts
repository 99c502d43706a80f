import { describe, expect } from 'vitest';
import { commonReason } from '../../dist/campaigns/causes.js';
import { firstTime, runAll } from '../support/jobs.ts';
import { heard, jsonLines, lines, poll, read, sh, test } from '../support/workspace.ts';

const words = (text) => text.split(' ');
const MERGE = [...words('run --tag merge --after map --gather g -- sh -c'), 'cat g/*/dc_stdout.txt'];

describe.concurrent('a workflow on the command line', () => {
  test('says what it waits for, what it reuses, and what an edit has outdated', async ({ ws }) => {
    const map = [...words('run --tag map --grid n=1..2 --in é.txt -- sh -c'), 'cat é.txt # {n}', `${ws.dir}/é.txt`];
    ws.write('é.txt', 'old\n');
    await ws.dcapi(map);
    expect((await ws.dcapi(MERGE)).stderr).toContain('It runs after 2 units with the tag map.');
    expect((await ws.dcapi(MERGE)).stderr).toContain('Reusing the unit that does the same work.');
    ws.write('é.txt', 'new\n');
    expect((await ws.dcapi(map)).stderr).toContain(
      'Changed: é.txt.\n1 unit with the tag merge used the old results. Run its command again.',
    );
    expect((await ws.dcapi(MERGE)).stdout).toBe('new\nnew\n');
  });

  test('refuses to gather the rows of an edited command twice, and gives the way out', async ({ ws, master }) => {
    for (const word of ['old', 'new']) await ws.dcapi(words(`run --tag map --grid n=1..2 -- echo ${word}{n}`));
    const { exitCode, stderr } = await ws.dcapi(MERGE);
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/older: echo old1\n.*newer: echo new1/)]);
    expect(await master.list({ tag: 'merge' })).toEqual([]);
    await ws.dcapi(words(/dcapi (rm .*)/.exec(stderr)[1]));
    expect((await ws.dcapi(MERGE)).stdout).toBe('new1\nnew2\n');
  });

  test('warns when it gathers a command that was submitted twice without a key', async ({ ws, master }) => {
    await master.submit([sh('echo 1', { tag: 'map' }), sh('echo 1', { tag: 'map' })]);
    expect((await ws.dcapi(MERGE)).stderr).toMatch(/takes 2 units .* the same command.*--key/);
  });

  test('tells of ok rows that a retry leaves with the older program', async ({ ws }) => {
    const sweep = words('run --tag fit --grid n=1..3 -- ./fit {n}');
    ws.script('fit', '[ $1 != 1 ]');
    await ws.dcapi(sweep);
    ws.script('fit', 'true');
    expect((await ws.dcapi(words('retry --failed --wait'))).stderr).toContain('2 ok units with the tag fit ran with');
    expect((await ws.dcapi(['status'])).stdout).toContain('more than one version of the project or program: 2 have');
    await ws.dcapi(sweep);
    expect((await ws.json(['status'])).objects).toMatchObject([{ olderVersions: 0 }]);
  });

  test('notifies again after a retry, but not when nothing ran, and shows a failed command', async ({ ws }) => {
    const script = `${firstTime(ws)} && exit 1; true # {n}`;
    const sweep = [...words('run --tag t --grid n=1 --notify'), 'head -1 >>told; exit 3', '--', 'sh', '-c', script];
    await ws.dcapi(sweep);
    await ws.dcapi(words('retry --failed --wait'));
    await ws.dcapi(sweep);
    expect(lines(read(`${ws.dir}/told`))).toEqual([
      'The campaign t has ended: 0 ok, 1 failed.',
      'The campaign t has ended: 1 ok.',
    ]);
    expect((await ws.dcapi(['status'])).stdout).toContain('The notify command failed with exit code 3.');
  });

  test('says what waits without a supervisor, and that a running unit is not suspended', async ({ ws }) => {
    const { stdout, stderr } = await ws.dcapi([...words('submit --retries 1 -- sh -c'), ws.atGate]);
    expect(stderr).toMatch(/config turns it off\. Retries/);
    expect((await ws.dcapi(['resume', stdout.trim()])).stderr).toMatch(/^\w+ is not suspended\. It is \w+\.\n$/);
  });

  test('prints JSON lines early, in order and once each', async ({ ws }) => {
    const script = `case {n} in 3) ${ws.atGate} ;; 5) exit 1 ;; esac`;
    const run = ws.dcapi([...words('run --json --grid n=1..6 -- sh -c'), script]);
    const rows = (text) => jsonLines(text).map(({ meta, result }) => `${meta.sweepRow.n} ${result.exitCode}`);
    const early = heard(run.stdout);
    await poll(() => rows(early())).toEqual(['1 0', '2 0']);
    ws.openGate();
    expect(rows((await run).stdout)).toEqual(['1 0', '2 0', '3 0', '4 0', '5 1', '6 0']);
  });

  test('times only the last attempt, and names the way past a time limit', async ({ ws, master }) => {
    const flaky = sh(`${firstTime(ws)} && sleep 3 && exit 1; true`, { tag: 'flaky', retries: 1 });
    await runAll(master, [flaky, sh(ws.atGate, { timeLimit: 1 })]);
    expect((await ws.json(words('status --tag flaky'))).objects[0].typicalSeconds).toBeLessThan(3);
    expect((await ws.dcapi(['why'])).stdout).toContain('dcapi retry --time-limit');
  });

  test.for([
    ["Error from slot1_2@node7: Failed to execute '/w/ab/ab12/run'", "Failed to execute 'run'"],
    [
      'Transfer output files failure at execution point slot1_1@n.org while sending files to access point ap.org. Details: reading from file /var/execute/dir_812/out: (errno 2) No such file',
      'Transfer output files failure: reading from file out: (errno 2) No such file',
    ],
  ])('keeps the useful part of the hold reason %s', ([reason, useful]) => {
    expect(commonReason({ reason, dir: '/w/ab/ab12', id: 'ab12', name: 'test_ab12' })).toBe(useful);
  });
});
