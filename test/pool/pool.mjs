// Starts private HTCondor pools, for the tests, the soak and the benchmark.
import fs from 'node:fs';
import os from 'node:os';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { read } from '../support/read.mjs';

const script = fileURLToPath(new URL('condor-pool', import.meta.url));

/**
 * With `transfer`, the slots have another file system domain, and an empty file system hides `pool.work` from jobs.
 * `pool.env` points HTCondor's tools at the pool.
 */
export async function startPool({ transfer = false, config = '' } = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync(`${os.tmpdir()}/dcapi-pool-`));
  const work = `${dir}/work`;
  fs.mkdirSync(work);
  const hide = `exec unshare --map-root-user --mount bash -c 'mount -t tmpfs none "$0" && exec "$@"' ${work} "$@"`;
  fs.writeFileSync(`${dir}/hide`, `#!/bin/bash\n${hide}\n`, { mode: 0o755 });
  const apart = `STARTD.FILESYSTEM_DOMAIN = apart\nSTARTER.FILESYSTEM_DOMAIN = apart\nUSER_JOB_WRAPPER = ${dir}/hide\n`;
  fs.writeFileSync(`${dir}/extra`, `${transfer ? apart : ''}${config}\n`);
  const stop = async () => {
    await execa(script, ['stop', dir], { reject: false });
    fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  };
  try {
    await execa(script, ['start', dir, `${dir}/extra`]);
  } catch (error) {
    await stop();
    throw new Error(`No HTCondor pool can be started here: ${error.stderr || error.message}`);
  }
  return { dir, work, env: { CONDOR_CONFIG: `${dir}/condor_config`, PATH: `${dir}/bin:${process.env.PATH}` }, stop };
}

/** The pids of a pool's daemons of one kind, such as `condor_schedd`, found among the descendants of its master. */
export function daemonsOf(pool, name) {
  const below = (pid) =>
    (read(`/proc/${pid}/task/${pid}/children`).match(/\d+/g) ?? []).flatMap((child) => [child, ...below(child)]);
  const master = read(`${pool.dir}/run/master.pid`).trim();
  return below(master)
    .filter((pid) => read(`/proc/${pid}/comm`).trim() === name)
    .map(Number);
}
