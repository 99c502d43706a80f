// Reads resources and time limits as users write them, alone or as a list of steps.
import { DcapiError } from '../errors.js';
import type { Limits } from './schema.js';
import { checkResources, checkTimeLimit, quoted, type Resources, refuse, type Steps } from './spec.js';

export interface Room {
  resources?: Resources | undefined;
  timeLimit?: Steps | undefined;
}

export type CheckedRoom = Pick<Limits, 'resources' | 'timeLimit' | 'steps'>;

const MOST_STEPS = 20;

export function checkRoom({ resources = {}, timeLimit }: Room): CheckedRoom {
  const memory = checkSteps('memory', resources.memory, (step) => checkResources({ memory: step }).memoryMb);
  const time = checkSteps('timeLimit', timeLimit, checkTimeLimit);
  return {
    resources: checkResources(memory.length > 1 ? { ...resources, memory: memory[0] } : resources),
    timeLimit: time[0],
    steps: memory.length > 1 || time.length > 1 ? { memory, time } : undefined,
  };
}

/** `limits` with what `room` names replaced. Steps that it does not name stay. */
export function withRoom(limits: Limits, { resources, timeLimit, steps }: CheckedRoom): Limits {
  const memory = (resources.memoryMb ? steps : limits.steps)?.memory ?? [];
  const time = (timeLimit ? steps : limits.steps)?.time ?? [];
  return {
    ...limits,
    resources: { ...limits.resources, ...resources },
    timeLimit: timeLimit ?? limits.timeLimit,
    steps: memory.length + time.length > 0 ? { memory, time } : undefined,
  };
}

/** For a job that stays in the queue, and so can get one size only. */
export function checkSingleRoom(resources: Resources): Limits['resources'] {
  const room = checkRoom({ resources });
  if (!room.steps) return room.resources;
  throw new DcapiError('BAD_ARGUMENT', 'A release takes one size of memory. A retry takes a list of steps.');
}

function checkSteps(
  what: string,
  given: Steps | undefined,
  check: (step: number | string) => number | undefined,
): number[] {
  if (given === undefined) return [];
  const written = typeof given === 'string' ? given.split(',').map((step) => step.trim()) : [given].flat();
  const bad = (why: string): never => refuse(`Bad ${what} ${quoted(String(given))}: ${why}.`);
  if (written.length === 0 || written.length > MOST_STEPS) bad(`expected 1 to ${MOST_STEPS} steps`);
  // In 1,5GB and 1,024 the comma is part of a number.
  const isBare = written.map((step) => /^[\d.]+$/.test(String(step)));
  if (typeof given === 'string' && (new Set(isBare).size > 1 || /,0\d|^\d{1,2},\d{3}$/.test(given)))
    bad('a comma separates steps. Give each step its unit, and write a fraction with a point');
  const steps = written.map((step) => check(step) ?? 0);
  if (steps.some((step, index) => step <= (steps[index - 1] ?? 0))) bad('each step must be larger than the last');
  return steps;
}
