import { parse } from 'csv-parse/sync';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { blocksOf } from '../support/docs.ts';
import { runAll } from '../support/jobs.ts';
import { bin, lines, read, sh, test } from '../support/workspace.ts';

/** A unit that writes these files and then runs `after`. */
function writing(files, more = {}, after = 'true') {
  const names = Object.keys(files);
  const inputs = Object.fromEntries(names.map((name) => [`${name}.in`, { text: files[name] }]));
  return sh([...names.map((name) => `cp ${name}.in ${name}`), after].join('; '), { inputs, outputs: names, ...more });
}

const row = (sweepRow) => ({ meta: { sweepRow } });
const reads = (files) => files.flatMap((file) => ['--read', file]);
const objects = async (ws, ...files) => (await ws.json(['table', ...reads(files)])).objects;

/** The CSV's cells, without the last five columns, which are dcapi's. */
async function cells(ws, ...files) {
  return parse((await ws.dcapi(['table', ...reads(files)])).stdout).map((line) => line.slice(0, -5));
}

describe.concurrent('dcapi table', () => {
  test('the example in the docs gives its table', async ({ ws }) => {
    await execa('sh', ['-ec', blocksOf('docs/results.md', 'sh')[0]], { cwd: ws.dir, env: ws.linkPackage() });
    expect(read(`${ws.dir}/fit.csv`)).toMatch(
      /^seed,loss,state,wallSeconds,peakMemoryMb,id,note\n1,-0\.10,ok,[\d.]+,\d*,\w{8},\n2,-0\.20,ok,.*\n$/,
    );
  });

  test('a field that is the same number as a parameter gets no column', async ({ ws, master }) => {
    const json = '{"a":0.5,"b":0.001,"c":12345678901234567891}';
    await runAll(master, [writing({ 'r.json': json }, row({ a: '0.50', b: '1e-3', c: '12345678901234567890' }))]);
    expect((await cells(ws, 'r.json'))[0]).toEqual(['a', 'b', 'c', 'r.json:c']);
  });

  test.for(['o/{stem}.csv', 'o'])(
    'with the output %s, a name may hold parts of a file or a glob',
    async (out, { ws }) => {
      for (const name of ['a', 'b']) ws.write(`d/${name}.txt`, `v\n${name}\n`);
      const script = 'mkdir -p o; cp {file} o/{stem}.csv; cp {file} {file}.1; cp {file} {file}.2';
      const options = ['--each-file', 'd/*', '--out', out, '--out', '{file}.?', '--collect', '.'];
      expect((await ws.dcapi(['run', ...options, '--', 'sh', '-c', script])).stderr).toContain(
        'outputs in the current directory',
      );
      for (const name of ['o/{stem}.csv', 'o/*.csv', '**/[ab].c?v'])
        expect((await cells(ws, name)).join(' ')).toBe('file,v d/a.txt,a d/b.txt,b');
      expect((await objects(ws, '{dir}/{name}.*'))[0].note).toContain(
        'matches 2 files, such as d/a.txt.1 and d/a.txt.2',
      );
      expect((await ws.dcapi(['table', '--read', 'o/{nope}.csv'])).stderr).toContain('no column "nope"');
    },
  );

  test('numbers keep their digits, and nested fields get dots', async ({ ws, master }) => {
    const json = '\ufeff{"z":1.10,"10":12345678901234567890,"m":{"a":NaN,"b":-Infinity},"l":[1.0,"x 2"],"t":"NaN 1"}';
    await runAll(master, [writing({ 'r.json': json }, row({ n: '007', x: '.5' }))]);
    expect(await cells(ws, 'r.json')).toEqual([
      ['n', 'x', 'z', '10', 'm.a', 'm.b', 'l', 't'],
      ['007', '.5', '1.10', '12345678901234567890', 'NaN', '-Infinity', '[1.0,"x 2"]', 'NaN 1'],
    ]);
    expect((await ws.dcapi(['table', '--json', '--read', './r.json'])).stdout).toContain(
      '{"n":"007","x":0.5,"z":1.10,"10":12345678901234567890,"m.a":"NaN","m.b":"-Infinity",',
    );
  });

  test.for([
    ['semicolons, a BOM and CRLF', 'r.csv', '\ufeffa;b\r\n1,5;x\r\n2;"y;z"\r\n', ['a|b', '1,5|x', '2|y;z']],
    ['tabs', 'r.tsv', 'a, first\tb\n1\t2\n', ['a, first|b', '1|2']],
    ['comments', 'r.csv', '# Made on Monday\n# by a, b\na,b\n1,2\n', ['a|b', '1|2']],
    ["numpy's header", 'r.csv', '# run 7\n# a,b\n1,2\n', ['a|b', '1|2']],
    ['a commented header over text', 'r.csv', '# a,b\nx,y\nz,w\n', ['a|b', 'x|y', 'z|w']],
    ['a column named #', 'r.csv', '#,b\nx,y\n', ['#|b', 'x|y']],
    ["a spreadsheet's title", 'r.csv', 'sep=;\nReport;\n;\na;b\n1;2\n', ['a|b', '1|2']],
    ['a plain title', 'r.csv', 'Report\n\na,b\n1,2\n', ['a|b', '1|2']],
    ['one column with commas', 'r.csv', 'note\nx, y\nz\n', ['note', 'x, y', 'z']],
    ['a fence', 'r.csv', '```csv\na,b\n1,2\n```\n', ['a|b', '1|2']],
    ['no header', 'r.csv', '1,2\n3,4\n', ['column1|column2', '1|2', '3|4']],
    ['blank and repeated names', 'r.csv', ',a,a\n0,1,2\n', ['column1|a|a_2', '0|1|2']],
    ['a JSON array', 'r.json', '[{"a":1},{"b":true}]', ['a|b', '1|', '|true']],
    ['JSON Lines', 'r.jsonl', '{"a":1}\n{"a":2}\n', ['a', '1', '2']],
    ['JSON after log lines', 'log', '[INFO] start\n{"a":1}\n', ['a', '1']],
    ['one value', 'count', '42\n', ['count', '42']],
    ['a field named __proto__', 'r.json', '{"__proto__":{"a":1}}', ['__proto__.a', '1']],
  ])('a file with %s is read', async ([, name, text, expected], { ws, master }) => {
    await runAll(master, [writing({ [name]: text })]);
    expect((await cells(ws, name)).map((line) => line.slice(1).join('|'))).toEqual(expected);
  });

  test('it reads stdout, names with placeholders, and files in an output directory', async ({ ws, master }) => {
    const script = `mkdir out; printf 'e\\n1\\n2\\n' >out/7.csv; echo '{"total":3}'`;
    await runAll(master, [sh(script, { outputs: ['out'], ...row({ seed: '7' }) })]);
    expect((await cells(ws, 'stdout', 'out/{seed}.csv')).join(' ')).toBe('seed,total,e 7,3,1 7,3,2');
  });

  test('colliding names lose no value', async ({ ws, master }) => {
    const files = { 'a.json': '{"seed":1.0,"rate":0.9,"state":"Ohio","x":1}', 'b.json': '{"x":2}' };
    const [{ id }] = await runAll(master, [writing(files, row({ seed: '1', rate: '0.5', id: 'mine' }))]);
    const [object] = await objects(ws, 'a.json', 'b.json');
    expect(object).toMatchObject({ seed: 1, rate: 0.5, 'a.json:rate': 0.9, x: 1, 'b.json:x': 2 });
    expect(object).toMatchObject({ state: 'Ohio', 'dcapi.state': 'ok', id: 'mine', 'dcapi.id': id.slice(0, 8) });
    expect(object).not.toHaveProperty(['a.json:seed']);
  });

  test('rows without a result stay, with the cause and without partial output', async ({ ws, master }) => {
    await runAll(master, [
      writing({ 'r.json': '{"a":1}' }),
      writing({ 'r.json': '{"a":2}' }, {}, 'echo diverged >&2; exit 3'),
      writing({ 'r.json': '{"a":' }),
      sh('true'),
    ]);
    await master.create(sh('true'));
    expect((await objects(ws, 'r.json')).map(({ a, state, note }) => [a, state, note])).toEqual([
      [1, 'ok', null],
      [null, 'failed', 'Exited with code 3: diverged'],
      [null, 'ok', 'Cannot read r.json: it is not valid JSON'],
      [null, 'ok', 'r.json is missing'],
      [null, 'ready', null],
    ]);
  });

  test('a record that does not fit its header makes the file unreadable', async ({ ws, master }) => {
    await runAll(master, [writing({ 'r.csv': 'a,b\n1,2,3\n' })]);
    expect(await objects(ws, 'r.csv')).toMatchObject([
      { note: 'Cannot read r.csv: expected 2 values in record 1, but it has 3' },
    ]);
  });

  test('formulas stay text in CSV, and negative numbers stay numbers', async ({ ws, master }) => {
    await runAll(master, [writing({ 'r.json': '{"=h":"=1+1","b":"-2+3","c":-2e-3,"d":" @x"}' }, row({ p: '-1' }))]);
    expect(await cells(ws, 'r.json')).toEqual([
      ['p', "'=h", 'b', 'c', 'd'],
      ['-1', "'=1+1", "'-2+3", '-2e-3', "' @x"],
    ]);
    expect(await objects(ws, 'r.json')).toMatchObject([{ '=h': '=1+1', c: -0.002 }]);
  });

  test('a library unit shows its meta, or else its key or command', async ({ ws, master }) => {
    for (const more of [{ meta: { lr: 0.1, net: { depth: 3 } } }, { key: 'k', tag: 't' }, {}])
      await master.create(sh('true', more));
    expect((await cells(ws)).map(String)).toEqual([
      'tag,key,command,lr,net.depth',
      ',,,0.1,3',
      't,k,,,',
      ',,sh -c true,,',
    ]);
  });

  test('after an edit the row has its new result, in its old place', async ({ ws }) => {
    ws.write('rows.csv', 'f\na\nb\n');
    ws.write('b', '2');
    for (const text of ['1', '10']) {
      ws.write('a', text);
      await ws.dcapi(['run', '--each', 'rows.csv', '--in', '{f}', '--', 'cat', '{f}']);
    }
    expect((await cells(ws, 'stdout')).join(' ')).toBe('f,stdout a,10 b,2');
  });

  test('a name that no unit has is an error, unless a unit may yet write it', async ({ ws, master }) => {
    await runAll(master, [writing({ 'r.json': '{}' })]);
    await master.create(sh('true', { outputs: ['later.csv'] }));
    expect(await ws.dcapi(['table', '--read', 'r.jsn'])).toMatchObject({
      exitCode: 2,
      stdout: '',
      stderr: expect.stringContaining('these outputs: r.json, later.csv. Did you mean r.json?'),
    });
    expect((await objects(ws, 'later.csv')).map(({ note }) => note)).toEqual(['later.csv is missing', null]);
  });

  test('a terminal gets aligned columns and no control characters', async ({ ws, master }) => {
    await runAll(master, [writing({ 'r.json': '[{"t":"\\u001b[2J","v":1},{"t":"日本","v":-10.5}]' }, row({ n: '1' }))]);
    const { stdout } = await execa('script', ['-qec', `node ${bin} table --read r.json`, '/dev/null'], {
      cwd: ws.dir,
      env: { NO_COLOR: '1' },
      stdin: 'ignore',
    });
    expect(lines(stdout).map((line) => line.replace(/ {2}(state|ok).*/s, ''))).toEqual([
      'n  t            v',
      '1  \\x1b[2J      1',
      '1  日本     -10.5',
    ]);
  });
});
