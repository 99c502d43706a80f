import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { expect } from 'vitest';
import { blocksOf } from '../support/docs.ts';
import { lines, read, root, test } from '../support/workspace.ts';

test("the library page's program prints what it says", async ({ ws }) => {
  expect(await ws.node(blocksOf('docs/library.md', 'js')[0])).toMatchObject({ exitCode: 0, stdout: "true [ 'out' ]" });
});

test("the command line page's sweep runs, and leaves no unit", async ({ ws, master }) => {
  await execa('sh', ['-ec', blocksOf('docs/cli.md', 'sh')[0]], { cwd: ws.dir, env: ws.linkPackage() });
  expect([read(`${ws.dir}/results/ab.txt`), await master.list()]).toEqual(['ab\nab\n', []]);
});

/** Copies the example project into the workspace, and returns the copy's path. */
function copyFit(ws) {
  fs.cpSync(`${root}/examples/fit`, `${ws.dir}/examples/fit`, { recursive: true });
  return `${ws.dir}/examples/fit`;
}

test("the README's example runs a project, and prints the table that it shows", async ({ ws }) => {
  copyFit(ws);
  const env = { ...ws.linkPackage(), DCAPI_CONFIG: ws.config };
  const { stdout } = await execa('sh', ['-ec', blocksOf('README.md', 'sh')[1]], { cwd: ws.dir, env });
  const shown = lines(blocksOf('README.md', 'text')[0]).map((line) => line.trim().split(/ +/).slice(0, 5));
  const printed = lines(stdout).map((line) => line.split(',').slice(0, 5));
  expect(printed.slice(-7)).toEqual(shown);
});

test("the projects page's command collects a nested output and a glob's matches", async ({ ws }) => {
  const cwd = copyFit(ws);
  const env = { ...ws.linkPackage(), DCAPI_CONFIG: ws.config };
  await execa('sh', ['-ec', blocksOf('docs/projects.md', 'sh')[0]], { cwd, env });
  expect(JSON.parse(read(`${cwd}/results/out/r.json`))).toHaveProperty('slope');
  expect(fs.readdirSync(`${cwd}/results/figs`)).toEqual(['points.png', 'residuals.png']);
});

test("the library page's map prints every row, and does so again from the same units", async ({ ws }) => {
  ws.script('simulate', 'echo $1 >out.txt');
  const loop = blocksOf('docs/library.md', 'js').find((block) => block.includes('master.map'));
  const program = `import { Master } from 'dcapi';
    const master = await Master.open({ backend: 'local' });
    ${loop}
    await master.close();`;
  const printed = async () => lines((await ws.node(program)).stdout).sort();
  const first = await printed();
  expect(first.map((line) => [line[0], read(line.slice(2))])).toEqual([
    ['1', '1\n'],
    ['2', '2\n'],
  ]);
  expect(await printed()).toEqual(first);
});

test("the README's shell commands run", async ({ ws }) => {
  ws.script('simulate', 'echo $1 >out.txt');
  ws.write('rows.csv', 'seed\n1\n2\n');
  await execa('sh', ['-ec', blocksOf('README.md', 'sh').slice(2).join('')], { cwd: ws.dir, env: ws.linkPackage() });
  expect(read(`${ws.dir}/results/seed=2/out.txt`)).toBe('2\n');
});

test('every link in the docs leads to a file', () => {
  const pages = [
    'README.md',
    'CHANGELOG.md',
    ...fs
      .readdirSync(`${root}/docs`)
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  const targets = pages.flatMap((page) =>
    [...read(`${root}/${page}`).matchAll(/\]\(([^)#]+)/g)].map(([, link]) => path.join(root, page, '..', link)),
  );
  expect(targets.filter((file) => !fs.existsSync(file))).toEqual([]);
});
