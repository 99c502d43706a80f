import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { expect } from 'vitest';
import { blocksOf } from '../support/docs.ts';
import { read, root, test } from '../support/workspace.ts';

test("the library page's program prints what it says", async ({ ws }) => {
  expect(await ws.node(blocksOf('docs/library.md', 'js')[0])).toMatchObject({ exitCode: 0, stdout: "true [ 'out' ]" });
});

test("the command line page's sweep runs, and leaves no unit", async ({ ws, master }) => {
  await execa('sh', ['-ec', blocksOf('docs/cli.md', 'sh')[0]], { cwd: ws.dir, env: ws.linkPackage() });
  expect([read(`${ws.dir}/results/ab.txt`), await master.list()]).toEqual(['ab\nab\n', []]);
});

test("the README's shell commands run", async ({ ws }) => {
  ws.script('simulate', 'echo $1 >out.txt');
  ws.write('rows.csv', 'seed\n1\n2\n');
  await execa('sh', ['-ec', blocksOf('README.md', 'sh').slice(1).join('')], { cwd: ws.dir, env: ws.linkPackage() });
  expect(read(`${ws.dir}/results/seed=2/out.txt`)).toBe('2\n');
});

test('every link in the docs leads to a file', () => {
  const pages = ['README.md', ...fs.readdirSync(`${root}/docs`).map((name) => `docs/${name}`)];
  const targets = pages.flatMap((page) =>
    [...read(`${root}/${page}`).matchAll(/\]\(([^)#]+)/g)].map(([, link]) => path.join(root, page, '..', link)),
  );
  expect(targets.filter((file) => !fs.existsSync(file))).toEqual([]);
});
