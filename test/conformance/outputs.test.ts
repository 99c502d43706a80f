import { describe, expect } from 'vitest';
import { contentsOf, runAll, stdoutOf } from '../support/jobs.ts';
import { read, sh, test } from '../support/workspace.ts';

describe.concurrent('outputs', () => {
  test.for(['rm -rf *', 'find . -mindepth 1 -delete'])(
    'a job that runs `%s` keeps its stdout, and its unit is whole',
    async (tidy, { ws, master }) => {
      const script = `echo before; echo warning >&2; ${tidy}; echo after; echo made >out`;
      const [status] = await runAll(master, [sh(script, { key: 'k', inputs: { in: { text: '' } }, outputs: ['out'] })]);
      expect(status).toMatchObject({ result: { ok: true } });
      const { stdout, stderr, outputs } = status.result;
      expect([stdout, stderr, outputs.out].map(read)).toEqual(['before\nafter\n', 'warning\n', 'made\n']);
      expect((await ws.json(['ls'])).objects).toMatchObject([{ key: 'k', state: 'finished', result: { ok: true } }]);
    },
  );

  test('links are replaced by their content', async ({ ws, master }) => {
    const far = ws.write(`${ws.outside}/far`, 'far\n');
    const script = [
      'mkdir tree scratch; echo own >tree/own; echo scratch >scratch/file',
      'ln -s own tree/relative; ln -s "$PWD/tree/own" tree/absolute; ln -s ../in tree/input',
      `ln -s ../scratch tree/folder; ln -s ${far} tree/far; ln -s scratch/file file; ln -s scratch folder`,
    ];
    const spec = sh(script.join('; '), { inputs: { in: { text: 'input\n' } }, outputs: ['tree', 'file', 'folder'] });
    const [status] = await runAll(master, [spec]);
    expect(status).toMatchObject({ result: { ok: true } });
    ws.write(far, 'changed afterwards');
    const { tree, file, folder } = status.result.outputs;
    expect(contentsOf(tree)).toEqual({
      own: 'own\n',
      relative: 'own\n',
      absolute: 'own\n',
      input: 'input\n',
      'folder/file': 'scratch\n',
      far: 'far\n',
    });
    expect([read(file), contentsOf(folder)]).toEqual(['scratch\n', { file: 'scratch\n' }]);
  });

  test.for([
    ['a dangling link', 'ln -s nowhere'],
    ['a link to itself', 'ln -s culprit'],
    ['a link to its own folder', 'ln -s .'],
    ['a FIFO', 'mkfifo'],
  ])('%s makes the result not ok, and the reason names it', async ([, make], { master }) => {
    const units = await master.submit([
      sh(`echo said; ${make} culprit`, { outputs: ['culprit'] }),
      sh(`echo said; mkdir tree; echo x >tree/fine; ${make} tree/culprit`, { outputs: ['tree'] }),
    ]);
    for (const unit of units) {
      const status = await unit.wait({ signal: AbortSignal.timeout(120_000) });
      expect(status).toMatchObject({ result: { ok: false, exitCode: 0 }, reason: expect.stringContaining('culprit') });
      expect(stdoutOf(status)).toBe('said\n');
    }
  });

  test('a write-protected directory comes back whole', async ({ master }) => {
    const script = 'mkdir -p tree/sub; echo x >tree/sub/file; chmod 555 tree/sub tree';
    const [status] = await runAll(master, [sh(script, { outputs: ['tree'] })]);
    expect(contentsOf(status.result.outputs.tree)).toEqual({ 'sub/file': 'x\n' });
  });

  test('oddly named files in a directory all come back', async ({ master }) => {
    const names = ['two\nlines', 'ends\n', 'back\\slash', 'a,b', 'caf\xe9', ' blank ', '-rf', '*', '$$(x)', '.hidden'];
    const octal = (name) => [...name].map((letter) => `\\${letter.charCodeAt(0).toString(8).padStart(3, '0')}`);
    const make = names.map((name, index) => `n=$(printf '${octal(name).join('')}/'); echo ${index} >"tree/\${n%/}"`);
    const [status] = await runAll(master, [sh(`mkdir tree; ${make.join('; ')}`, { outputs: ['tree'] })]);
    expect(status).toMatchObject({ result: { ok: true } });
    expect(contentsOf(status.result.outputs.tree)).toEqual(
      Object.fromEntries(names.map((name, index) => [name, `${index}\n`])),
    );
  });
});

test('with outsideLinks false, only links within the job give their content', async ({ master }) => {
  const scripts = {
    'echo own >own; mkdir -p d; ln -s ../own d/out': 'own\n',
    'mkdir -p d; ln -s /etc/passwd d/out': undefined,
    'mkdir -p d/out e; ln -s /etc/passwd e/far; ln -s ../../e d/out/near': undefined,
  };
  const specs = Object.keys(scripts).map((script) => sh(script, { outputs: ['d/out'], outsideLinks: false }));
  const statuses = await Promise.all((await master.submit(specs)).map((unit) => unit.wait()));
  expect(statuses.map(({ result }) => (result.ok ? read(result.outputs['d/out']) : undefined))).toEqual(
    Object.values(scripts),
  );
  expect(statuses[1].reason).toContain("leads out of the job's directory");
});
