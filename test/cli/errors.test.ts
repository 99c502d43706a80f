import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { readTable } from '../../dist/cli/sweep/table.js';
import { bin, sh, test } from '../support/workspace.ts';

describe.concurrent('mistakes on the command line', () => {
  test('an unknown key is an error for every command that takes one', async ({ ws, master }) => {
    await master.create(sh('true', { key: 'known' }));
    const commands = 'wait ls show why logs watch cancel suspend resume hold release retry rm events'.split(' ');
    for (const command of [...commands.map((name) => [name]), ['events', '--follow']]) {
      expect(await ws.json([...command, '--key', 'typo']), command.join(' ')).toMatchObject({
        exitCode: 1,
        objects: [{ error: { code: 'NOT_FOUND', message: expect.stringContaining('has the key "typo"') } }],
      });
    }
  });

  test('a key that names a unit in the wrong state is an error', async ({ ws }) => {
    await ws.dcapi(['run', '--key', 'k', 'true']);
    for (const command of ['cancel', 'suspend', 'resume', 'hold', 'release', 'retry', 'rm']) {
      expect(await ws.json([command, '--key', 'k']), command).toMatchObject({
        exitCode: 1,
        objects: [{ error: { code: 'WRONG_STATE' } }],
      });
    }
  });

  test('waiting for nothing fails, unless only a state matches nothing', async ({ ws }) => {
    const exitOf = async (line: string) => (await ws.dcapi(line.split(' '), { input: '' })).exitCode;
    for (const line of ['wait', 'wait --all', 'wait --failed', 'retry --failed --wait'])
      expect(await exitOf(line), line).toBe(1);
    expect(await exitOf('run --spec -')).toBe(2);
    await ws.dcapi(['run', '--key', 'k', 'true']);
    for (const line of ['wait -', 'wait - --failed', 'wait --key k --tag typo', 'resume - --wait'])
      expect(await exitOf(line), line).toBe(1);
    for (const line of ['wait --failed', 'wait --state held', 'retry --failed --wait'])
      expect(await exitOf(line), line).toBe(0);
  });

  test.for([
    ['submit --tag a --tag b true', '--tag'],
    ['run --memory=1GB --memory 2GB true', '--memory'],
    ['run --collect a --collect b true', '--collect'],
    ['--timeout 1 ls --timeout 2', '--timeout'],
  ])('`%s` is refused', async ([line, option], { ws }) => {
    expect(await ws.dcapi(line.split(' '))).toMatchObject({
      exitCode: 2,
      stderr: `dcapi: ${option} was given twice, but takes only one value.\n`,
    });
  });

  test("the job's own options may repeat", async ({ ws }) => {
    const { stdout } = await ws.dcapi(['run', '--tag', 'a', 'echo', '--tag', 'b', '--tag', 'c']);
    expect(stdout).toBe('--tag b --tag c\n');
  });

  test('stdout that cannot be written gives one line and a non-zero exit code', async ({ ws }) => {
    await ws.dcapi(['run', '--key', 'k', 'seq', '1000']);
    const shell = (line: string) => execa('bash', ['-c', line], { cwd: ws.dir, reject: false });
    for (const args of ['ls --json', 'logs --key k', 'watch', 'run echo hi', '--help', 'client help']) {
      expect(await shell(`node ${bin} ${args} >/dev/full`), args).toMatchObject({
        exitCode: args === 'client help' ? 2 : 1,
        stderr: expect.stringMatching(/^dcapi: Cannot write to stdout: ENOSPC.*$/),
      });
    }
    expect(await shell(`ulimit -f 1; node ${bin} logs --key k >cut`)).toMatchObject({ exitCode: 1 });
    expect(fs.statSync(`${ws.dir}/cut`).size).toBe(1024);
  });

  test('--timeout ends a wait for standard input', async ({ ws }) => {
    expect((await ws.dcapi(['wait', '--timeout', '0.2', '-'])).exitCode).toBe(4);
  });

  test('a JSON array is a table, whatever its strings hold', async ({ ws }) => {
    const file = ws.write('t.json', '[\n{"a":"],\\"{","b":[1,2]},\n{"a":1.10}\n]\n');
    expect((await readTable(file, [])).rows.map(({ cells }) => cells)).toEqual([['],"{', '[1,2]'], ['1.10']]);
    await expect(readTable(ws.write('cut.json', '[{"a":1},{"a":2}'), [])).rejects.toThrow(/expected one JSON array/);
  });
});

test.for([
  ['CSV', () => `x,y\n${'1,2\n'.repeat(1_000_000)}`],
  ['JSON Lines', () => '{"x":1}\n'.repeat(1_000_000)],
  ['a JSON array', () => `[${'{"x":1},'.repeat(999_999)}{"x":1}]`],
] as const)('reading a million rows of %s stops when its signal aborts', async ([, text], { ws }) => {
  const file = ws.write('table', text());
  const began = performance.now();
  await expect(readTable(file, ['x'], AbortSignal.timeout(200))).rejects.toMatchObject({ code: 'ABORTED' });
  expect(performance.now() - began).toBeLessThan(5000);
});
