// Builds the released version from this clone's history. The benchmark uses it too, so it must not import vitest.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

const COMMIT = 'f0136e9';
export const MISSING = `The released commit ${COMMIT} is not in this clone. Fetch the whole history.`;

const root = fileURLToPath(new URL('../..', import.meta.url)).replace(/\/$/, '');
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

/** Resolves with false if this clone lacks the commit. */
export async function buildRelease() {
  const { failed } = await execa('git', ['cat-file', '-e', `${COMMIT}^{commit}`], { cwd: root, reject: false });
  if (!failed && !fs.existsSync(releaseDir)) await build();
  return !failed;
}
