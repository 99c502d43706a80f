import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { drain, lines, read, sh, test, transfer } from '../support/workspace.ts';

async function outcome(master, spec) {
  const [unit] = await master.submit([spec]);
  return unit.wait();
}

describe.concurrent('results', () => {
  test('a job that succeeds gives its outputs, stdout, stderr and usage', async ({ ws, master }) => {
    const executable = ws.script('upper', 'tr a-z A-Z <in.txt >out.txt; echo said; echo complained >&2');
    const status = await outcome(master, {
      executable,
      inputs: { 'in.txt': ws.write('source', 'abc') },
      outputs: ['out.txt'],
      tag: 'a tag',
    });
    expect(status).toMatchObject({
      state: 'finished',
      attempt: 1,
      reason: null,
      result: { ok: true, exitCode: 0, signal: null, missingOutputs: [] },
    });
    expect(status.name).toBe(`test_${status.id}_a tag`);
    expect(status.dir).toBe(`${ws.dir}/.dcapi-test/${status.id.slice(0, 2)}/${status.id}`);
    expect(fs.statSync(status.dir).mode & 0o777).toBe(0o700);
    const { outputs, stdout, stderr, usage } = status.result;
    expect([outputs['out.txt'], stdout, stderr].map(read)).toEqual(['ABC', 'said\n', 'complained\n']);
    expect(usage).toMatchObject({ starts: 1, host: expect.any(String) });
  });

  test.for([3, 137])('exit code %i is a failed result with the end of stderr', async (code, { master }) => {
    const { result } = await outcome(master, sh(`echo it broke >&2; exit ${code}`, { outputs: ['out'] }));
    expect(result).toMatchObject({
      ok: false,
      exitCode: code,
      signal: null,
      missingOutputs: ['out'],
      stderrTail: 'it broke\n',
    });
  });

  test.for([3, 9, 11, 15])('death by signal %i is a failed result', async (signal, { master }) => {
    const { result, reason } = await outcome(master, sh(`ulimit -c 0; kill -${signal} $$`, { outputs: ['out'] }));
    expect(result).toMatchObject({ ok: false, exitCode: null, signal, missingOutputs: ['out'] });
    expect(reason).toContain(`signal ${signal}`);
  });

  test('exit 0 without a declared output is not ok', async ({ master }) => {
    const { result } = await outcome(master, sh('touch a', { outputs: ['a', 'b'] }));
    expect(result).toMatchObject({ ok: false, exitCode: 0, missingOutputs: ['b'] });
    expect(Object.keys(result.outputs)).toEqual(['a']);
  });

  test('an input that is also an output counts only if the job wrote it', async ({ master }) => {
    const both = { inputs: { f: { text: 'old' } }, outputs: ['f'] };
    const [idle, busy] = await Promise.all([
      outcome(master, sh('true', both)),
      outcome(master, sh('printf new >>f', both)),
    ]);
    expect(idle.result.missingOutputs).toEqual(['f']);
    expect(read(busy.result.outputs.f)).toBe('oldnew');
  });

  test('inputs are copied, linked, moved or given as text, and may be directories', async ({ ws, master }) => {
    const moved = ws.write('m', 'moved ');
    ws.write('tree/deep/f', 'tree ');
    ws.write('shelf/f', 'shelf ');
    const inputs = {
      'a $b': ws.write('c', 'copied '),
      l: { path: ws.write('big', 'linked '), mode: 'link' },
      m: { path: moved, mode: 'move' },
      t: { text: 'téxt ' },
      d: `${ws.dir}/tree`,
      s: { path: `${ws.dir}/shelf`, mode: 'link' },
    };
    const spec = sh('mkdir -p out/sub; cat "a \\$b" l m t d/deep/f s/f - >out/sub/all', {
      inputs,
      stdin: { text: 'stdin' },
      outputs: ['out'],
    });
    const { result } = await outcome(master, spec);
    expect(read(`${result.outputs.out}/sub/all`)).toBe('copied linked moved téxt tree shelf stdin');
    expect(fs.existsSync(moved)).toBe(false);
  });

  test("a job sees env, PATH and HOME, and no other variable of the master's", async ({ master }) => {
    process.env.MASTER_SECRET = 'secret';
    const units = await master.submit([
      { executable: 'env', env: { FIRST: '1' } },
      { executable: 'env', env: { SECOND: '2' } },
    ]);
    const [first, second] = await Promise.all(
      units.map(async (unit) => lines(read((await unit.wait()).result.stdout))),
    );
    expect(first).toEqual(expect.arrayContaining(['FIRST=1', `PATH=${process.env.PATH}`, `HOME=${process.env.HOME}`]));
    expect(second).toContain('SECOND=2');
    expect(second.filter((line) => /^(FIRST|MASTER_SECRET)=/.test(line))).toEqual([]);
  });

  test('two clients run their own executables, with their own settings', async ({ ws }) => {
    ws.script('one', 'echo one; cat _dcapi_configfile.txt');
    ws.script('bin/second', 'echo two; cat _dcapi_configfile.txt');
    ws.configure(
      'Seed = 1\n[Client-one]\nSendCfgKeys = Seed\n[Client-two.v2]\nExecutable = bin/second\nSendCfgKeys = Seed;Hue\nSeed = 2\nHue = a#b',
    );
    const units = await (await ws.open()).submit([{ client: 'one' }, { client: 'two.v2' }]);
    const [one, two] = await Promise.all(units.map(async (unit) => read((await unit.wait()).result.stdout)));
    expect(one).toBe('one\nSeed = 1\nLogFile = dc_clientlog.txt\n');
    expect(two).toBe('two\nSeed = 2\nHue = a#b\nLogFile = dc_clientlog.txt\n');
  });

  test('rebuilding the executable does not change a unit that exists', async ({ ws, master }) => {
    const unit = await master.create({ executable: ws.script('program', 'echo old') });
    ws.script('program', 'echo new');
    await unit.submit();
    expect(read((await unit.wait()).result.stdout)).toBe('old\n');
  });

  test('a tag narrows list, counts, pending and process', async ({ master }) => {
    const units = await master.submit([sh('true', { tag: 'a' }), sh('false', { tag: 'b' }), sh('true', { tag: 'a' })]);
    await Promise.all(units.map((unit) => unit.wait()));
    expect((await master.list({ tag: 'a' })).map(({ name }) => name)).toEqual([units[0].name, units[2].name]);
    expect(await master.counts({ tag: 'b' })).toMatchObject({ total: 1, finished: 1, failed: 1, ok: 0 });
    expect(await drain(master, { tag: 'a' })).toHaveLength(2);
    expect(await master.pending({ tag: 'a' })).toEqual([]);
    expect(await master.pending()).toMatchObject([{ type: 'result', name: units[1].name }]);
  });

  test('a rerun with the same keys starts nothing new', async ({ ws, master }) => {
    const specs = ['a', 'b', 'c'].map((key) => sh(`echo ${key} >>${ws.outside}/starts`, { key }));
    const first = await master.submit(specs.slice(0, 2));
    expect(await drain(master)).toHaveLength(2);
    const again = await ws.open();
    const second = await again.submit(specs);
    expect(second.slice(0, 2).map(({ name }) => name)).toEqual(first.map(({ name }) => name));
    expect(await drain(again)).toHaveLength(1);
    expect(lines(read(`${ws.outside}/starts`)).sort()).toEqual(['a', 'b', 'c']);
  });

  test('jobs see the working directory only on a shared file system, and scratch files stay there', async ({
    ws,
    master,
  }) => {
    const { result, dir } = await outcome(master, sh(`touch scratch; test -e ${ws.config}`));
    expect(result.exitCode).toBe(transfer ? 1 : 0);
    expect(fs.existsSync(`${dir}/scratch`)).toBe(!transfer);
  });
});
