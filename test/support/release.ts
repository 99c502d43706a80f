// The released version, built from this clone's history, for tests of what it wrote and what it documented.
import { execa } from 'execa';
import { beforeEach } from 'vitest';
import { buildRelease, MISSING, releaseDir } from './release-build.mjs';

export { releaseDir };

const inClone = await buildRelease();
if (!inClone && process.env.CI) throw new Error(MISSING);
if (!inClone) console.warn(`Skipping the tests that need the release. ${MISSING}`);
beforeEach(({ skip }) => skip(!inClone, MISSING));

/** As `ws.open`, with the release's library. */
export async function openRelease(ws, options = {}) {
  const { Master } = await import(`${releaseDir}/dist/index.js`);
  const master = await Master.open({ config: ws.config, ...options });
  ws.masters.push(master);
  return master;
}

/** As `ws.dcapi`, with the release's command. */
export function runRelease(ws, args) {
  return execa(process.execPath, [`${releaseDir}/dist/bin/dcapi.cjs`, ...args], { cwd: ws.dir, reject: false });
}
