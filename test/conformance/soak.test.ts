import { expect, inject, test } from 'vitest';
import { soak } from '../soak/soak.mjs';

test('the short soak finds no fault', { timeout: 600_000 }, async () => {
  const where = inject('pool') === 'shared' ? 'condor' : inject('pool');
  const { faults, figures } = await soak({ where, units: 80, kills: 16, minutes: 8 });
  expect(faults).toEqual([]);
  expect(figures.events).toBeGreaterThan(80);
  expect(figures.fixedMembers).toBeGreaterThan(0);
  expect(figures.autoMembers).toBeGreaterThan(0);
});
