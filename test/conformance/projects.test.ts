import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { contentsOf, runAll, settle, stdoutOf } from '../support/jobs.ts';
import { backend, lines, read, sh, test, transfer } from '../support/workspace.ts';

/** Writes files into the folder `project`, and returns its path. */
function projectOf(ws, files) {
  for (const [name, text] of Object.entries(files)) ws.write(`project/${name}`, text);
  return `${ws.dir}/project`;
}

const empty = (...names) => Object.fromEntries(names.map((name) => [name, '']));

/** The files that a job finds, without those that dcapi gives every job. */
async function filesSeen(master, project) {
  const [status] = await runAll(master, [sh('find . ! -type d | cut -c3-', { project })]);
  return lines(stdoutOf(status))
    .filter((name) => !/^(_dcapi_|dc_|\.dcapi\/)/.test(name))
    .sort();
}

describe.concurrent("a job's copy of the project", () => {
  test('is private, writable and as the project was at submit', async ({ ws, master }) => {
    const project = projectOf(ws, { 'deep/er/file': 'submitted\n', doomed: 'here\n' });
    const spec = (word) => sh(`echo ${word} >>deep/er/file; cat deep/er/file doomed; rm doomed`, { project });
    const first = await master.create(spec('one'));
    const second = await master.create(spec('two'));
    ws.write('project/deep/er/file', 'edited\n');
    await first.submit();
    expect(stdoutOf(await first.wait())).toBe('submitted\none\nhere\n');
    await second.submit();
    expect(stdoutOf(await second.wait())).toBe('submitted\ntwo\nhere\n');
    expect(contentsOf(project)).toEqual({ 'deep/er/file': 'edited\n', doomed: 'here\n' });
  });

  test('follows nested .gitignore files and their negations, with no git repository', async ({ ws, master }) => {
    const project = projectOf(ws, {
      '.gitignore': '# logs\n*.log\n!keep.log\n/top\nbuild/\n',
      'sub/.gitignore': '!wanted.log\n*.tmp\n/local\n',
      ...empty('a.log', 'keep.log', 'wanted.log', 'top', 'a.tmp', 'local', 'build/keep.log'),
      ...empty('sub/a.log', 'sub/wanted.log', 'sub/top', 'sub/a.tmp', 'sub/local', 'sub/build', 'sub/deep/local'),
    });
    expect((await filesSeen(master, project)).filter((name) => !name.endsWith('.gitignore'))).toEqual([
      'a.tmp',
      'keep.log',
      'local',
      'sub/build',
      'sub/deep/local',
      'sub/top',
      'sub/wanted.log',
    ]);
  });

  test('lacks what the spec excludes', async ({ ws, master }) => {
    const path = projectOf(ws, empty('main.py', 'raw/big', 'notes.bak', 'sub/old.bak', 'sub/new'));
    expect(await filesSeen(master, { path, exclude: ['raw', 'notes.bak', `${path}/sub/old.bak`] })).toEqual([
      'main.py',
      'sub/new',
    ]);
  });

  test('lacks .git, instances, caches, the config file and collected results', async ({ ws, master }) => {
    for (const name of ['.env', 'pkg/a.py', 'pkg/__pycache__/a.pyc', '.git/HEAD', '.dcapi-other/format'])
      ws.write(name, '');
    await ws.dcapi(['run', '--out', 'made', '--collect', 'results', '--', 'sh', '-c', 'echo made >made']);
    expect(read(`${ws.dir}/results/made`)).toBe('made\n');
    expect(await filesSeen(master, ws.dir)).toEqual(['.env', 'pkg/a.py']);
  });

  test.skipIf(transfer)('is gone afterwards, except for what the job made or changed', async ({ ws, master }) => {
    const project = projectOf(ws, { same: 'a\n', 'lib/same': 'b\n', 'src/same': 'c\n', 'src/changed': 'old\n' });
    const [unit] = await master.submit([sh('cat same; echo new >src/changed; echo made >src/made', { project })]);
    expect(stdoutOf(await unit.wait())).toBe('a\n');
    expect(contentsOf(`${unit.dir}/src`)).toEqual({ changed: 'new\n', made: 'made\n' });
    expect(['same', 'lib/same'].filter((name) => fs.existsSync(`${unit.dir}/${name}`))).toEqual([]);
  });

  test('gives an output that it already holds only if the job wrote it', async ({ ws, master }) => {
    const more = { project: projectOf(ws, { 'out/r.json': 'old\n' }), outputs: ['out/r.json'] };
    const [idle, changed, equal] = await runAll(
      master,
      ['true', 'echo new >out/r.json', 'echo old >out/r.json'].map((script) => sh(script, more)),
    );
    expect(idle.result).toMatchObject({ ok: false, exitCode: 0, missingOutputs: ['out/r.json'] });
    expect([changed.result.ok, equal.result.ok]).toEqual([true, true]);
    expect([changed, equal].map(({ result }) => read(result.outputs['out/r.json']))).toEqual(['new\n', 'old\n']);
  });

  test('leaves its untouched files out of a directory output, where inputs stay', async ({ ws, master }) => {
    const project = projectOf(ws, { 'figs/old': 'old', 'figs/sub/old': 'old', 'figs/edited': 'old' });
    const script = 'printf new >figs/new; printf er >>figs/edited; ln -s old figs/link';
    const inputs = [{}, { 'figs/in': { text: 'in' } }, { figs: `${project}/figs` }];
    const statuses = await runAll(
      master,
      inputs.map((inputs) => sh(script, { project, inputs, outputs: ['figs'] })),
    );
    const written = { new: 'new', edited: 'older', link: 'old' };
    expect(statuses.map(({ result }) => contentsOf(result.outputs.figs))).toEqual([
      written,
      { ...written, in: 'in' },
      { ...written, old: 'old', 'sub/old': 'old' },
    ]);
    expect(fs.existsSync(`${statuses[0].result.outputs.figs}/sub`)).toBe(false);
  });

  test('keeps in a directory output what the job wrote through one of its links', async ({ ws, master }) => {
    const project = projectOf(ws, { 'figs/old': 'old', target: 'old' });
    fs.symlinkSync('../target', `${project}/figs/link`);
    const [{ result }] = await runAll(master, [
      sh('printf new | tee figs/link >figs/new', { project, outputs: ['figs'] }),
    ]);
    expect(contentsOf(result.outputs.figs)).toEqual({ link: 'new', new: 'new' });
  });

  test('holds a relative executable at its nested path, even an ignored one', async ({ ws, master }) => {
    const project = projectOf(ws, { '.gitignore': 'build/\n', 'build/bin/junk': '', 'build.txt': 'found\n' });
    ws.write('project/build/bin/go', '#!/bin/sh\ncat "$(dirname "$0")/../../build.txt"; ls build/bin\n', 0o755);
    const statuses = await runAll(
      master,
      ['build/bin/go', './build/bin/go'].map((executable) => ({ executable, project })),
    );
    expect(statuses.map(stdoutOf)).toEqual(['found\ngo\n', 'found\ngo\n']);
  });
});

describe.concurrent('storing a project', () => {
  test('takes its space once, for 20 rows and after a touch', async ({ ws, master }) => {
    const size = 4_000_000;
    const project = projectOf(ws, { 'data/noise': randomBytes(size) });
    const copies = async () => {
      // A temporary file that vanishes makes du fail, but it still prints the sum.
      const { stdout } = await execa('du', ['-sb', `${ws.dir}/.dcapi-test`], { reject: false });
      return Math.round(Number.parseInt(stdout, 10) / size);
    };
    // The rows stay queued, so that no job has a copy.
    await ws.queued(master);
    const resources = backend === 'condor' ? { memory: '4TB' } : { cpus: 1 };
    const rows = (length) => Array.from({ length }, (_, n) => sh(`echo ${n}`, { project, resources }));
    expect(await master.sweep(rows(20))).toMatchObject({ reused: 0, started: 20 });
    expect(await copies()).toBe(1);
    fs.utimesSync(`${project}/data/noise`, 1_000_000_000, 1_000_000_000);
    expect(await master.sweep(rows(21))).toMatchObject({ reused: 20, started: 1 });
    expect(await copies()).toBe(1);
  });

  test('is refused above 1 GiB, with the biggest parts, until they are excluded', async ({ ws, master }) => {
    const project = projectOf(ws, { 'main.txt': 'small\n', 'recordings/huge': '' });
    fs.truncateSync(`${project}/recordings/huge`, 2 ** 30 + 2 ** 20);
    await expect(master.submit([sh('true', { project })])).rejects.toMatchObject({
      code: 'BAD_SPEC',
      message: expect.stringContaining('recordings'),
    });
    expect(await master.list()).toEqual([]);
    const units = await master.submit([sh('cat main.txt', { project: { path: project, exclude: ['recordings'] } })]);
    expect((await settle(units)).map(stdoutOf)).toEqual(['small\n']);
  });

  // The refusal comes before any back end is involved, and the files take a while to make.
  test.runIf(backend === 'local')('is refused above 50,000 files, with the biggest parts', async ({ ws, master }) => {
    const project = projectOf(ws, empty('main.txt', 'thumbnails/0'));
    await execa('sh', ['-c', 'seq 50000 | xargs touch'], { cwd: `${project}/thumbnails` });
    await expect(master.submit([sh('true', { project })])).rejects.toMatchObject({
      code: 'BAD_SPEC',
      message: expect.stringContaining('thumbnails'),
    });
    expect(await master.list()).toEqual([]);
  });
});
