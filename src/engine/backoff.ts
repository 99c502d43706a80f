import { isTransient } from '../backends/backend.js';
import type { Log } from '../config/logger.js';
import { messageOf } from '../errors.js';
import { sleep } from '../support/time.js';

/** DC-API's pauses between tries: each is twice the last. */
export class Backoff {
  constructor(
    /** `SubmitRetry`. */
    readonly retries: number,
    private readonly firstPauseSeconds: number,
    private readonly log: Log,
  ) {}

  /** With jitter, so that masters do not return in step. */
  pauseMs(failures: number): number {
    return this.firstPauseSeconds * 1000 * 2 ** (failures - 1) * (1 + Math.random() * 0.15);
  }

  /** Runs `work`, and up to `retries` times again for as long as the scheduler's trouble may pass. */
  async run(retries: number, signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    for (let failures = 1; ; failures += 1) {
      try {
        return await work();
      } catch (error) {
        if (!isTransient(error) || failures > retries) throw error;
        const pause = this.pauseMs(failures);
        const next = `the next is in ${(pause / 1000).toFixed(1)} s`;
        this.log('warning', `Try ${failures} of ${retries + 1} failed; ${next}. ${messageOf(error)}`);
        await sleep(pause, signal);
      }
    }
  }
}
