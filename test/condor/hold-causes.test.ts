import { execa } from 'execa';
import { expect } from 'vitest';
import { test } from '../support/workspace.ts';

test('holds that differ only in their slot and folder are one cause', async ({ ws, master }) => {
  for (const slot of ['slot1_1@east', 'slot1_2@west']) {
    const unit = await ws.queued(master);
    const reason = `Error from ${slot}: Cannot open ${unit.dir}/data`;
    await execa('condor_hold', ['-reason', reason, (await unit.status()).jobId]);
    await unit.wait();
  }
  expect((await ws.dcapi(['status'])).stdout).toContain('2 × held: Cannot open data');
  expect((await ws.dcapi(['why'])).stdout).toMatch(/^2 units: Held by .* Cannot open data/);
});
