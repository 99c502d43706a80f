import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { blocksOf } from '../support/docs.ts';
import { runAll } from '../support/jobs.ts';
import { sh, test } from '../support/workspace.ts';

const writing = (json, sweepRow, more) =>
  sh(`echo '${json}' >r.json`, { outputs: ['r.json'], meta: { sweepRow }, tag: 'fit', ...more });

describe.concurrent('master.table', () => {
  test('the example in the docs prints its rows', async ({ ws }) => {
    const options = { cwd: ws.dir, env: ws.linkPackage() };
    await execa('sh', ['-ec', blocksOf('docs/results.md', 'sh')[0]], options);
    ws.write('table.mjs', blocksOf('docs/results.md', 'js')[0]);
    expect((await execa('node', ['table.mjs'], options)).stdout).toBe('1 -0.1 ok\n2 -0.2 ok');
  });

  test('rows have JavaScript values, and no number is rounded or lost', async ({ master }) => {
    const json = '{"loss":1.10,"seed":12345678901234567891,"far":1e999,"bad":NaN,"done":true,"by":"=x"}';
    await runAll(master, [writing(json, { a: '0.5' }), sh('exit 3', { meta: { sweepRow: { a: '007' } }, tag: 'fit' })]);
    const table = await master.table({ read: 'r.json' });
    expect(table.rows()).toMatchObject([
      { a: 0.5, loss: 1.1, seed: '12345678901234567891', far: '1e999', bad: NaN, done: true, by: '=x', state: 'ok' },
      { a: '007', loss: null, state: 'failed', note: expect.stringContaining('3') },
    ]);
    expect(table).toMatchObject({ length: 2, incomplete: 0, counts: { ok: 1, failed: 1 } });
    expect(table.csv()[1]).toMatch(/^0\.5,1\.10,12345678901234567891,1e999,NaN,true,'=x,ok,/);
  });

  test('it takes units in their order, and refuses what it cannot do', async ({ master }) => {
    const { units } = await master.sweep([1, 2, 3].map((n) => writing(`{"v":${n}}`, { n })));
    await Promise.all(units.map((unit) => unit.wait()));
    const table = await master.table({ units: [units[2], units[0]], read: ['r.json'] });
    expect(table.rows().map(({ v }) => v)).toEqual([3, 1]);
    await expect(master.table({ limit: 1 })).rejects.toThrow('There is no option limit');
    await expect(master.table({ read: 3 })).rejects.toThrow("read must be a file's name");
    await expect(master.table({ read: 'r.jsn' })).rejects.toThrow('Did you mean r.json');
  });

  test('cached statuses equal those of the journal, and a deleted directory has no row', async ({ ws, master }) => {
    const specOf = (n) =>
      n % 9 === 4
        ? sh(`echo no ${n} >&2; exit 1`, { outputs: ['a', 'b'], owner: 'ann', args: ['-c', 'exit 1', ...'xyz'] })
        : writing(`{"v":${n}}`, { n });
    const units = await master.submit(Array.from({ length: 60 }, (_, n) => specOf(n)));
    const exact = await Promise.all(units.map((unit) => unit.wait()));
    await master.statuses();
    expect(fs.readdirSync(`${master.dir}/batches`, { recursive: true }).join()).toContain('/statuses');
    expect(await master.statuses()).toEqual(exact);
    expect(await master.statuses({ owner: 'ann' })).toEqual(exact.filter(({ owner }) => owner));

    for (const n of [0, 4]) fs.rmSync(units[n].dir, { recursive: true });
    fs.rmSync(`${units[1].dir}/r.json`);
    const { objects } = await ws.json(['table', '--read', 'r.json']);
    expect(objects).toHaveLength(58);
    expect(objects[0]).toMatchObject({ n: 1, v: null, note: 'r.json is missing' });
  });
});

describe.concurrent('a sweep that is tidied by hand', () => {
  const run = (ws, ...more) =>
    ws.dcapi([
      'run',
      '--in',
      'v',
      '--tag',
      't',
      '--grid',
      'n=1..3',
      '--out',
      'o/*.csv',
      ...more,
      '--',
      'sh',
      '-c',
      'cp v o/r.csv; test {n} != 3',
    ]);

  test('--superseded removes only old versions, and a removed row is no change', async ({ ws }) => {
    for (const version of ['v\n1\n', 'v\n2\n']) {
      ws.write('v', version);
      await run(ws);
    }
    await ws.dcapi(['rm', '--force', (await ws.json(['ls'])).objects[0].id]);
    expect((await run(ws)).stderr).not.toContain('Changed');
    expect((await ws.json(['table', '--superseded', '--read', 'o/r.csv'])).objects.map(({ v }) => v)).toEqual([
      1,
      1,
      null,
    ]);
    await ws.dcapi(['rm', '--force', '--superseded']);
    expect((await ws.json(['ls', '--all'])).objects.map(({ superseded }) => superseded)).toEqual([false, false, false]);
  });

  test('status leaves out a deleted directory, and wrong names are reported', async ({ ws }) => {
    ws.write('v', 'v\n1\n');
    await run(ws);
    fs.rmSync((await ws.json(['ls'])).objects[0].dir, { recursive: true });
    expect((await ws.dcapi(['status'])).stdout).toContain('2 units: 1 ok, 1 failed');
    expect((await ws.dcapi(['table', '--read', 'o/r.json'])).stderr).toContain('none of these units has that file');
    expect((await ws.dcapi(['table', '--tag', 'zz'])).stderr).toContain('with the tag "zz"');
  });
});
