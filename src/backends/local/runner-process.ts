import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { messageOf } from '../../errors.js';
import type { InstancePaths } from '../../storage/paths.js';
import { packageFile } from '../../support/package-file.js';

// One that has been started takes a moment to get its lease, and looks at the queue after that.
const START_MS = 300;

/** Starts the detached runner, and learns why if it fails at once. */
export class RunnerProcess {
  /** Why the last one could not start. */
  failure: string | undefined;
  /** Resolves when the last one has exited, or has had time to fail. */
  settled: Promise<void> = Promise.resolve();
  #starting = false;

  constructor(
    private readonly paths: InstancePaths,
    private readonly slots: number,
  ) {}

  start(): void {
    if (this.#starting) return;
    const { workingDirectory, instance, dir } = this.paths;
    const args = [packageFile('dist/backends/local/runner-main.js'), workingDirectory, instance, String(this.slots)];
    const env = { TZ: process.env.TZ, LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
    const runner = spawn(process.execPath, args, {
      cwd: dir,
      env,
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    let said = '';
    runner.stderr.on('data', (piece: Buffer) => {
      said = `${said}${piece}`.slice(0, 2000);
    });
    this.#starting = true;
    this.settled = new Promise((resolve) => {
      const ended = (failure: string | undefined): void => {
        [this.#starting, this.failure] = [false, failure && `The local runner cannot start. ${failure}`];
        resolve();
      };
      runner.on('error', (error) => ended(messageOf(error)));
      runner.on('close', (code) => ended(code ? said.trim() || `It exited with code ${code}.` : undefined));
      setTimeout(resolve, 10 * START_MS).unref();
    });
    setTimeout(() => (this.#starting = false), START_MS).unref();
    (runner.stderr as Socket).unref();
    runner.unref();
  }
}
