// One simulated run of a campaign. The same arguments give the same time.
import { mean, type PoolFigures } from './figures.js';
import type { SimulatedJob } from './jobs.js';
import { seededRandom } from './random.js';
import { type Slot, SlotHeap } from './slot-heap.js';

export interface RunningJob {
  /** How long its current unit has run. */
  elapsed: number;
  /** The members that come after that unit. */
  waiting: number;
}

export interface Scenario {
  pool: PoolFigures;
  /** The run times to draw from, shortest first. There must be at least one. */
  runTimes: number[];
  running: RunningJob[];
  /** How many slots the campaign holds now, with those that are between two jobs. */
  heldSlots: number;
  jobs: SimulatedJob[];
  /** Members are taken back from a bundle that has this much work waiting. Undefined if they never are. */
  takeBackSeconds: number | undefined;
}

const MOST_TAKEN_BACK = 200;

/** The seconds until the last unit has ended. */
export function simulate(scenario: Scenario, seed: number): number {
  const { pool, runTimes, running, heldSlots, jobs } = scenario;
  if (running.length + jobs.length === 0) return 0;
  const random = seededRandom(seed);
  const draw = (from: number): number => runTimes[from + Math.floor(random() * (runTimes.length - from))] ?? 0;
  const members = (count: number): number => {
    let seconds = count * pool.memberSeconds;
    for (let n = 0; n < count; n += 1) seconds += draw(0);
    return seconds;
  };
  const phase = random() * pool.cycleSeconds;
  const nextCycle = (time: number): number =>
    pool.cycleSeconds > 0 ? phase + Math.ceil((time - phase) / pool.cycleSeconds) * pool.cycleSeconds : time;

  const busy = running.map(({ elapsed, waiting }): Slot => {
    const longer = runTimes.findIndex((seconds) => seconds > elapsed);
    // A unit that has outlasted all the others is taken to be two thirds done.
    const rest = longer < 0 ? elapsed / 2 : draw(longer) - elapsed;
    return { freeAt: rest + members(waiting) + pool.afterSeconds, claimedAt: -elapsed, divisibleAt: rest };
  });
  const firstMatch = (jobs[0]?.queuedAt ?? 0) + pool.firstMatchSeconds;
  const idle = Array.from(
    { length: Math.max(0, Math.min(pool.slots - busy.length, jobs.length)) },
    (_, n): Slot => ({ freeAt: busy.length + n < heldSlots ? 0 : firstMatch, claimedAt: undefined, divisibleAt: 0 }),
  );
  // With fewer slots than running jobs, those that are over the number end and take no other.
  const heap = new SlotHeap([...busy.slice(0, pool.slots), ...idle]);

  let nextStart = 0;
  for (const { units, queuedAt } of jobs) {
    const slot = heap.first;
    let matched = Math.max(slot.freeAt, queuedAt);
    // The schedd gives up a claim that is too old, or for which it has no job.
    if (slot.claimedAt !== undefined && (queuedAt > slot.freeAt || matched - slot.claimedAt >= pool.claimSeconds)) {
      matched = nextCycle(matched);
      slot.claimedAt = undefined;
    }
    slot.claimedAt ??= matched;
    const start = Math.max(matched, nextStart);
    nextStart = start + 1 / pool.startsPerSecond;
    slot.divisibleAt = start + pool.beforeSeconds + draw(0);
    slot.freeAt = slot.divisibleAt + members(units - 1) + pool.afterSeconds;
    heap.sinkFirst();
  }
  const slots = [...heap.slots, ...busy.slice(pool.slots)];
  takeBack(slots, scenario);
  return slots.reduce((last, { freeAt }) => Math.max(last, freeAt), 0);
}

/** As engine/bundles/upkeep.ts does it: an idle slot gets the later half of the bundle that has the most left. */
function takeBack(slots: Slot[], { pool, runTimes, takeBackSeconds }: Scenario): void {
  if (takeBackSeconds === undefined) return;
  const restart = pool.firstMatchSeconds + pool.beforeSeconds;
  const unitSeconds = mean(runTimes);
  for (let round = 0; round < MOST_TAKEN_BACK; round += 1) {
    const idle = slots.reduce((a, b) => (b.freeAt < a.freeAt ? b : a));
    const last = slots.reduce((a, b) => (b.freeAt > a.freeAt ? b : a));
    const waiting = last.freeAt - pool.afterSeconds - Math.max(last.divisibleAt, idle.freeAt + unitSeconds);
    if (waiting <= takeBackSeconds + restart) return;
    last.freeAt -= waiting / 2;
    idle.divisibleAt = idle.freeAt + restart + unitSeconds;
    idle.freeAt += restart + waiting / 2 + pool.afterSeconds;
  }
}
