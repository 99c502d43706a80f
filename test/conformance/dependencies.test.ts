import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { blocksOf } from '../support/docs.ts';
import { firstTime, note, notes, settle, stdoutOf } from '../support/jobs.ts';
import { backend, lines, poll, sh, test } from '../support/workspace.ts';

const row = (n, script = `echo ${n} >part`, more = {}) =>
  sh(script, { tag: 'map', outputs: ['part'], meta: { n }, ...more });
const merge = (more = {}) => sh('cat parts/*/part', { tag: 'merge', after: 'map', gather: 'parts', ...more });
const lastOf = async (master, specs, options = {}) => (await master.sweep(specs, options)).units.at(-1);

describe.concurrent('a unit that runs after others', () => {
  test("does what the docs' example says, and is reused the second time", async ({ ws, master }) => {
    const script = blocksOf('docs/dependencies.md', 'sh')[0];
    const options = { cwd: ws.dir, env: ws.linkPackage() };
    expect((await execa('sh', ['-ec', script], options)).stdout).toMatch(/^5050$/m);
    expect((await execa('sh', ['-ec', script], options)).stdout).toMatch(/^5050$/m);
    expect(await master.counts()).toMatchObject({ total: 6, ok: 6 });
  });

  test('gets the outputs, stdout and parameters of several tags, and keeps no copy', async ({ master }) => {
    const deep = sh('mkdir -p a/b; echo deep >a/b/c; echo said', { tag: 'other', outputs: ['a'] });
    const look = 'cat in/parts/*/part in/parts/0003/a/b/c in/parts/0003/dc_stdout.txt; cp in/parts/index.json .';
    const spec = sh(look, { after: ['map', 'other'], gather: 'in/parts', outputs: ['index.json'] });
    const status = await (await lastOf(master, [deep, row(2), row(1), spec])).wait();
    expect(stdoutOf(status)).toBe('2\n1\ndeep\nsaid\n');
    expect(JSON.parse(fs.readFileSync(status.result.outputs['index.json'], 'utf8'))).toMatchObject([
      { folder: '0001', tag: 'map', parameters: { n: 2 } },
      { folder: '0002', tag: 'map', parameters: { n: 1 } },
      { folder: '0003', tag: 'other', parameters: {} },
    ]);
    expect(fs.existsSync(`${status.dir}/in/parts/0001/part`)).toBe(false);
  });

  test('starts once, after an automatic retry upstream, when several processes wait only for it', async ({
    ws,
    master,
  }) => {
    const flaky = row(1, `${ws.atGate}; ${firstTime(ws)} && exit 1; echo 1 >part`, { retries: 1 });
    const [upstream, unit] = await master.submit([flaky, sh(note(ws, 'merged'), { tag: 'merge', after: 'map' })]);
    expect(await unit.status()).toMatchObject({ state: 'running', phase: 'waiting', jobId: null, blocked: false });
    expect((await ws.dcapi(['why', '--tag', 'merge'])).stdout).toContain(`tag map: ${upstream.id.slice(0, 8)}`);
    const waits = [1, 2, 3].map(() => ws.dcapi(['wait', '--tag', 'merge']));
    ws.openGate();
    expect((await Promise.all(waits)).map(({ exitCode }) => exitCode)).toEqual([0, 0, 0]);
    expect([notes(ws), (await unit.status()).attempt]).toEqual([['merged'], 1]);
  });

  test('is started by a program that only polls for its events', async ({ ws, master }) => {
    await master.submit([row(1, `${firstTime(ws)} && exit 1; echo 1 >part`, { retries: 1 }), merge()]);
    await poll(() => master.pending({ tag: 'merge' })).toMatchObject([{ result: { ok: true } }]);
  });

  test('reports a failure through a chain, and goes on when the failed unit is retried', async ({ ws, master }) => {
    const last = sh('cat merged/*/dc_stdout.txt', { tag: 'last', after: 'merge', gather: 'merged' });
    const units = await master.submit([row(1, `${firstTime(ws)} && exit 1; echo 1 >part`), row(2), merge(), last]);
    expect((await ws.dcapi(['wait', '--tag', 'last'])).exitCode).toBe(1);
    expect(await units[2].wait()).toMatchObject({
      phase: 'waiting',
      blocked: true,
      reason: expect.stringContaining(`${units[0].id.slice(0, 8)} has failed`),
    });
    await units[0].retry();
    expect(stdoutOf(await units[3].wait())).toBe('1\n2\n');
  });

  test('stops waiting when an upstream unit is cancelled or destroyed, and can be cancelled', async ({
    ws,
    master,
  }) => {
    const [upstream, unit] = await master.submit([row(1, ws.atGate), merge()]);
    const waiting = unit.wait();
    await upstream.cancel();
    expect((await waiting).reason).toContain('was cancelled');
    await upstream.destroy();
    expect(await unit.wait()).toMatchObject({ blocked: true, reason: expect.stringContaining('was destroyed') });
    expect(await unit.cancel()).toMatchObject({ state: 'aborted', blocked: false });
  });

  test('waits again after a suspend and resume, or a cancel and retry', async ({ ws, master }) => {
    const [, unit] = await master.submit([row(1, `${ws.atGate}; echo 1 >part`), merge()]);
    await unit.suspend();
    expect((await unit.resume()).phase).toBe('waiting');
    await unit.cancel();
    expect((await unit.retry()).phase).toBe('waiting');
    ws.openGate();
    expect(stdoutOf(await unit.wait())).toBe('1\n');
  });

  test('is computed again when an upstream row changes, which keeps its place', async ({ ws, master }) => {
    const specs = ['a', 'b'].map((name) => row(name, 'cp in part', { inputs: { in: ws.write(name, `${name}\n`) } }));
    const first = await lastOf(master, [...specs, merge()]);
    expect(stdoutOf(await first.wait())).toBe('a\nb\n');
    ws.write('a', 'edited\n');
    const { units, started, changed } = await master.sweep([...specs, merge()]);
    expect([started, changed]).toEqual([2, ['in', 'the results of map']]);
    expect(stdoutOf(await units[2].wait())).toBe('edited\nb\n');
    expect((await first.status()).superseded).toBe(true);
  });

  test('is superseded with its upstream units, through a chain, and is reused after an undo', async ({
    ws,
    master,
  }) => {
    const map = row(1, 'cp in part', { inputs: { in: ws.write('a', 'old\n') } });
    const last = sh('cat merged/*/dc_stdout.txt', { tag: 'last', after: 'merge', gather: 'merged' });
    const first = await lastOf(master, [map, merge(), last]);
    await first.wait();
    ws.write('a', 'new\n');
    expect((await master.sweep([map])).dependents.map(({ tag }) => tag)).toEqual(['merge', 'last']);
    expect((await master.list({ superseded: false })).map(({ tag }) => tag)).toEqual(['map']);
    expect(stdoutOf(await (await lastOf(master, [merge(), last])).wait())).toBe('new\n');
    ws.write('a', 'old\n');
    const undone = await master.sweep([map, merge(), last]);
    expect([undone.started, undone.dependents, undone.units[2].id]).toEqual([0, [], first.id]);
    expect(await master.counts({ superseded: false })).toMatchObject({ total: 3, ok: 3 });
  });

  test('ends if it waits for superseded units, and cannot be retried on their results', async ({ ws, master }) => {
    const map = row(1, `${ws.atGate}; cp in part`, { inputs: { in: ws.write('a', 'old\n') } });
    const { units } = await master.sweep([map, merge()]);
    ws.write('a', 'new\n');
    await master.sweep([map]);
    expect(await units[1].status()).toMatchObject({ state: 'aborted', superseded: true, jobId: null });
    ws.openGate();
    await units[0].wait();
    expect(await units[1].retry()).toMatchObject({ blocked: true, reason: expect.stringContaining('was superseded') });
  });

  test.skipIf(backend === 'local')('is told of an upstream job that matches no slot', async ({ ws, master }) => {
    await ws.queued(master, { tag: 'big' });
    const { stderr } = await ws.dcapi(['run', '--after', 'big', '--timeout', '8s', '--', 'true']);
    expect(stderr).toMatch(/an upstream unit with the tag big: .*Still waiting.*has no job yet/s);
  });

  test('is computed again when the tag gains or loses a unit', async ({ master }) => {
    const [one] = (await master.sweep([row(1), row(2)])).units;
    const early = await lastOf(master, [merge()]);
    expect(stdoutOf(await (await lastOf(master, [row(3), merge()])).wait())).toBe('1\n2\n3\n');
    expect((await early.wait()).superseded).toBe(true);
    await one.destroy();
    expect(stdoutOf(await (await lastOf(master, [merge()])).wait())).toBe('2\n3\n');
  });

  test('keeps the results that it was queued with, and is outdated by a rerun under a key', async ({ ws, master }) => {
    const spec = row(1, `if ${firstTime(ws)}; then echo old; else echo half; ${ws.atGate}; fi >part`, { key: 'k' });
    await settle(await master.submit([spec]));
    const old = await lastOf(master, [merge()]);
    expect((await master.sweep([spec], { rerun: true })).dependents.map(({ id }) => id)).toEqual([old.id]);
    const fresh = await lastOf(master, [merge()]);
    expect([stdoutOf(await old.wait()), (await fresh.status()).phase]).toEqual(['old\n', 'waiting']);
    ws.openGate();
    expect(stdoutOf(await fresh.wait())).toBe('half\n');
    expect((await lastOf(master, [merge()])).id).toBe(fresh.id);
  });

  test('does not start if an output that it gathers has been deleted', async ({ master }) => {
    const [{ result }] = await settle(await master.submit([row(1)]));
    fs.rmSync(result.outputs.part);
    expect(stdoutOf(await (await lastOf(master, [merge()])).wait())).toMatch(/^aborted: .*part.* has been deleted/);
  });

  test('is refused if it could never start, and nothing is created', async ({ master }) => {
    await expect(master.submit([merge()])).rejects.toThrow('No unit has the tag "map"');
    await expect(master.submit([row(1), merge({ tag: 'map' })])).rejects.toThrow('its own tag');
    await expect(master.submit([row(1), merge(), row(2)])).rejects.toThrow('An earlier spec waits');
    await expect(master.submit([merge({ after: undefined })])).rejects.toThrow('nothing to gather');
    await expect(master.submit([row(1), merge({ gather: '../up' })])).rejects.toThrow('leads out');
    await expect(master.submit([row(1), merge({ inputs: { parts: { text: '' } } })])).rejects.toThrow('has that name');
    expect(await master.list()).toEqual([]);
  });

  test.runIf(backend === 'local')('runs a chain from a stream of specs in order', async ({ ws, master }) => {
    const log = `${ws.outside}/order`;
    function* steps() {
      for (let n = 0; n < 10; n += 1) yield sh(`echo ${n} >>${log}`, { tag: `s${n}`, after: n ? `s${n - 1}` : [] });
    }
    await (await master.submit(steps())).at(-1).wait();
    expect(lines(fs.readFileSync(log, 'utf8')).join('')).toBe('0123456789');
  });

  test.runIf(backend === 'local')(
    'shares one list with the others that wait for the same units',
    async ({ ws, master }) => {
      const many = Array.from({ length: 50 }, (_, n) => merge({ meta: { n } }));
      await master.submit([row(1, ws.atGate), ...many]);
      // The other snapshot is the client's config.
      expect(fs.readdirSync(`${master.dir}/store`)).toHaveLength(2);
      expect(await master.counts()).toMatchObject({ waiting: 50 });
    },
  );
});
