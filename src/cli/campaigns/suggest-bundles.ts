// Says once that a sweep's units are short enough for bundles.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Master, WorkUnit } from '../../index.js';
import type { Output } from '../output/output.js';
import { fineDuration } from '../output/text.js';

const FIRST_PAUSE_MS = 2000;
const LONGEST_PAUSE_MS = 30_000;

/** Looks now and then, and a last time when `ended` aborts. It never rejects. */
export async function suggestBundles(
  out: Output,
  master: Master,
  units: WorkUnit[],
  ended: AbortSignal,
): Promise<void> {
  const since = new Date(performance.timeOrigin);
  for (let pause = FIRST_PAUSE_MS; !ended.aborted; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    await sleep(pause, undefined, { signal: ended }).catch(() => {});
    const seconds = await master.shortRunTime(units, since).catch(() => null);
    if (seconds === null) continue;
    const time = seconds < 0.01 ? 'under 10 ms' : `about ${fineDuration(seconds)}`;
    return out.say(`These units take ${time} each. Next time, add --bundle auto to run many in one job.`);
  }
}
