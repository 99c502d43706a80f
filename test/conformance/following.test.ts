import { describe, expect } from 'vitest';
import { note, notes, stdoutOf } from '../support/jobs.ts';
import { heard, lines, poll, sh, test } from '../support/workspace.ts';

describe.concurrent('map', () => {
  test('yields each status with its index, spec and unit, in the order of finishing', async ({ ws, master }) => {
    const specs = [sh(`${ws.atGate}; echo slow`), sh('echo quick; exit 3')];
    const items = [];
    for await (const item of master.map(specs)) {
      items.push(item);
      ws.openGate();
    }
    expect(items).toMatchObject([
      { index: 1, spec: specs[1], state: 'finished', result: { ok: false, exitCode: 3 } },
      { index: 0, spec: specs[0], state: 'finished', result: { ok: true } },
    ]);
    expect(items.map(stdoutOf)).toEqual(['quick\n', 'slow\n']);
    for (const { unit, name } of items) expect(await unit.status()).toMatchObject({ name, state: 'finished' });
  });

  test('yields every result after a kill, and computes none twice', async ({ ws }) => {
    const specs = [0, 1, 2, 3].map((n) => sh(`${note(ws, n)}; ${n < 2 ? ':' : ws.atGate}; echo ${n * n}`));
    const program = `
      import fs from 'node:fs';
      import { Master } from 'dcapi';
      const master = await Master.open();
      let seen = 0;
      for await (const { index, result } of master.map(${JSON.stringify(specs)})) {
        fs.writeSync(1, index + ' ' + fs.readFileSync(result.stdout, 'utf8'));
        if (++seen === Number(process.env.DIE_AFTER)) process.kill(process.pid, 'SIGKILL');
      }
      await master.close();`;
    const killed = await ws.node(program, { env: { DIE_AFTER: '2' } });
    expect([killed.signal, lines(killed.stdout).sort()], killed.stderr).toEqual(['SIGKILL', ['0 0', '1 1']]);

    const again = ws.node(program);
    await poll(heard(again.stdout)).toContain('1 1\n');
    ws.openGate();
    const { exitCode, stdout, stderr } = await again;
    expect([exitCode, lines(stdout).sort()], stderr).toEqual([0, ['0 0', '1 1', '2 4', '3 9']]);
    expect(notes(ws)).toEqual(['0', '1', '2', '3']);
  });
});

describe.concurrent('logs --follow', () => {
  test("shows a running job's output, and each byte once", async ({ ws, master }) => {
    const seen = `${ws.outside}/seen`;
    const script = [
      'echo one; echo early >&2',
      `until [ -e ${seen} ] || [ ! -d ${ws.outside} ]; do sleep 0.1; done`,
      `printf 'one\\nhalf a'; ${ws.atGate}`,
      "echo ' line'; echo late >&2",
    ];
    const [unit] = await master.submit([sh(script.join('; '))]);
    const following = ws.dcapi(['logs', '--follow', unit.name]);
    const [stdout, stderr] = [heard(following.stdout), heard(following.stderr)];
    await poll(stdout).toBe('one\n');
    await poll(stderr).toContain('early\n');
    ws.write(seen, '');
    await poll(stdout).toBe('one\none\nhalf a');
    expect((await unit.status()).state).toBe('running');
    ws.openGate();
    expect(await following).toMatchObject({ exitCode: 0, stdout: 'one\none\nhalf a line\n' });
    expect(stderr().match(/^(early|late)$/gm)).toEqual(['early', 'late']);
    expect(stdoutOf(await unit.wait())).toBe('one\none\nhalf a line\n');
  });
});
