import { describe, expect } from 'vitest';
import { test } from '../support/workspace.ts';

/** Runs the first of the files, sending no other, and returns what `run` and `why` said. */
async function runFirst(ws, files, ...options) {
  for (const [name, text] of Object.entries(files)) ws.write(name, text, 0o755);
  const { stderr } = await ws.dcapi(['run', ...options, '--', `./${Object.keys(files)[0]}`]);
  return { closing: stderr, why: (await ws.json(['why'])).objects[0].why };
}

const python = (code) => `#!/usr/bin/env python3\n${code}\n`;
const node = (code) => `#!/usr/bin/env node\n${code}\n`;
const sh = (code) => `#!/bin/sh\n${code}\n`;
const bash = (code) => `#!/bin/bash\nset -e\n${code}\n`;
/** Prints the message of an interpreter that the tests cannot count on. */
const saying = (message) => sh(`cat >&2 <<'END'\n${message}\nEND\nexit 1`);

describe.concurrent('common mistakes', () => {
  test.for([
    ['a Python module', 'helper.py', { 'main.py': python('import helper'), 'helper.py': '' }],
    ['a Python package', 'pkg', { 'main.py': python('import pkg.model'), 'pkg/model.py': '' }],
    ['a module beside the script', 'bin/helper.py', { 'bin/main.py': python('import helper'), 'bin/helper.py': '' }],
    ['a CommonJS module', 'helper.js', { 'main.cjs': node("require('./helper')"), 'helper.js': '' }],
    ['an ES module', 'lib/a.mjs', { 'main.mjs': node("import './lib/a.mjs'"), 'lib/a.mjs': '' }],
    ['a file that sh sources', 'lib.sh', { 'main.sh': sh('. ./lib.sh'), 'lib.sh': '' }],
    ['a file that bash sources', 'lib.sh', { 'main.sh': bash('source "$PWD/lib.sh"'), 'lib.sh': '' }],
    ['a data file', 'data/a.txt', { 'main.py': python("open('data/a.txt')"), 'data/a.txt': '' }],
    ['a second script', 'step.sh', { 'main.sh': sh('./step.sh'), 'step.sh': '' }],
    [
      'a file that R sources',
      'helper.R',
      { main: saying("  cannot open file 'helper.R': No such file or directory\nExecution halted"), 'helper.R': '' },
    ],
  ])('%s that was not sent is named, with the option that sends it', async ([, file, files], { ws }) => {
    const { closing, why } = await runFirst(ws, files);
    expect(why.text).toContain(`${file}, which exists here but was not sent.`);
    expect(why.advice).toContain(`\`--in ${file}\`, or with \`--project .\``);
    expect(closing).toContain(why.advice);
  });

  test.for([
    ['r.json', 'out/m/r.json'],
    ['*.json', "'out/m/*.json'"],
  ])('an output %s that was written to another folder is named', async ([out, right], { ws }) => {
    const files = { main: sh('mkdir -p out/m; echo 1 >out/m/r.json'), 'old/r.json': '' };
    const { closing, why } = await runFirst(ws, files, '--project', '.', '--out', out);
    expect(why.text).toContain('The job wrote out/m/r.json');
    expect(closing).toContain(`\`--out ${right}\``);
  });

  test("a mkdir of an output's folder is explained", async ({ ws }) => {
    const { closing, why } = await runFirst(ws, { main: sh('mkdir res && echo 1 >res/r.txt') }, '--out', 'res/r.txt');
    expect(why.text).toContain('dcapi makes it for res/r.txt');
    expect(closing).toContain('`mkdir -p`');
  });

  test('a file that .gitignore lists needs --in, since a project would leave it out', async ({ ws }) => {
    const { why } = await runFirst(ws, { main: sh('cat data/a.txt'), 'data/a.txt': '', '.gitignore': 'data/\n' });
    expect(why.text).toContain('.gitignore lists it');
    expect(why.advice).toBe('Run the command again with `--in data/a.txt`.');
  });

  test.for([
    ['a package', 'The Python package absent is not installed', { main: python('import absent'), 'absent/a.txt': '' }],
    ['a Node package', 'The Node package absent is not installed', { 'main.cjs': node("require('absent')") }],
    ['a program', 'The program absent-tool does not exist on the execute host', { main: sh('absent-tool') }],
    [
      'a virtual environment',
      'The virtual environment .venv does not exist on the execute host',
      { main: bash('source .venv/bin/activate'), '.venv/bin/activate': '' },
    ],
  ])('%s that the execute host lacks is told from a file that was not sent', async ([, text, files], { ws }) => {
    expect((await runFirst(ws, files)).why.text).toContain(text);
  });

  test.for([
    ['sh', sh('. ./lib.sh'), 'true\r\n'],
    ['bash', bash('. ./lib.sh'), '\r\n'],
    ['a loop', sh('sh lib.sh'), 'for a in b; do\r\n:\r\ndone\r\n'],
  ])('Windows line ends are recognised in %s', async ([, main, lib], { ws }) => {
    const { why } = await runFirst(ws, { main, 'lib.sh': lib }, '--in', 'lib.sh');
    expect(why).toMatchObject({
      text: expect.stringContaining('lib.sh has Windows line ends'),
      advice: expect.stringContaining('dos2unix lib.sh'),
    });
  });

  test.for([
    ['a progress bar', "printf '1%%\\r2%%\\r' >&2; exit 1"],
    ['a file that is not here either', 'cat absent.txt'],
    ['a file that was sent', 'cd /; cat sent.txt'],
  ])('%s is not taken for one of them', async ([, code], { ws }) => {
    const { why } = await runFirst(ws, { main: sh(code), 'sent.txt': '' }, '--in', 'sent.txt');
    expect(why.text).toBe('Failed. Exited with code 1.');
  });
});
