import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { runAll, stdoutOf } from '../support/jobs.ts';
import { read, sh, test, transfer } from '../support/workspace.ts';

const textsOf = ({ result }) =>
  Object.fromEntries(Object.entries(result.outputs).map(([name, file]) => [name, read(file)]));

/** Shell code that writes each file's name into it. */
const writing = (...names) =>
  names.map((name) => `mkdir -p "$(dirname '${name}')"; printf %s '${name}' >'${name}'`).join('; ');
const written = (...names) => Object.fromEntries(names.map((name) => [name, name]));

describe.concurrent('nested names', () => {
  test('inputs and outputs keep their paths, and the parents of outputs exist', async ({ ws, master }) => {
    const inputs = { 'a/in': ws.write('file', 'copied\n'), 'b/deep/in': { text: 'text\n' } };
    const script = 'cat a/in >x/out; cat b/deep/in >y/deep/out; echo drawn >figs/1.png';
    const [status] = await runAll(master, [sh(script, { inputs, outputs: ['x/out', 'y/deep/out', 'figs/*.png'] })]);
    expect(status).toMatchObject({ result: { ok: true } });
    expect(textsOf(status)).toEqual({ 'x/out': 'copied\n', 'y/deep/out': 'text\n', 'figs/1.png': 'drawn\n' });
  });

  test.for(['..', '../up', 'a/../../up', '/absolute'])('the name %s is refused', async (name, { master }) => {
    for (const more of [{ inputs: { [name]: { text: '' } } }, { outputs: [name] }])
      await expect(master.create(sh('true', more))).rejects.toMatchObject({ code: 'BAD_SPEC' });
    expect(await master.list()).toEqual([]);
  });

  test('an input with alsoAt arrives under both names', async ({ ws, master }) => {
    const inputs = { 'a.txt': { path: ws.write('data/a.txt', 'a\n'), alsoAt: 'data/a.txt' } };
    expect((await runAll(master, [sh('cat a.txt data/a.txt', { inputs })])).map(stdoutOf)).toEqual(['a\na\n']);
  });

  test('--in gives a nested file under its path and its base name', async ({ ws }) => {
    ws.write('data/a.txt', 'a\n');
    const ran = await ws.dcapi(['run', '--in', 'data/a.txt', '--', 'cat', 'a.txt', 'data/a.txt']);
    expect(ran).toMatchObject({ exitCode: 0, stdout: 'a\na\n' });
  });
});

describe.concurrent('an output that is a glob', () => {
  test('gives each match under its own path', async ({ master }) => {
    const wanted = ['figs/a.png', 'figs/b c.png', 'run1.log', 'a.dat', 'b.dat', 'tree/top.csv', 'tree/x/y/low.csv'];
    const others = ['figs/a.svg', 'figs/sub/c.png', 'run10.log', 'c.dat', 'tree/x/low.txt', 'top.csv'];
    const outputs = ['figs/*.png', 'run?.log', '[ab].dat', 'tree/**/*.csv'];
    const [status] = await runAll(master, [sh(writing(...wanted, ...others), { outputs })]);
    expect(status).toMatchObject({ result: { ok: true, missingOutputs: [] } });
    expect(textsOf(status)).toEqual(written(...wanted));
  });

  test("matches neither unchanged inputs and project files nor dcapi's own files", async ({ ws, master }) => {
    ws.write('project/source.txt', 'old');
    const inputs = { 'same.txt': { text: 'old' }, 'changed.txt': { text: 'old' } };
    const more = { project: `${ws.dir}/project`, inputs };
    const statuses = await runAll(
      master,
      ['*', '**/*.txt'].map((glob) => sh(writing('made.txt', 'changed.txt'), { ...more, outputs: [glob] })),
    );
    expect(statuses.map(textsOf)).toEqual([written('made.txt', 'changed.txt'), written('made.txt', 'changed.txt')]);
  });

  test('is missing if nothing matches', async ({ master }) => {
    const spec = sh(writing('out'), { inputs: { 'in.txt': { text: 'in' } }, outputs: ['out', 'figs/*.png', '*.txt'] });
    const [status] = await runAll(master, [spec]);
    expect(status.result).toMatchObject({ ok: false, exitCode: 0 });
    expect(status.result.missingOutputs.toSorted()).toEqual(['*.txt', 'figs/*.png']);
    expect(textsOf(status)).toEqual(written('out'));
  });
});

describe.concurrent('common mistakes', () => {
  async function expectRefusal(ws, args, ...texts) {
    const { exitCode, objects } = await ws.json(['submit', ...args]);
    expect({ exitCode, objects }).toMatchObject({ exitCode: 2, objects: [{ error: { code: 'BAD_SPEC' } }] });
    for (const text of texts) expect(objects[0].error.message).toMatch(text);
    expect((await ws.json(['ls'])).objects).toEqual([]);
  }

  test.for([
    ['by itself', []],
    ['in a project', ['--project', '.']],
  ])('a script with Windows line ends is refused %s, with the fix', async ([, options], { ws }) => {
    ws.write('go.sh', '#!/bin/sh\r\necho hello\r\n', 0o755);
    await expectRefusal(ws, [...options, '--', './go.sh'], 'go.sh', /Windows|CRLF/, /dos2unix|sed /);
  });

  test('a script that its interpreter would not find is refused, with the fix', async ({ ws }) => {
    ws.write('train.py', 'print("trained")\n');
    await expectRefusal(ws, ['--', 'python3', 'train.py'], 'train.py', /project|--in\b|inputs/);
    const ran = await ws.dcapi(['run', '--in', 'train.py', '--', 'python3', 'train.py']);
    expect(ran).toMatchObject({ exitCode: 0, stdout: 'trained\n' });
  });

  test.for([
    ['by itself', ['--in', 'train.py']],
    ['in a project', ['--project', '.']],
  ])('the relative Python of a virtual environment has its packages %s', async ([, options], { ws }) => {
    // It runs in place, so the execute host must see it.
    const cwd = transfer ? ws.outside : ws.dir;
    ws.configure(`WorkingDirectory = ${ws.dir}`);
    await execa('python3', ['-m', 'venv', '--without-pip', '.venv'], { cwd });
    const where = 'import sysconfig; print(sysconfig.get_path("purelib"))';
    const { stdout: packages } = await execa(`${cwd}/.venv/bin/python`, ['-c', where]);
    ws.write(`${packages}/installed.py`, 'answer = 42\n');
    ws.write(`${cwd}/.gitignore`, '.venv/\n');
    ws.write(`${cwd}/train.py`, 'import installed, sys\nprint(installed.answer, sys.prefix)\n');
    const args = ['run', '--config', ws.config, ...options, '--', '.venv/bin/python', 'train.py'];
    expect(await ws.dcapi(args, { cwd })).toMatchObject({ exitCode: 0, stdout: `42 ${cwd}/.venv\n` });
  });
});
