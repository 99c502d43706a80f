import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { backend, inPhase, poll, sh, test } from '../support/workspace.ts';

const sweep = (rows, ...options) => [...options, '--tag', 'fit', '--grid', `n=1..${rows}`, '--', 'echo', '{n}'];

/** Each file that is not a cache, with its size. */
function filesOf(dir) {
  const files = fs.readdirSync(dir, { recursive: true }).filter((name) => !/(summary|statuses)$/.test(name));
  return files.map((name) => `${name} ${fs.lstatSync(`${dir}/${name}`).size}`).sort();
}

describe.concurrent('dcapi forecast', () => {
  test('needs a run time when nothing has run, says what it assumed, and writes nothing', async ({ ws }) => {
    const before = filesOf(ws.dir);
    expect(await ws.dcapi(['forecast', ...sweep(50)])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('--run-time'),
    });
    const { stdout, stderr } = await ws.dcapi(['forecast', ...sweep(50, '--run-time', '5min')]);
    expect(stderr).toBe('');
    expect(stdout).toMatch(/^50 units on .*: about \d+ min \(.* to .*\)\.\nBest bundle size: 1, /);
    expect(stdout).toMatch(/Mean run time +5 min {2}given\n[\s\S]*Delay before a job .* assumed\n/);
    if (backend === 'condor') expect(stdout).toMatch(/Slots +8 {2}from the pool\n.*\n.*cycle +1 s {2}from the config/);
    expect(filesOf(ws.dir)).toEqual(before);
  });

  test('measures a pilot run, which suggests bundles on a pool, and leaves out its rows', async ({ ws }) => {
    const { stderr } = await ws.dcapi(['run', ...sweep(20)]);
    expect(stderr.split('--bundle auto').length - 1).toBe(backend === 'condor' ? 1 : 0);
    expect((await ws.dcapi(['run', ...sweep(20)])).stderr).not.toContain('--bundle');
    expect((await ws.json(['forecast', ...sweep(50)])).objects).toMatchObject([
      { units: 30, reused: 20, figures: { runSeconds: { samples: 20 }, beforeSeconds: { source: 'measured' } } },
    ]);
    expect((await ws.json(['forecast', ...sweep(50, '--rerun')])).objects).toMatchObject([{ units: 50, reused: 0 }]);
    expect((await ws.dcapi(['forecast', ...sweep(20)])).stdout).toMatch(/^There is nothing left to run/);
  });

  test('takes a tag that is under way, and journals no verdict', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(ws.atGate, { tag: 'fit', key: 'one' })]);
    await inPhase(master, unit, 'executing');
    await master.close();
    const forecast = async () => (await ws.json(['forecast', '--tag', 'fit', '--run-time', '1h'])).objects[0];
    expect(await forecast()).toMatchObject({ units: 1, best: null, seconds: expect.closeTo(3600, -3) });
    const before = filesOf(`${master.dir}/batches`);
    ws.openGate();
    await poll(async () => (await forecast()).units).toBe(0);
    const reader = await ws.open();
    expect(await reader.forecast([sh(ws.atGate, { tag: 'fit', key: 'one' })])).toMatchObject({ reused: 1 });
    expect(filesOf(`${master.dir}/batches`)).toEqual(before);
  });

  test('refuses bad input', async ({ ws, master }) => {
    const errorOf = async (...args) => (await ws.json(['forecast', ...args])).objects[0].error.message;
    expect(await errorOf()).toMatch(/^Give a command/);
    expect(await errorOf('--tag', 'none')).toMatch(/^No unit has the tag/);
    expect(await errorOf('--tag', 'fit', '--bundle', '5')).toMatch(/^--bundle needs a command/);
    expect(await errorOf('--run-time', 'soon', '--', 'true')).toMatch(/^The run time must be/);
    await expect(master.forecast(sh('true'))).rejects.toMatchObject({ code: 'BAD_ARGUMENT' });
  });

  test.runIf(backend === 'condor')('bundles are not suggested for units that cannot have them', async ({ ws }) => {
    const { exitCode, stderr } = await ws.dcapi(['run', ...sweep(20, '--checkpoint', 'state')]);
    expect([exitCode, stderr.includes('--bundle')]).toEqual([0, false]);
  });
});
