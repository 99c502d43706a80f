// Steps of memory and time: a unit that outgrows one is started again with the next, which spends no retry.
import type { Hold, Limits } from './schema.js';

export type Resource = 'memory' | 'time';

// As HTCondor's policies and sites word them, in reasons and in the expressions that reasons quote.
const NAMES: Record<Resource, RegExp> = {
  memory: /memory|ResidentSetSize|ImageSize|\bRSS\b|\bOOM\b|\bRAM\b/i,
  time: /(run|wall|job|cpu|execut\w*)[\s_-]*(clock[\s_-]*)?(time|duration)|time[\s_-]*limit|lifetime|too long|JobCurrentStart/i,
};
const OUT_OF_RESOURCES = 34;
const PAST_DURATION = [46, 47];
/** The job's policy, the execute host's and the submit host's. Other holds may quote a path or a program's words. */
const BY_POLICY = [3, 21, 26];

export function resourcesNamedIn(reason: string): Resource[] {
  return (['memory', 'time'] as const).filter((resource) => NAMES[resource].test(reason));
}

export function resourcesOutgrown({ code, reason }: Hold): Resource[] {
  // The same code stands for a full scratch disk.
  if (code === OUT_OF_RESOURCES) return /\bdisk\b/i.test(reason) && !NAMES.memory.test(reason) ? [] : ['memory'];
  if (PAST_DURATION.includes(code)) return ['time'];
  return BY_POLICY.includes(code) ? resourcesNamedIn(reason) : [];
}

/** The limits with the next step of each of these resources. Undefined if none has a step left. */
export function nextLimits(limits: Limits, outgrown: Resource[]): Limits | undefined {
  const { steps } = limits;
  if (!steps) return undefined;
  const above = (resource: Resource, now = 0): number | undefined =>
    outgrown.includes(resource) ? steps[resource].find((step) => step > now) : undefined;
  const [memoryMb, timeLimit] = [above('memory', limits.resources.memoryMb), above('time', limits.timeLimit)];
  if ((memoryMb ?? timeLimit) === undefined) return undefined;
  return {
    ...limits,
    resources: memoryMb ? { ...limits.resources, memoryMb } : limits.resources,
    timeLimit: timeLimit ?? limits.timeLimit,
  };
}

/** Whether the next step answers this hold, so that its job is to be removed. */
export function callsForNextStep(limits: Limits, hold: Hold | undefined): boolean {
  return hold !== undefined && nextLimits(limits, resourcesOutgrown(hold)) !== undefined;
}
