// Helpers for the tests of bundles.
import fs from 'node:fs';
import { expect } from 'vitest';
import { note } from './jobs.ts';
import { read, sh } from './workspace.ts';

/** Submits the specs, and checks that they share one job. */
export async function submitBundle(master, specs) {
  const units = await master.submit(specs.map((spec) => ({ bundle: specs.length, ...spec })));
  expect(await jobsOf(units)).toHaveLength(1);
  return units;
}

/** The jobs of the units' first attempts. */
export async function jobsOf(units) {
  const details = await Promise.all(units.map((unit) => unit.details()));
  return [...new Set(details.map(({ attempts }) => attempts[0].jobId))];
}

/** A unit that notes each of its starts, and prints its name at the end. */
export const noting = (ws, name, script = ':', more = {}) => sh(`${note(ws, name)}; ${script}; echo ${name}`, more);

export function parentOf(pid) {
  return Number(/^PPid:\s*(\d+)/m.exec(read(`/proc/${pid}/status`))[1]);
}

/** Changes an installed script, which dcapi then leaves as it is. */
export function editScript(ws, kind, edit) {
  const scripts = `${ws.dir}/.dcapi-test/scripts`;
  const name = fs.readdirSync(scripts).find((each) => each.startsWith(`_dcapi_${kind}_`));
  fs.writeFileSync(`${scripts}/${name}`, edit(read(`${scripts}/${name}`)));
}
