// What HTCondor's configuration on this host says about the pace of matching and starting jobs.
import type { Known } from '../../model/forecast/figures.js';
import type { Tools } from './tools.js';

const KNOBS = ['NEGOTIATOR_INTERVAL', 'NEGOTIATOR_CYCLE_DELAY', 'CLAIM_WORKLIFE', 'JOB_START_COUNT', 'JOB_START_DELAY'];

export async function configuredTiming(tools: Tools, signal?: AbortSignal): Promise<Known> {
  const { values } = await tools.knobs(KNOBS, signal);
  const [interval, delay, claim, startCount = 1, startDelay] = KNOBS.map((knob) =>
    /^-?\d+$/.test(values[knob] ?? '') ? Number(values[knob]) : undefined,
  );
  return {
    cycleSeconds: interval === undefined ? undefined : Math.max(interval, delay ?? 0),
    // A new job asks for a cycle, which comes once the delay since the last one has passed.
    firstMatchSeconds: delay === undefined ? undefined : delay / 2,
    // A negative life means that a claim never ends.
    claimSeconds: claim !== undefined && claim < 0 ? Number.MAX_SAFE_INTEGER : claim,
    startsPerSecond: startDelay && startDelay > 0 ? Math.max(1, startCount) / startDelay : undefined,
  };
}
