import { once } from 'node:events';
import { describe, expect } from 'vitest';
import { runAll } from '../support/jobs.ts';
import { sh, test } from '../support/workspace.ts';

async function unitWithId(master, pattern) {
  for (;;) {
    const unit = await master.create(sh('true'));
    if (pattern.test(unit.id)) return unit;
  }
}

describe.concurrent('selecting units', () => {
  test('a repeated --tag selects the units of each', async ({ ws, master }) => {
    await runAll(master, [sh('false', { tag: 'a' }), sh('true', { tag: 'b' }), sh('true', { tag: 'c' })]);
    const tags = ['--tag', 'a', '--tag', 'b'];
    expect((await ws.json(['ls', ...tags])).objects.map(({ tag }) => tag)).toEqual(['a', 'b']);
    expect((await ws.dcapi(['wait', ...tags])).exitCode).toBe(1);
    await ws.dcapi(['rm', '--force', ...tags]);
    expect((await master.statuses()).map(({ tag }) => tag)).toEqual(['c']);
  });

  test("a key that is also the start of another unit's id finds its own unit", async ({ ws, master }) => {
    const key = (await unitWithId(master, /^\d{4}/)).id.slice(0, 4);
    const { id } = await master.create(sh('true', { key }));
    expect((await master.get(key)).id).toBe(id);
    expect((await ws.json(['show', key])).objects).toMatchObject([{ id }]);
  });

  test("a job's cluster number is not taken for the start of another unit's id", async ({ master }) => {
    const bystander = await unitWithId(master, /^1/);
    expect(await runAll(master, [sh('true')])).toMatchObject([{ jobId: '1.0' }]);
    const found = await master.get('1').catch((error) => error);
    expect(found.id).not.toBe(bystander.id);
  });
});

describe.concurrent('a large table', () => {
  const table = `n\n${Array.from({ length: 200_000 }, (_, row) => row).join('\n')}\n`;

  /** It works in a folder of its own, whose units need not be cancelled one by one afterwards. */
  function submit(ws, ...options) {
    ws.write('large/dcapi.conf', '[Master]\nBackend = local\nMaxQueued = 1\n');
    ws.script('large/sim', 'true');
    const args = ['submit', ...options, '--each', '-', '--', './sim', '{n}'];
    const command = ws.dcapi(args, { cwd: `${ws.dir}/large`, timeout: 15_000, killSignal: 'SIGKILL' });
    command.stdin.end(table);
    return command;
  }

  test('does not keep --timeout from ending the command', async ({ ws }) => {
    expect((await submit(ws, '--timeout', '1')).exitCode).toBe(4);
  });

  test('does not keep Ctrl-C from ending the command', async ({ ws }) => {
    const command = submit(ws);
    await once(command.stdin, 'finish');
    command.kill('SIGINT');
    expect((await command).exitCode).toBe(130);
  });
});
