import fs from 'node:fs';
import type { Worker } from 'node:worker_threads';

const BEAT_MS = 10_000;

const IN_A_THREAD = `
  const file = process.getBuiltinModule('node:worker_threads').workerData;
  setInterval(() => process.getBuiltinModule('node:fs').utimes(file, new Date(), new Date(), () => {}), ${BEAT_MS});`;

/** Touches a file every few seconds, to show other hosts that this process lives. */
export class Heartbeat {
  readonly #timer: NodeJS.Timeout;
  #thread: Worker | undefined;

  constructor(private readonly file: string) {
    this.#timer = setInterval(() => fs.utimes(file, new Date(), new Date(), () => {}), BEAT_MS).unref();
  }

  /** For a process that runs the user's code, which may block the event loop for minutes. */
  beatInThread(): void {
    if (this.#thread) return;
    const { Worker } = process.getBuiltinModule('node:worker_threads');
    this.#thread = new Worker(IN_A_THREAD, { eval: true, workerData: this.file, execArgv: [], env: {} });
    // Where no thread can start, the timer still beats.
    this.#thread.on('error', () => {}).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    void this.#thread?.terminate();
  }
}
