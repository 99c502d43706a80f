import fs from 'node:fs';
import { execa, execaSync } from 'execa';
import { describe, expect } from 'vitest';
import { bin, poll, read, root, sh, test, type Workspace } from '../support/workspace.ts';

type Files = Record<string, string>;

/** The content of each file in the results folder, by path. */
function results(ws: Workspace, dir = ''): Files {
  const entries = fs.readdirSync(`${ws.dir}/results/${dir}`, { withFileTypes: true });
  return Object.fromEntries(
    entries
      .filter(({ name }) => name !== '.dcapi-collected')
      .flatMap((entry) =>
        entry.isDirectory()
          ? Object.entries(results(ws, `${dir}${entry.name}/`))
          : [[`${dir}${entry.name}`, read(`${ws.dir}/results/${dir}${entry.name}`).trim()]],
      ),
  );
}

/** Runs the script, with the row's value as `$1`, for each value. */
function sweep(ws: Workspace, values: string[], script: string, options = '--out o') {
  const args = ['run', '--each', '-', ...options.split(' '), '--collect', 'results', 'sh', '-c', script, 'sh', '{n}'];
  return ws.dcapi(args, { input: `n\n${values.join('\n')}\n` });
}

const single = (ws: Workspace, options: string, script: string) =>
  ws.dcapi(['run', ...options.split(' '), '--collect', 'results', 'sh', '-c', script]);

const ECHO = 'echo "$1" >o';
const AS_USER = process.getuid?.() === 0 ? ['unshare', '--map-user=daemon', '--map-group=daemon'] : ['env'];

describe.concurrent('collecting', () => {
  test("a new version replaces all of a row's outputs, and keeps the user's own files", async ({ ws }) => {
    await sweep(ws, ['1', '2'], 'mkdir o; echo old | tee o/a o/b >p', '--out o --out p');
    for (const name of ['mine', 'n=1/mine', 'n=1/o/mine']) ws.write(`results/${name}`, 'mine');
    await sweep(ws, ['1', '2'], 'mkdir o; echo new >o/a');
    expect(results(ws)).toEqual({
      mine: 'mine',
      'n=1/mine': 'mine',
      'n=1/o/mine': 'mine',
      'n=1/o/a': 'new',
      'n=2/o/a': 'new',
    });
  });

  test('rows may trade output names in the flat layout', async ({ ws }) => {
    const run = (table: string, script: string, out: string) =>
      ws.dcapi(['run', '--each', '-', '--out', out, '--collect', 'results', 'sh', '-c', script, '{a}', '{b}'], {
        input: table,
      });
    await run('a,b\nx,y\ny,x\n', 'echo old $0 >$0', '{a}');
    await run('a,b\nx,y\ny,x\n', 'echo new $0 >$1', '{b}');
    expect(results(ws)).toEqual({ x: 'new y', y: 'new x' });
  });

  test('a table that grows moves into folders, and a narrower selection stays there', async ({ ws, master }) => {
    await sweep(ws, ['1'], ECHO);
    expect(results(ws)).toEqual({ o: '1' });
    await sweep(ws, ['1', '2'], ECHO);
    await ws.dcapi(['wait', (await master.list())[1].id, '--collect', 'results']);
    await sweep(ws, ['3'], ECHO);
    expect(results(ws)).toEqual({ 'n=1/o': '1', 'n=2/o': '2', 'n=3/o': '3' });
  });

  test('a row keeps its folder when it is run again without the row that failed', async ({ ws }) => {
    await sweep(ws, ['1', '2'], '[ $1 = 1 ] && echo old >o');
    await sweep(ws, ['1'], ECHO);
    expect(results(ws)).toEqual({ 'n=1/o': '1' });
  });

  test('a flat row moves into a folder when another needs its name, even if its unit is gone', async ({ ws }) => {
    await sweep(ws, ['1'], 'echo a >o', '--out o --tag a');
    await ws.dcapi(['rm', '--all', '--force']);
    expect((await sweep(ws, ['1'], 'echo b >o', '--out o --tag b')).stderr).toContain('moved into n=1.');
    await sweep(ws, ['1'], 'echo b2 >o', '--out o --tag b');
    expect(results(ws)).toEqual({ 'n=1/o': 'a', 'n=1-b/o': 'b2' });
  });

  test('rows whose folder names would be equal each get a place', async ({ ws }) => {
    const long = '𝒳'.repeat(70);
    const [first, second] = [
      ['a b', 'x', `${long}1`, 'twice', 'twice'],
      ['a/b', 'X', `${long}2`],
    ];
    for (const values of [first, second, first]) await sweep(ws, values, ECHO);
    expect(Object.values(results(ws)).sort()).toEqual([...first, ...second].sort());
    expect(new Set(Object.keys(results(ws)).map((name) => name.toLowerCase())).size).toBe(8);
  });

  test('a repeated command replaces its outputs, and leaves those of other commands', async ({ ws, master }) => {
    await single(ws, '--out a --out b', 'echo 1 | tee a >b');
    await single(ws, '--out c', 'echo 2 >c');
    await single(ws, '--out a', 'echo 3 >a');
    expect(results(ws)).toEqual({ a: '3', c: '2' });
    const units = await master.submit(['4', '5'].map((n) => sh(`echo ${n} >d`, { outputs: ['d'] })));
    for (const { id } of units) await ws.dcapi(['wait', id, '--collect', 'results']);
    expect(Object.values(results(ws)).sort()).toEqual(['2', '3', '4', '5']);
  });

  test('the outdated output of a row that now fails is removed, with a warning', async ({ ws }) => {
    await sweep(ws, ['1', '2'], ECHO);
    expect(await sweep(ws, ['1', '2'], '[ $1 = 1 ] && echo new >o')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('Removed the outdated outputs of an earlier run from results: n=2.'),
    });
    expect(results(ws)).toEqual({ 'n=1/o': 'new' });
  });

  test('--timeout and Ctrl-C remove outdated outputs, and keep current ones', async ({ ws }) => {
    await sweep(ws, ['1', '2', '3'], ECHO);
    expect((await sweep(ws, ['1'], ws.atGate, '--out o --timeout 5')).exitCode).toBe(4);
    const running = sweep(ws, ['2'], `touch ${ws.outside}/up; ${ws.atGate}`);
    await poll(() => fs.existsSync(`${ws.outside}/up`)).toBe(true);
    running.kill('SIGINT');
    expect([(await running).exitCode, results(ws)]).toEqual([130, { 'n=3/o': '3' }]);
  });

  test('a folder with no record is replaced, and files with no replacement are set aside', async ({ ws }) => {
    for (const name of ['n=1/o', 'n=1/extra', 'n=2/o']) ws.write(`results/${name}`, 'old');
    const { stderr } = await sweep(ws, ['1', '2'], '[ $1 = 1 ] && echo new >o');
    expect([results(ws), stderr]).toEqual([{ 'n=1/o': 'new' }, expect.stringContaining('set-aside')]);
    const aside = Object.keys(results(ws, '.dcapi-collected/set-aside/')).map((name) => name.replace(/.*Z\//, ''));
    expect(aside.sort()).toEqual(['n=1/extra', 'n=2/o']);
  });

  test('copies keep modes, times and odd names', async ({ ws }) => {
    const names = `touch 'o/a\\' "$(printf 'o/x\\377\\ny')"`;
    await single(
      ws,
      '--out o',
      `mkdir o; ${names}; head -c 9M /dev/zero >o/big; chmod 751 o o/*; touch -d @1000 o/* o`,
    );
    const dir = `${ws.dir}/results/o`;
    const found = fs.readdirSync(dir, 'latin1').sort();
    expect(found).toEqual(['a\\', 'big', 'x\xff\ny']);
    for (const name of ['.', ...found]) {
      const { mode, mtimeMs } = fs.statSync(Buffer.from(`${dir}/${name}`, 'latin1'));
      expect([mode & 0o777, mtimeMs]).toEqual([0o751, 1_000_000]);
    }
  });

  test.for([
    ['mkfifo bad', '"o/bad" is a FIFO'],
    ['ln -s nowhere bad', '"o/bad" is a dangling link'],
    ['ln -s . bad', '"o/bad" is a link to a directory that contains it'],
  ])('`%s` in an output is an error for that unit only', async ([command, message], { ws, master }) => {
    const units = await master.submit(['a', 'b'].map((key) => sh('mkdir o; echo 1 >o/f', { key, outputs: ['o'] })));
    await execa('sh', ['-c', command], { cwd: (await units[0].wait()).result.outputs.o });
    expect(await ws.dcapi(['wait', '--collect', 'results'])).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(message),
    });
    expect(results(ws)).toEqual({ 'b/o/f': '1' });
  });

  test('an unchanged row is not copied again, and an edited one is', async ({ ws }) => {
    await sweep(ws, ['1', '2'], ECHO);
    const changed = (): number => fs.statSync(`${ws.dir}/results/n=1/o`).ctimeMs;
    const before = changed();
    ws.write('results/n=2/o', 'edited');
    expect((await sweep(ws, ['1', '2'], ECHO)).stderr).toContain('(1 already there)');
    expect([changed(), results(ws)]).toEqual([before, { 'n=1/o': '1', 'n=2/o': '2' }]);
  });

  test('write-protected results are replaced by a user who is not root', async ({ ws }) => {
    const script = (text: string): string => `mkdir -p o/d; echo ${text} >o/d/${text}; chmod -R a-w o`;
    const run = (text: string) =>
      execa(
        AS_USER[0],
        [
          ...AS_USER.slice(1),
          'sh',
          '-c',
          `node ${bin} run --each - --out o --collect results sh -c '${script(text)}' {n}`,
        ],
        { cwd: ws.dir, input: 'n\n1\n' },
      );
    await run('old');
    await execa('chmod', ['-R', 'a-w', `${ws.dir}/results`]);
    await run('new');
    expect([results(ws), fs.statSync(`${ws.dir}/results/o/d/new`).mode & 0o222]).toEqual([{ 'o/d/new': 'new' }, 0]);
    await execa('chmod', ['-R', 'u+w', ws.dir]);
  });

  test('collects that run at the same time lose no row', async ({ ws }) => {
    await Promise.all(['a', 'b', 'c'].map((tag) => sweep(ws, ['1', '2'], `echo ${tag}$1 >o`, `--out o --tag ${tag}`)));
    expect(Object.values(results(ws)).sort()).toEqual(['a1', 'a2', 'b1', 'b2', 'c1', 'c2']);
  });

  test('a record that points out of the folder is refused', async ({ ws }) => {
    await sweep(ws, ['1'], ECHO);
    const record = `${ws.dir}/results/.dcapi-collected/rows.jsonl`;
    fs.writeFileSync(record, read(record).replaceAll('"o"', '"../dcapi.conf"'));
    expect(await sweep(ws, ['1'], 'false')).toMatchObject({ stderr: expect.stringContaining(':1 is damaged') });
    expect(fs.existsSync(ws.config)).toBe(true);
  });

  test.for([
    ['flat', ['1'], ''],
    ['folder', ['1', '2'], 'n=1/'],
  ] as const)('a kill at any step in the %s layout mixes no runs', async ([, values, prefix], { ws, master }) => {
    await sweep(ws, [...values], 'mkdir d; echo old | tee a d/x d/y >gone', '--out a --out d --out gone');
    ws.write(`results/${prefix}d/mine`, 'mine');
    fs.renameSync(`${ws.dir}/results`, `${ws.dir}/before`);
    await sweep(ws, ['1'], 'mkdir d; echo new | tee a >d/x', '--out a --out d');
    const args = ['wait', (await master.list()).at(-1).id, '--collect', 'results'];
    const row = (): Files =>
      Object.fromEntries(Object.entries(results(ws)).filter(([name]) => !name.startsWith('n=2')));
    let step = 1;
    for (; ; step += 1) {
      execaSync('sh', ['-c', 'rm -r results; cp -a before results'], { cwd: ws.dir });
      const env = { DIE_AT: `${step}`, NODE_OPTIONS: `--import ${root}/test/support/die-at.mjs` };
      if ((await ws.dcapi(args, { env })).signal !== 'SIGKILL') break;
      const left = Object.values(row()).filter((text) => text !== 'mine');
      expect(left.join(), `step ${step}`).toMatch(prefix ? /^(old,old,old,old|new,new|)$/ : /^((old,?)*|(new,?)*)$/);
      expect((await ws.dcapi(args)).exitCode).toBe(0);
      expect(row()).toEqual({ [`${prefix}a`]: 'new', [`${prefix}d/x`]: 'new', [`${prefix}d/mine`]: 'mine' });
      expect(fs.readdirSync(`${ws.dir}/results/.dcapi-collected`)).toEqual(['rows.jsonl']);
    }
    expect(step).toBeGreaterThan(10);
  });
});
