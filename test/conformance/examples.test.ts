import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { backend, lines, root, test, transfer } from '../support/workspace.ts';

/** Shell examples write beside themselves, so they run as copies. */
function run(ws, file) {
  const env = { ...ws.linkPackage(), DCAPI_CONFIG: ws.config };
  if (file.endsWith('.mjs')) return execa(process.execPath, [`${root}/examples/${file}`], { cwd: ws.dir, env });
  fs.cpSync(`${root}/examples`, `${ws.dir}/examples`, {
    recursive: true,
    filter: (source) => !/\/(\.dcapi-|results)/.test(source.slice(root.length)),
  });
  return execa(`${ws.dir}/examples/${file}`, { cwd: ws.dir, env });
}

// Its 200 units take every slot, and take a minute with file transfer.
test.skipIf(transfer)('the primes example turns 200 units into 200 checked results', async ({ ws }) => {
  expect(lines((await run(ws, 'primes/master.mjs')).stdout)).toEqual([
    `Running 200 units on the ${backend} back end.`,
    'Merged and checked 200 results: 78498 primes, the last of them 999983.',
  ]);
});

describe.concurrent('examples', () => {
  test('the search example trades messages and subresults', async ({ ws }) => {
    expect((await run(ws, 'search/master.mjs')).stdout).toContain('837799 has the longest chain: 525 numbers');
  });

  test('the sweep example collects a value for each row', async ({ ws }) => {
    const values = lines((await run(ws, 'sweep/sweep.sh')).stdout);
    expect(values).toHaveLength(4);
    expect(values).toContain('results/rate=0.05,years=30/value.txt:432.19');
  });

  test('the overnight example suspends and resumes with no master running', async ({ ws }) => {
    const { stdout } = await run(ws, 'overnight/overnight.sh');
    expect(stdout).toMatch(/ suspended /);
    const steps = stdout.match(/^step \d+/gm);
    expect(steps.length).toBeGreaterThan(1);
    expect(steps).toEqual(steps.map((_, index) => `step ${index + 1}`));
  });

  test('the portal example handles each request once', async ({ ws }) => {
    expect(lines((await run(ws, 'portal/portal.py')).stdout).sort()).toEqual([
      'request-1 = 1024',
      'request-2 = 42',
      'request-3 failed',
    ]);
    expect((await run(ws, 'portal/portal.py')).stdout).toBe('');
  });
});
