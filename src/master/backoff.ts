import { mayPass } from '../backend/backend.js';
import { messageOf } from '../errors.js';
import { sleep } from '../support/time.js';
import type { Context } from './context.js';

/** DC-API's pause after the given number of failures, with jitter, so that masters do not return in step. */
export function pauseMs({ config }: Context, failures: number): number {
  return config.setting('SubmitRetrySleepTime') * 1000 * 2 ** (failures - 1) * (1 + Math.random() * 0.15);
}

/** Runs `work`, and up to `retries` times again for as long as the scheduler's trouble may pass. */
export async function withBackoff(
  context: Context,
  retries: number,
  signal: AbortSignal,
  work: () => Promise<void>,
): Promise<void> {
  for (let failures = 1; ; failures += 1) {
    try {
      return await work();
    } catch (error) {
      if (!mayPass(error) || failures > retries) throw error;
      const pause = pauseMs(context, failures);
      context.log(
        'warning',
        `Try ${failures} of ${retries + 1} failed; the next is in ${(pause / 1000).toFixed(1)} s. ${messageOf(error)}`,
      );
      await sleep(pause, signal);
    }
  }
}
