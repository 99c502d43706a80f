// The released version, built from this clone's history, for tests of what it wrote and what it documented.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import { execa } from 'execa';
import { beforeEach } from 'vitest';
import { root } from './workspace.ts';

const COMMIT = 'f0136e9';
const MISSING = `The released commit ${COMMIT} is not in this clone. Fetch the whole history.`;

// A folder for each clone, since the build uses that clone's packages.
const clone = createHash('sha256').update(root).digest('hex').slice(0, 12);
export const releaseDir = `${fs.realpathSync(os.tmpdir())}/dcapi-release-${COMMIT}-${clone}`;

/** Test files that run in parallel may each build it. The first to finish renames its build into place. */
async function build() {
  const cwd = fs.mkdtempSync(`${releaseDir}.`);
  try {
    await execa('git', ['archive', '--output', `${cwd}/source.tar`, COMMIT], { cwd: root });
    await execa('tar', ['-xf', 'source.tar'], { cwd });
    fs.symlinkSync(`${root}/node_modules`, `${cwd}/node_modules`);
    await execa('npm', ['run', 'build'], { cwd });
    await fs.promises.rename(cwd, releaseDir).catch((error) => {
      if (!fs.existsSync(releaseDir)) throw error;
    });
  } finally {
    fs.rmSync(cwd, { recursive: true, force: true });
  }
}

const inClone = !(await execa('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: root, reject: false })).failed;
if (inClone && !fs.existsSync(releaseDir)) await build();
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
