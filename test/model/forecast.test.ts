import { describe, expect, test } from 'vitest';
import { chooseFigures } from '../../dist/model/forecast/figures.js';
import { predict } from '../../dist/model/forecast/forecast.js';
import { measureDelays, measureFirstWait } from '../../dist/model/forecast/measure.js';
import { isPredictable } from '../../dist/model/forecast/under-way.js';

const IDEAL = { slots: 4, firstMatchSeconds: 0, cycleSeconds: 0, startsPerSecond: 1e6, submitSeconds: 0 };
const NO_DELAYS = { beforeSeconds: 0, afterSeconds: 0, memberSeconds: 0, claimSeconds: 1e9 };
const WORK = { backend: 'condor', runTimes: [100], running: [], heldSlots: 0, queued: [], unsubmitted: 40 };
const SUBMITTING = { bundling: 1, canBundle: true, calls: [200, 500], knownSeconds: 100, longestSeconds: 1200 };

function forecast(work = {}, pool = {}) {
  const figures = chooseFigures('condor', [['measured', { ...IDEAL, ...NO_DELAYS, ...pool }]]);
  return predict({ ...WORK, ...SUBMITTING, ...work }, figures);
}

describe('the simulation', () => {
  test.for([
    ['shares the work among the slots', {}, {}, 1000],
    ['waits for the first match', {}, { firstMatchSeconds: 30 }, 1030],
    ['adds the delays of each job', {}, { beforeSeconds: 7, afterSeconds: 3 }, 1100],
    ['pays them once for a bundle', { bundling: 5 }, { beforeSeconds: 10, memberSeconds: 1 }, 1028],
    ['starts jobs no faster than the schedd', { runTimes: [1] }, { startsPerSecond: 0.1 }, 391],
    ['lets running units end', { unsubmitted: 0, running: [{ elapsed: 60, waiting: 2 }] }, {}, 240],
  ])('%s', ([, work, pool, seconds]) => {
    expect(forecast(work, pool).seconds).toBeCloseTo(seconds, 0);
  });

  test('waits for a negotiation cycle only when a claim has ended', () => {
    expect(forecast({}, { cycleSeconds: 60 }).seconds).toBeCloseTo(1000, 0);
    expect(forecast({}, { cycleSeconds: 60, claimSeconds: 0 }).seconds).toBeGreaterThan(1160);
  });

  test('is repeatable, and has the expected time inside its range', () => {
    const uneven = forecast({ runTimes: [1, 20, 500] });
    expect(forecast({ runTimes: [1, 20, 500] })).toEqual(uneven);
    expect([uneven.lowSeconds < uneven.seconds, uneven.seconds < uneven.highSeconds]).toEqual([true, true]);
  });

  test('gives the time with half and double the slots', () => {
    const rounded = forecast().otherSlots.map(({ slots, seconds }) => `${slots}: ${Math.round(seconds)}`);
    expect(rounded).toEqual(['2: 2000', '8: 500']);
    const underWay = forecast({ unsubmitted: 0, heldSlots: 4, running: Array(4).fill({ elapsed: 0, waiting: 9 }) });
    expect(Math.round(underWay.otherSlots[0].seconds)).toBe(2000);
  });

  test('bundles short units, and leaves long ones alone', () => {
    const short = forecast({ runTimes: [0.1], knownSeconds: 0.1, unsubmitted: 4000 }, { beforeSeconds: 1 });
    expect(short.best.bundle).toBeGreaterThan(100);
    expect(short.best.autoSeconds).toBeLessThan(short.seconds / 5);
    expect(forecast({}, { beforeSeconds: 1 }).best.bundle).toBe(1);
    expect(forecast({ canBundle: false }).best).toBeNull();
  });
});

describe('the measurement', () => {
  // Two slots run bundles of two members of 10 s, with 1 s between members and 4 s between jobs.
  const executions = ['a', 'b'].flatMap((slot) =>
    [0, 1, 2, 3, 4, 5].map((n) => {
      const [job, member] = [n >> 1, n % 2];
      const endedAt = 130 + 25 * job + 11 * member;
      return { job: slot + job, member, slot, submittedAt: 100, endedAt, seconds: 10, wallSeconds: 10, ok: true };
    }),
  );

  test('finds the gaps between jobs and between members', () => {
    expect(measureDelays(executions, 1)).toMatchObject({ beforeSeconds: 4, afterSeconds: 0, memberSeconds: 1 });
  });

  test('does not take the wait behind unseen jobs for the wait for a first slot', () => {
    expect([measureFirstWait(executions, true), measureFirstWait(executions, false)]).toEqual([20, undefined]);
  });
});

test.for([
  ['is given for an ordinary campaign', {}, true],
  ['is not guessed if it has no slot', { running: [], heldSlots: 0 }, false],
  ['is not guessed if too few units have succeeded', { runTimes: [50, 100] }, false],
  ['is not guessed if the jobs take far longer than the others', { running: [{ elapsed: 1000, waiting: 0 }] }, false],
])('the time left %s', ([, change, expected]) => {
  const work = { runTimes: [50, 100, 150], running: [{ elapsed: 10, waiting: 0 }], heldSlots: 1 };
  expect(isPredictable({ ...work, ...change })).toBe(expected);
});
