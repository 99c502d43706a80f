import os from 'node:os';
import { expect, inject, test } from 'vitest';
import { play } from '../model/model.mjs';
import { backend } from '../support/workspace.ts';

test('after random edits, runs, kills and interruptions, every result is what a run by hand gives', async () => {
  const parent = inject('poolDetails')?.work ?? os.tmpdir();
  // This seed has every kind of action in its few steps.
  const { faults, story, figures } = await play({ backend, parent, steps: 14, seed: 31664 });
  expect(faults, story.join('\n')).toEqual([]);
  expect(figures.compared).toBeGreaterThan(4);
  expect(figures.startsInBundles).toBeGreaterThan(0);
});
