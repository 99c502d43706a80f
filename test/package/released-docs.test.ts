// The code in the release's README, docs and examples, run unchanged against the current build.
import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { blocksOf } from '../support/docs.ts';
import { releaseDir } from '../support/release.ts';
import { drain, lines, poll, read, root, test } from '../support/workspace.ts';

const blocks = (page, language) => blocksOf(path.relative(root, `${releaseDir}/${page}`), language);
const shell = (ws, code) => execa('sh', ['-ec', code], { cwd: ws.dir, env: ws.linkPackage() });

/** Runs a copy, since inside the release's folder `dcapi` would be the release itself. */
async function example(ws, file) {
  fs.cpSync(`${releaseDir}/examples`, `${ws.dir}/examples`, { recursive: true });
  const options = { cwd: ws.dir, env: { ...ws.linkPackage(), DCAPI_CONFIG: ws.config } };
  const [command, ...args] = [...(file.endsWith('.mjs') ? [process.execPath] : []), `${ws.dir}/examples/${file}`];
  return lines((await execa(command, args, options)).stdout);
}

describe.concurrent("the release's docs", () => {
  test("the README's program prints its factors once", async ({ ws }) => {
    const [program] = blocks('README.md', 'js');
    const { exitCode, stdout } = await ws.node(program);
    expect([exitCode, lines(stdout).sort()]).toEqual([0, ['1001: 7 11 13', '65537: 65537']]);
    expect(await ws.node(program)).toMatchObject({ exitCode: 0, stdout: '' });
  });

  test("the README's shell commands run", async ({ ws }) => {
    ws.script('simulate', 'echo $1 >out.txt');
    ws.write('rows.csv', 'seed\n1\n2\n');
    await shell(ws, blocks('README.md', 'sh').slice(1).join(''));
    expect([1, 2].map((seed) => read(`${ws.dir}/results/seed=${seed}/out.txt`))).toEqual(['1\n', '2\n']);
  });

  test("the library page's program prints what it says", async ({ ws }) => {
    expect(await ws.node(blocks('docs/library.md', 'js')[0])).toMatchObject({ exitCode: 0, stdout: "true [ 'out' ]" });
  });

  test("the command line page's sweep runs, and leaves no unit", async ({ ws, master }) => {
    await shell(ws, blocks('docs/cli.md', 'sh')[0]);
    expect([read(`${ws.dir}/results/ab.txt`), await master.list()]).toEqual(['ab\nab\n', []]);
  });

  test('the Node client sends its messages', async ({ ws, master }) => {
    ws.linkPackage();
    const client = ws.write('client.mjs', blocks('docs/box-protocol.md', 'js')[0]);
    await master.submit([{ executable: process.execPath, args: [client] }]);
    expect(await drain(master)).toMatchObject([
      ...[0, 1, 2].map((step) => ['message', `step ${step}, last heard undefined`]),
      ['result', { ok: true }],
    ]);
  });

  test('the shell client answers, and is suspended and resumed', async ({ ws, master }) => {
    const executable = ws.script('client', blocks('docs/box-protocol.md', 'sh')[0]);
    const unit = await master.create({ executable, args: ['100'] });
    await unit.send('hello');
    await unit.submit();
    await poll(async () => (await unit.pending()).slice(0, 2).map(({ text }) => text)).toEqual(['got hello', 'step 1']);
    expect((await unit.suspend()).state).toBe('suspended');
    await unit.send('stop');
    await unit.resume();
    expect(await unit.wait()).toMatchObject({ attempt: 2, result: { ok: true } });
  });

  test("the config page's submit template is filled in", async ({ ws }) => {
    ws.configure(`CondorSubmitTemplate = ${ws.write('template', blocks('docs/config.md', 'condor')[0])}`);
    const [submitFile] = await (await ws.open()).preview([{ executable: '/bin/echo', args: ['word'] }]);
    expect(submitFile).toMatch(/WorkUnit = "test_[0-9a-f-]{36}"/);
  });

  test('the example config is read with no warning', async ({ ws }) => {
    const master = await ws.open({ config: ws.write('example.conf', read(`${releaseDir}/dcapi.conf.example`)) });
    expect(master.config.warnings).toEqual([]);
  });
});

describe.concurrent("the release's examples", () => {
  test('the primes example turns 200 units into 200 checked results', async ({ ws }) => {
    expect(await example(ws, 'primes/master.mjs')).toEqual([
      'Running 200 units on the local back end.',
      'Merged and checked 200 results: 78498 primes, the last of them 999983.',
    ]);
  });

  test('the search example trades messages and subresults', async ({ ws }) => {
    expect(await example(ws, 'search/master.mjs')).toEqual([
      'Below a million, 837799 has the longest chain: 525 numbers.',
    ]);
  });

  test('the sweep example collects a value for each row', async ({ ws }) => {
    const values = await example(ws, 'sweep/sweep.sh');
    expect(values).toHaveLength(4);
    expect(values).toContain('results/rate=0.05,years=30/value.txt:432.19');
  });

  test('the overnight example suspends and resumes with no master running', async ({ ws }) => {
    const stdout = (await example(ws, 'overnight/overnight.sh')).join('\n');
    expect(stdout).toMatch(/ suspended /);
    const steps = stdout.match(/^step \d+/gm);
    expect(steps.length).toBeGreaterThan(1);
    expect(steps).toEqual(steps.map((_, index) => `step ${index + 1}`));
  });

  test('the portal example handles each request once', async ({ ws }) => {
    expect((await example(ws, 'portal/portal.py')).sort()).toEqual([
      'request-1 = 1024',
      'request-2 = 42',
      'request-3 failed',
    ]);
    expect(await example(ws, 'portal/portal.py')).toEqual([]);
  });
});
