// With the local back end, the supervisor is a detached process. While a file holds its command, the runner stays and
// starts it again when it has been killed. The supervisor in turn starts a runner for the jobs that it follows.
import os from 'node:os';
import * as v from 'valibot';
import type { Instance } from '../../storage/instance.js';
import { isLeased } from '../../storage/leases.js';
import type { InstancePaths } from '../../storage/paths.js';
import { createExclusive, lstat, readText, unlink } from '../../support/files.js';
import { loadExeca } from '../../support/lazy.js';
import { now } from '../../support/time.js';
import type { SupervisorCommand } from '../supervisor-command.js';

const CHECK_MS = 500;
/** A supervisor that has just been started takes its lease within this time. */
const START_MS = 2000;

const storedCommand = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ program: v.string(), args: v.array(v.string()), env: v.record(v.string(), v.string()) }),
);

export function keeperFile(paths: InstancePaths): string {
  return paths.lease(`supervisor-command-${os.hostname()}`);
}

export async function startLocalSupervisor(paths: InstancePaths, command: SupervisorCommand): Promise<void> {
  unlink(keeperFile(paths));
  createExclusive(keeperFile(paths), JSON.stringify(command));
  await spawnDetached(command, () => {});
}

/** For the supervisor itself, whose predecessor may delete the file as it leaves. Returns the function for leaving. */
export function stayKept(instance: Instance, command: SupervisorCommand): () => void {
  const file = keeperFile(instance.paths);
  const timer = setInterval(() => {
    try {
      if (!lstat(file)) createExclusive(file, JSON.stringify(command));
    } catch {
      // The instance has been deleted, or the disk is full.
    }
  }, CHECK_MS).unref();
  return () => {
    clearInterval(timer);
    stopKeeping(instance);
  };
}

/** The runner's part. */
export class SupervisorKeeper {
  #checkAt = 0;
  #wanted = false;
  #hasChild = false;

  constructor(private readonly instance: Instance) {}

  /** Returns whether a supervisor is wanted. */
  tend(): boolean {
    if (now() < this.#checkAt) return this.#wanted;
    this.#checkAt = now() + CHECK_MS;
    const { owners, paths } = this.instance;
    const written = lstat(keeperFile(paths))?.mtimeMs;
    this.#wanted = written !== undefined;
    if (written === undefined || this.#hasChild || Math.abs(Date.now() - written) < START_MS) return this.#wanted;
    if (!isLeased(owners, paths.supervisorLease)) this.#restart().catch(() => {});
    return true;
  }

  async #restart(): Promise<void> {
    const command = v.safeParse(storedCommand, readText(keeperFile(this.instance.paths)));
    if (!command.success) return stopKeeping(this.instance);
    this.#hasChild = true;
    await spawnDetached(command.output, (wasKilled) => {
      this.#hasChild = false;
      if (!wasKilled) stopKeeping(this.instance);
    });
  }
}

function stopKeeping({ owners, paths }: Instance): void {
  if (!isLeased(owners, paths.supervisorLease)) unlink(keeperFile(paths));
}

async function spawnDetached(command: SupervisorCommand, ended: (wasKilled: boolean) => void): Promise<void> {
  const { execa } = await loadExeca();
  const { program, args, env } = command;
  const child = execa(program, args, {
    env,
    extendEnv: false,
    cwd: '/',
    stdio: 'ignore',
    detached: true,
    cleanup: false,
    reject: false,
  });
  child.unref();
  child.then(({ isTerminated }) => ended(isTerminated)).catch(() => {});
}
