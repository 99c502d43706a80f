import { afterAll, beforeAll, inject, vi } from 'vitest';
import { startPool } from '../pool/pool.mjs';
import { test, Workspace } from './workspace.ts';

/** Gives a file's tests a pool of their own, which they may break. Returns their `test`, which also offers `pool`. */
export function withOwnPool(options) {
  let pool = null;
  beforeAll(async () => {
    if (!inject('poolDetails')) return;
    pool = await startPool(options);
    for (const [name, value] of Object.entries(pool.env)) vi.stubEnv(name, value);
  });
  afterAll(() => pool?.stop());
  return test.extend({
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern
    pool: ({}, use) => use(pool),
    ws: async ({ pool }, use) => {
      const workspace = new Workspace(pool.work);
      await use(workspace);
      await workspace.dispose();
    },
  });
}
