import { describe, expect } from 'vitest';
import { runAll } from '../support/jobs.ts';
import { inPhase, lines, sh, test } from '../support/workspace.ts';

describe.concurrent('dcapi status', () => {
  test('each tag has its counts, and its failures grouped by cause', async ({ ws, master }) => {
    const failing = (seed) => sh(`echo bad seed ${seed} >&2; exit 1`, { tag: 'fit' });
    await runAll(master, [sh('exit 2', { tag: 'fit' }), failing(1), failing(22), sh('true', { tag: 'fit' })]);
    await master.create(sh('true'));
    expect(lines((await ws.dcapi(['status'])).stdout)).toEqual([
      expect.stringMatching(/^fit: 4 units: 1 ok, 3 failed\. Typical time /),
      '  2 × exit 1: bad seed 1; 1 × exit 2.',
      '(no tag): 1 unit: 1 ready.',
    ]);
    expect((await ws.json(['status', '--tag', 'fit'])).objects).toMatchObject([
      { tag: 'fit', counts: { total: 4, failed: 3 }, causes: [{ units: 2 }, { units: 1 }], secondsLeft: null },
    ]);
  });

  test('a running campaign has its usage against the request, and the time left', async ({ ws, master }) => {
    const more = { tag: 'fit', resources: { memory: '100MB' }, timeLimit: '1h' };
    await runAll(master, [sh('sleep 2', more), sh('sleep 2', more), sh('sleep 2', more)]);
    await inPhase(master, (await master.submit([sh(ws.atGate, more)]))[0], 'executing');
    expect((await ws.dcapi(['status'])).stdout).toMatch(
      /3 ok, 1 executing\. Typical time \d+ s of 60 min allowed\. Peak memory \d+ MB of 100 MB requested\. About \d+ s left\.\n$/,
    );
  });

  test('a large campaign is sampled, and does not hide a later one', async ({ ws, master }) => {
    const units = [];
    for (let n = 0; n <= 1001; n += 1) units.push(await master.create(sh('true', { tag: n < 1001 ? 'big' : 'small' })));
    await Promise.all(units.map((unit) => unit.cancel()));
    expect(lines((await ws.dcapi(['status'])).stdout)).toEqual([
      'big: 1001 units: 1001 aborted.',
      '  Among 1000 of 1001: 1000 × aborted: The unit was cancelled.',
      'small: 1 unit: 1 aborted.',
      '  1 × aborted: The unit was cancelled.',
    ]);
  });
});
