import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { canUnshare, dcapiUnder, firstTime, preloading, runAll, stdoutOf } from '../support/jobs.ts';
import { lines, poll, read, sh, test } from '../support/workspace.ts';

const AS_USER = ['--map-user=daemon', '--map-group=daemon'];
const isRoot = process.getuid() === 0;

describe.concurrent('inputs', () => {
  test('they keep their content, modes and times, also in a second attempt', async ({ ws, master }) => {
    const modes = { copied: 0o640, moved: 0o755, 'tree/locked': 0o444, 'tree/sub/tool': 0o700, 'tree/sub': 0o750 };
    for (const name of Object.keys(modes).slice(0, -1)) ws.write(name, `${name}\n`);
    fs.mkdirSync(`${ws.dir}/tree/empty`);
    for (const [index, [name, mode]] of Object.entries(modes).entries()) {
      fs.chmodSync(`${ws.dir}/${name}`, mode);
      fs.utimesSync(`${ws.dir}/${name}`, 1e9, 1e9 + index + 0.125);
    }
    const names = Object.keys(modes).join(' ');
    const show = `stat -c '%n %a %.3Y' ${names}; cat copied moved tree/locked tree/sub/tool; ls tree`;
    const { stdout: byHand } = await execa('sh', ['-c', show], { cwd: ws.dir, stripFinalNewline: false });
    const inputs = {
      copied: `${ws.dir}/copied`,
      moved: { path: `${ws.dir}/moved`, mode: 'move' },
      tree: `${ws.dir}/tree`,
    };
    const script = `${show}; if ${firstTime(ws)}; then chmod 777 ${names}; touch ${names}; exit 1; fi`;
    const [unit] = await master.submit([sh(script, { inputs, retries: 1 })]);
    await unit.wait();
    expect(byHand).toContain('copied 640 1000000000.125');
    expect((await unit.details()).attempts.map(({ stdout }) => read(stdout))).toEqual([byHand, byHand]);
  });

  test('two with the same content keep their own modes and times', async ({ ws, master }) => {
    const specs = [0o600, 0o755].map((mode, index) => {
      const file = ws.write(`twin${index}`, 'same', mode);
      fs.utimesSync(file, 1e9, 1e9 + index);
      return sh("stat -c '%a %Y' in", { inputs: { in: file } });
    });
    expect((await runAll(master, specs)).map(stdoutOf)).toEqual(['600 1000000000\n', '755 1000000001\n']);
  });

  test('a dangling link in a directory arrives, and a link to a directory can be followed', async ({ ws, master }) => {
    ws.write('tree/real/file', 'content\n');
    fs.symlinkSync('someone@somewhere.123', `${ws.dir}/tree/.#lock`);
    fs.symlinkSync('real', `${ws.dir}/tree/alias`);
    const specs = ['copy', 'link'].map((mode) =>
      sh('readlink tree/.#lock; cat tree/alias/file', { inputs: { tree: { path: `${ws.dir}/tree`, mode } } }),
    );
    expect((await runAll(master, specs)).map(stdoutOf)).toEqual(Array(2).fill('someone@somewhere.123\ncontent\n'));
  });

  test('a linked directory may hold a link that leads out of it', async ({ ws, master }) => {
    ws.write('library/file', 'content\n');
    fs.mkdirSync(`${ws.dir}/tree`);
    fs.symlinkSync('../library', `${ws.dir}/tree/lib`);
    const inputs = { tree: { path: `${ws.dir}/tree`, mode: 'link' } };
    expect((await runAll(master, [sh('cat tree/lib/file', { inputs })])).map(stdoutOf)).toEqual(['content\n']);
  });

  // Root ignores modes, so it acts as another user.
  test.skipIf(isRoot && !canUnshare(...AS_USER))(
    'a write-protected directory arrives so, and its unit can be retried and removed',
    async ({ ws }) => {
      const dcapi = (...args) => dcapiUnder(ws, isRoot ? ['unshare', ...AS_USER] : ['env'], args);
      ws.write('tree/sub/file', 'content\n');
      await execa('chmod', ['-R', 'a=rX', `${ws.dir}/tree`]);
      try {
        const script = `${firstTime(ws)} && exit 1; stat -c %a tree tree/sub tree/sub/file; cat tree/sub/file`;
        const run = await dcapi('run', '--in', 'tree', '--retries', '1', '--', 'sh', '-c', script);
        expect([run.exitCode, lines(run.stdout)], run.stderr).toEqual([0, ['555', '555', '444', 'content']]);
        expect(await dcapi('rm', '--all', '--force')).toMatchObject({ exitCode: 0 });
        expect((await dcapi('ls', '--json')).stdout).toBe('');
      } finally {
        await execa('chmod', ['-R', 'u+w', ws.dir], { reject: false });
      }
    },
  );

  test("a job that overwrites its program and its inputs changes nobody else's", async ({ ws, master }) => {
    const vandalise =
      'for file in "$0" in tree/leaf; do chmod u+w "$file"; echo "echo spoiled" 1<>"$file"; done; exit 0';
    const executable = ws.script('sim', `if [ "$1" = vandal ]; then ${vandalise}; fi\ncat in tree/leaf`);
    ws.write('tree/leaf', 'leaf\n');
    const inputs = { in: ws.write('in', 'input\n'), tree: `${ws.dir}/tree` };
    const spec = (role) => ({ executable, args: [role], inputs });
    const waiting = await master.create(spec('created before'));
    expect(await runAll(master, [spec('vandal')])).toMatchObject([{ result: { ok: true } }]);
    await waiting.submit();
    const [later] = await runAll(await ws.open(), [spec('created after')]);
    expect([await waiting.wait(), later].map(stdoutOf)).toEqual(Array(2).fill('input\nleaf\n'));
    expect([read(inputs.in), read(`${ws.dir}/tree/leaf`)]).toEqual(['input\n', 'leaf\n']);
  });
});

describe.concurrent("a site's file system", () => {
  test.for([
    ['inode numbers that a double cannot tell apart', 'lustre'],
    ['hard links only within a directory', 'afs'],
  ])('with %s, each row gets its own program and input', async ([, SITE_FS], { ws }) => {
    const rows = ['1', '2', '3'];
    for (const n of rows) {
      ws.script(`sim${n}`, `echo program ${n} $(cat in) >out`);
      ws.write(`in${n}`, `input ${n}`);
    }
    const table = ws.write('rows.csv', `n\n${rows.join('\n')}\n`);
    // A file's stats are trusted to stand for its content only when they are no longer fresh.
    if (SITE_FS === 'lustre') await poll(() => Date.now() - fs.statSync(table).ctimeMs).toBeGreaterThan(3000);
    const { exitCode, stderr } = await ws.dcapi(
      ['run', '--each', table, '--in', 'in=in{n}', '--out', 'out', '--collect', 'results', '--', './sim{n}'],
      preloading('site-fs.mjs', { SITE_FS }),
    );
    expect(exitCode, stderr).toBe(0);
    expect(rows.map((n) => read(`${ws.dir}/results/n=${n}/out`))).toEqual(rows.map((n) => `program ${n} input ${n}\n`));
  });
});
