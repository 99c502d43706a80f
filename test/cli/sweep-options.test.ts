import fs from 'node:fs';
import { describe, expect } from 'vitest';
import type { SpecOptions } from '../../dist/cli/spec/options.js';
import { readSpecs } from '../../dist/cli/specs.js';
import type { Spec } from '../../dist/index.js';
import { lines, read, test, type Workspace } from '../support/workspace.ts';

/** Runs in the workspace, because patterns and inputs are relative to the current directory. */
async function specs(ws: Workspace, command: string, options: SpecOptions = {}): Promise<Spec[]> {
  const before = process.cwd();
  process.chdir(ws.dir);
  try {
    const words = command ? command.split(' ') : [];
    return (await readSpecs(await ws.open(), words, options, { warn: (text) => ws.warnings.push(text) })).list;
  } finally {
    process.chdir(before);
  }
}

async function args(ws: Workspace, command: string, options: SpecOptions = {}): Promise<string[]> {
  return (await specs(ws, command, options)).map((spec) => spec.args?.join('|') ?? '');
}

describe('grids', () => {
  test.for([
    ['0.50,1e-3,../x,a=b', '0.50 1e-3 ../x a=b'],
    ['-2..1', '-2 -1 0 1'],
    ['3..1', '3 2 1'],
    ['098..100', '098 099 100'],
    ['10..1..4', '10 6 2'],
    ['-0.1..0.3..0.1', '-0.1 0.0 0.1 0.2 0.3'],
    ['1..2, 10, max', '1 2 10 max'],
    ['9007199254740993..9007199254740994', '9007199254740993 9007199254740994'],
    ['64\\,64,32', '64,64 32'],
  ])('%s gives %s', async ([values, expected], { ws }) => {
    expect((await args(ws, 'x {a}', { grid: [`a=${values}`] })).join(' ')).toBe(expected);
  });

  test.for([
    ['a', /expected NAME=VALUES/],
    ['a=1,', /a value is empty/],
    ['a=1...5', /is not a range/],
    ['a=0.1..0.5', /needs a step/],
    ['a=1..5..0', /is zero/],
    ['a=1..3,2', /the value 2 twice/],
    ['a=1 a=2', /given twice/],
    ['a=1..1001 b=1..1000', /1001000 rows \(1001 × 1000\)/],
    ['a=1..99999999999999999999', /the limit is 1000000/],
    ['b=1', /no column "a"/],
  ] as const)('%s is refused', async ([grid, message], { ws }) => {
    await expect(specs(ws, 'x {a}', { grid: grid.split(' ') })).rejects.toThrow(message);
  });

  test('a table, files and a grid give their product, labelled by every grid value', async ({ ws }) => {
    for (const name of ['d/b.txt', 'd/a.txt']) ws.write(name, '');
    const options = { each: ws.write('t.csv', 'n,unused\n1,x\n2,y\n'), eachFile: 'd/*', grid: ['a=5,6', 'b=0'] };
    expect((await args(ws, 'x {N} {stem} {A}', options)).join(' ')).toBe(
      '1|a|5 1|a|6 1|b|5 1|b|6 2|a|5 2|a|6 2|b|5 2|b|6',
    );
    expect((await specs(ws, 'x {N} {A}', options))[0].meta).toEqual({
      sweepRow: { N: '1', file: 'd/a.txt', a: '5', b: '0' },
    });
    await expect(specs(ws, 'x {n}', { ...options, grid: ['n=1'] })).rejects.toThrow(/Both .*t.csv and --grid n/);
  });
});

describe('files', () => {
  test("a pattern matches neither dcapi's directories nor, by a wildcard, collected results", async ({ ws }) => {
    for (const name of ['d/a.b.txt', '.dcapi-test/u.txt', 'r/.dcapi-collected/x.txt', 'r/n=1/o.txt'])
      ws.write(name, '');
    expect(await args(ws, 'x {file} {dir} {name} {stem}', { eachFile: '**/*.txt' })).toEqual([
      'd/a.b.txt|d|a.b.txt|a.b',
    ]);
    expect(ws.warnings.join()).toMatch(/left out 1 file/);
    expect(await args(ws, 'x {file}', { eachFile: 'r/*/*.txt' })).toEqual(['r/n=1/o.txt']);
    expect(await args(ws, 'x {file}', { eachFile: `${ws.dir}/d/*` })).toEqual([`${ws.dir}/d/a.b.txt`]);
    await expect(specs(ws, 'x {file}', { eachFile: '.dcapi-test/*' })).rejects.toThrow(/no file matches/);
  });

  test('a pattern that the shell has expanded is explained', async ({ ws }) => {
    for (const name of ['d/a.txt', 'd/b.txt']) ws.write(name, '');
    await expect(specs(ws, 'd/b.txt -- cat {file}', { eachFile: 'd/a.txt' })).rejects.toThrow("--each-file 'd/*.txt'");
  });

  test('the matched file is sent, unless an input brings it', async ({ ws }) => {
    ws.write('d/a.txt', '');
    const inputs = async (more: SpecOptions) => (await specs(ws, 'x {file}', { eachFile: 'd/*', ...more }))[0].inputs;
    expect(await inputs({})).toEqual({ 'a.txt': { path: 'd/a.txt', mode: 'copy', alsoAt: 'd/a.txt' } });
    expect(await inputs({ link: ['in={file}'] })).toEqual({ in: { path: 'd/a.txt', mode: 'link' } });
    expect(await inputs({ project: '.' })).toEqual({ 'd/a.txt': 'd/a.txt' });
    expect(await inputs({ project: '.', link: ['d'] })).toEqual({ d: { path: 'd', mode: 'link' } });
    ws.write('d/pyvenv.cfg', '');
    expect(await inputs({ project: '.' })).toEqual({});
  });

  test('a plain command runs on each file at each point of a grid', async ({ ws }) => {
    ws.write('a.txt', '1\n2\n3\n');
    const options = '--each-file *.txt --grid n=1..2 --collect c'.split(' ');
    expect((await ws.dcapi(['run', ...options, '--', 'head', '-n{n}', '{file}'])).exitCode).toBe(0);
    expect([1, 2].map((n) => read(`${ws.dir}/c/file=a.txt,n=${n}/stdout.txt`))).toEqual(['1\n', '1\n2\n']);
  });
});

describe('lists', () => {
  test.for([
    ['commas', '007,a b\n2,c\n'],
    ['semicolons from a spreadsheet', '\ufeffsep=;\r\n007;a b\r\n\r\n2;c\r\n'],
    ['blanks', '007   "a b"\n  2 c\n'],
    ['blanks at the ends of lines', '007, a b  \n2, c \n'],
    ['a Markdown fence', '```tsv\n007\ta b\n2\tc\n```\n'],
  ])('a list with %s keeps its first row', async ([, text], { ws }) => {
    expect(await args(ws, 'x {a} {b}', { each: ws.write('l', text), columns: 'a,b' })).toEqual(['007|a b', '2|c']);
  });

  test('with one column, the whole line is the value', async ({ ws }) => {
    expect(await args(ws, 'x {a}', { each: ws.write('l', 'a, b \nc;d'), columns: 'a' })).toEqual(['a, b', 'c;d']);
  });

  test.for([
    ['a,b\n1,2', /l:1: this row seems to be a header/],
    ['# made today\n1,2', /l:1: this row seems to be a comment/],
    ['1,2\n3', /l:2: this row has 1 value/],
    ['1,2 x,3\n4,5 y,6', /l:1: this row has 3 values/],
    ['x;1,5\ny;2,5', /whether "," or ";"/],
  ] as const)('the list %j is refused', async ([text, message], { ws }) => {
    await expect(specs(ws, 'x {a}', { each: ws.write('l', text), columns: 'a,b' })).rejects.toThrow(message);
  });

  test.for(['x {}', 'x {file}', 'x {g}'])('without --columns, %s on a list is refused', async (command, { ws }) => {
    await expect(specs(ws, command, { each: ws.write('l', 'a.dat\nb.dat'), grid: ['g=1'] })).rejects.toThrow(
      /--columns/,
    );
  });

  test('a row of numbers is no header', async ({ ws }) => {
    await expect(specs(ws, 'x {1}', { each: ws.write('l', '1\n2\n') })).rejects.toThrow(/only numbers/);
  });

  test('a spec file may be a JSON array, or one spec on several lines', async ({ ws }) => {
    const spec = { executable: 'x', args: ['1'] };
    expect(await specs(ws, '', { spec: ws.write('s', JSON.stringify([spec, spec], null, 2)) })).toEqual([spec, spec]);
    expect(await specs(ws, '', { spec: ws.write('s', JSON.stringify(spec, null, 2)) })).toEqual([spec]);
  });
});

describe('options', () => {
  test('a sweep that uses no column is refused', async ({ ws }) => {
    await expect(specs(ws, 'x {}', { grid: ['a=1,2'] })).rejects.toThrow(/uses no column.*Write \{a\}/);
  });

  test('a placeholder with no sweep is refused, and other braces are text', async ({ ws }) => {
    await expect(specs(ws, 'x --seed={seed}')).rejects.toThrow(/Nothing gives \{seed\} a value/);
    await expect(specs(ws, 'x', { out: ['{n}.txt'] })).rejects.toThrow(/Nothing gives \{n\}/);
    expect(await args(ws, 'awk {print}')).toEqual(['{print}']);
    expect(await args(ws, 'x {} HEAD@{u} {a,b} {{seed}}')).toEqual(['{}|HEAD@{u}|{a,b}|{seed}']);
  });

  test('inputs may have nested names, and a path or URL may hold =', async ({ ws }) => {
    ws.write('r/n=1/o', '');
    const [{ inputs }] = await specs(ws, 'x', {
      in: ['sub/name=p', 'r/n=1/o', 'a/x', './b//x', '../up/y', 'https://host/f?v=1', 'd', 'd/z'],
      link: ['./big/data/'],
    });
    expect(inputs).toEqual({
      'sub/name': 'p',
      o: { path: 'r/n=1/o', mode: 'copy', alsoAt: 'r/n=1/o' },
      'a/x': 'a/x',
      'b/x': './b//x',
      y: '../up/y',
      'f?v=1': 'https://host/f?v=1',
      d: 'd',
      z: 'd/z',
      data: { path: './big/data/', mode: 'link', alsoAt: 'big/data' },
    });
  });

  test('a project leaves out the table, and a collect folder that does not exist yet', async ({ ws }) => {
    const options = { each: ws.write('t.csv', 'p\none\n'), project: '{p}', collect: 'c' };
    expect(await specs(ws, 'x', options)).toMatchObject([
      { project: { path: 'one', exclude: [options.each, `${ws.dir}/c`] } },
    ]);
    fs.mkdirSync(`${ws.dir}/c`);
    expect(await specs(ws, 'x', options)).toMatchObject([{ project: { exclude: [options.each] } }]);
  });

  test('checkpoint options are split at commas and filled', async ({ ws }) => {
    const options = { grid: ['n=85'], checkpoint: ['a,{n}.pt', 'b'], checkpointExit: '{n}', checkpointSignal: 'usr1' };
    expect(await specs(ws, 'x', options)).toMatchObject([
      { checkpoint: { files: ['a', '85.pt', 'b'], exitCode: 85, signal: 'usr1' } },
    ]);
  });

  test('the help of run fits in 80 columns', async ({ ws }) => {
    expect(lines((await ws.dcapi(['run', '--help'])).stdout).filter((line) => line.length > 80)).toEqual([]);
  });
});
