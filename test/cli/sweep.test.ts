import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { lines, read, test } from '../support/workspace.ts';

async function sweep(ws, table, ...args) {
  const { exitCode, objects } = await ws.json(['submit', '--each', ws.write('table', table), '--', 'true', ...args]);
  return exitCode === 0 ? objects.map(({ command }) => command.slice(1)) : objects[0].error.message;
}

describe.concurrent('sweeps', () => {
  test.for([
    ['plain CSV', 'id,name\n007,"a, b"\n1.10,é "x"\n'],
    ['a BOM, CRLF and blank rows', '\ufeffid,name\r\n\r\n007,"a, b"\r\n,\r\n1.10,"é ""x"""\r\n\r\n'],
    ['semicolons and other letter case', 'sep=;\nID;Name \n007;a, b\n1.10;é "x"'],
    ['tabs under a title', 'My sweep, final\t\n\nid\tname\n007\ta, b\n1.10\té "x"\n'],
    ['a blank after each comma', 'id, name\n007, "a, b"\n1.10, é "x"\n'],
    ['JSON Lines', '{"id":"007","name":"a, b"}\n\n{"name":"é \\"x\\"","id":1.10}\n'],
  ])('%s gives the values as typed', async ([, table], { ws }) => {
    expect(await sweep(ws, table, '{id}', '{name}')).toEqual([
      ['007', 'a, b'],
      ['1.10', 'é "x"'],
    ]);
  });

  test.for([
    ['id,names\n1,a', /no column "name".*Did you mean names/],
    ['id,name\n1,a\n2,b,c', /table:3: this row has 3 values/],
    ['id,name\n1,a\n2', /table:3: this row has no value/],
    ['id,name\n1,"a\n2,b', /Quote Not Closed/],
    ['id,name\n1,"a\nb"', /table:3: Argument 2 holds a line break/],
    ['id,name,name\n1,a,b', /2 columns named "name"/],
    ['id,name\n1,a\n2,b\nid,name', /table:4: this row repeats the header/],
    ['name,id\na,1\nb,2\nTotal,3', /table:4: this row seems to be a total/],
    ['name,id\n,kg\na,1\nb,2', /table:2: this row seems to give the units/],
    ['id,name\n', /no rows/],
    ['{"id":1,"name":2}\n{"id":', /table:2: expected one JSON object/],
    [Buffer.from('id,name\n1,\xe9', 'latin1'), /table:2: this is not UTF-8/],
  ])('bad table %# is refused before anything is submitted', async ([table, message], { ws }) => {
    expect(await sweep(ws, table, '{id}', '{name}')).toMatch(message);
    expect(fs.existsSync(`${ws.dir}/.dcapi-test`)).toBe(false);
  });

  test('braces that are not a column stay, and a value is never filled in again', async ({ ws }) => {
    const shell = ['$', '{HOME}'].join('');
    expect(await sweep(ws, 'a\n{a} 1,5', '{print $1}', shell, '{}', '{{a}}', '<{a}>')).toEqual([
      ['{print $1}', shell, '{}', '{a}', '<{a} 1,5>'],
    ]);
  });

  test('the same sweep starts only what is missing, and an edited one runs anew', async ({ ws }) => {
    ws.script('job', `echo $1 >>${ws.outside}/starts; cp in $1.out`);
    for (const name of 'ab') ws.write(`${name}.txt`, name);
    const run = async (input) => {
      const args = [
        'run',
        '--each',
        '-',
        '--in',
        'in={f}.txt',
        '--out',
        '{f}.out',
        '--tag',
        't-{f}',
        '--collect',
        'all',
        './job',
        '{f}',
      ];
      expect((await ws.dcapi(args, { input })).exitCode).toBe(0);
      return lines(read(`${ws.outside}/starts`))
        .sort()
        .join('');
    };
    expect([await run('f\na'), await run('f\nb\na'), await run('f\na\nb\nb')]).toEqual(['a', 'ab', 'abb']);
    ws.write('a.txt', 'edited');
    expect([await run('f\na\nb'), read(`${ws.dir}/all/a.out`)]).toEqual(['aabb', 'edited']);
    expect(lines((await ws.dcapi(['ls', '-q', '--tag', 't-b'])).stdout)).toHaveLength(2);
  });
});

test('a sweep says how many reused rows need a retry, and an option is not taken for a value', async ({ ws }) => {
  const sweep = ['run', '--grid', 'n=0,1', '--', 'sh', '-c', 'exit {n}'];
  await ws.dcapi(sweep);
  expect((await ws.dcapi(sweep)).stderr).toContain('1 reused unit failed or had been cancelled');
  expect((await ws.dcapi(['run', '--bundle', ...sweep.slice(1)])).stderr).toContain('--bundle needs a value');
});
