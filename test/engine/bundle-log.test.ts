import { expect, test } from 'vitest';
import { secondsEach } from '../../dist/engine/bundles/upkeep.js';
import { BundleLog, HOLD } from '../../dist/model/bundle-log.js';
import { emptyJobLog, holdOf } from '../../dist/model/job-log.js';
import { Removal } from '../../dist/model/verdict.js';

const executing = { ...emptyJobLog(), executingSince: 1 };
const abort = (reason) => ({ type: 'abort', reason });
const exit = (exitCode, signal = null) => ({ type: 'exit', exitCode, signal });
const endsOf = (log, count, carrier = executing) => Array.from({ length: count }, (_, n) => log.logOf(n, carrier).end);

function fold(events, requests = []) {
  const log = new BundleLog();
  for (const request of requests) log.addRequest(request);
  for (const event of ['begin 1000.5 10.50', 'worker', ...events])
    log.applyLine(/^\dm|\.\.\.$/.test(event) ? event : `${event} .`);
  return log;
}

test('each member gets its own end, times and memory, and a line that is cut short says nothing', () => {
  const log = fold([
    ...['start 0 11.00 0', 'memory 0 2049', '0m9.00s 0m9.00s', '1m0.50s 0m0.25s', 'end 0 137 no 13.50'],
    ...['start 1 14.00 0', '0m9.00s 0m9.00s', '1m1,00s 0m0,25s', 'end 1 137 yes 15.00'],
    ...['worker', 'start 2 16.00 1', 'stopping 2 time', '0m0.10s 0m0.00s', 'end 2 0 no 17.00'],
    ...['start 3 18.00 0', 'end 3 0...'],
  ]);
  expect(endsOf(log, 5)).toEqual([exit(137), exit(null, 9), abort(Removal.timeLimit), undefined, undefined]);
  expect([0, 1, 2, 3, 4].map((n) => log.logOf(n, executing))).toMatchObject([
    { endedAt: 1_003_500, usage: { wallSeconds: 2.5, cpuSeconds: 60.75, peakMemoryMb: 3, starts: 1 } },
    { usage: { wallSeconds: 1, cpuSeconds: 0.5, peakMemoryMb: 0 } },
    { usage: { cpuSeconds: 0.1 } },
    { executingSince: 1_008_000 },
    { executingSince: undefined, usage: { starts: 0 } },
  ]);
});

test('a request stops a member only once the carrier is sure to obey it', () => {
  const requests = [
    { which: 'all', members: [0, 1], reason: Removal.cancel },
    { which: 'all', members: [2], reason: HOLD },
  ];
  const cancelled = abort(Removal.cancel);
  const seen = ['start 0 11 0', 'seen 1', 'seen 2'];
  expect(endsOf(fold(['start 0 11 0'], requests), 2)).toEqual([undefined, undefined]);
  expect(endsOf(fold(seen, requests), 2)).toEqual([undefined, cancelled]);
  expect(endsOf(fold([...seen, 'stopping 0 asked', 'end 0 143 yes 12'], requests), 1)).toEqual([cancelled]);
  expect(endsOf(fold([...seen, 'end 0 0 no 12'], requests), 1)).toEqual([exit(0)]);
  const skipped = fold(['start 0 11 0', 'skip 0'], requests).logOf(0, executing);
  expect(skipped).toMatchObject({ end: cancelled, usage: { starts: 0 } });

  const log = fold([...seen, 'done'], requests);
  expect(log.logOf(2, executing)).toMatchObject({ isParked: true, hold: { byUser: true } });
  log.addRequest({ which: 'waiting', members: [1, 2], reason: Removal.requeue });
  expect(endsOf(log, 4).slice(1)).toEqual([cancelled, abort(Removal.requeue), abort(Removal.requeue)]);
});

test.for([
  ['is killed', exit(null, 9), abort(Removal.alone), abort(Removal.alone)],
  ['is removed by a policy', abort('PeriodicRemove'), abort(Removal.alone), abort(Removal.alone)],
  ['is removed by a person', abort('rm (by user a)'), abort('rm (by user a)'), abort('rm (by user a)')],
  ['is lost', { type: 'vanished' }, { type: 'vanished' }, abort(Removal.alone)],
])('a carrier that %s ends its members as the docs say', ([, end, ofRunning, ifNoneStarted]) => {
  const carrier = { ...emptyJobLog(), end };
  const log = fold(['start 0 11 0', 'end 0 0 no 12', 'start 1 12 0']);
  expect(endsOf(log, 3, carrier)).toEqual([exit(0), ofRunning, abort(Removal.requeue)]);
  expect(endsOf(fold([]), 1, carrier)).toEqual([ifNoneStarted]);
});

test("a policy's hold strands the rest even between two members, and holds them if none has started", () => {
  const carrier = { ...emptyJobLog(), hold: holdOf('Too much memory', 34) };
  expect(fold(['start 0 11 0', 'end 0 0 no 12']).logOf(1, carrier).isStranded).toBe(true);
  expect(fold([]).logOf(1, carrier).hold).toEqual(carrier.hold);
});

test('a member counts its starts across evictions, and knows the parcel that has its files', () => {
  const log = fold(['parcel 1-0', 'start 0 11 0', 'end 0 0 no 12', 'start 1 12 0', 'begin 2000 5']);
  expect([log.running, log.isWaiting(1)]).toEqual([undefined, true]);
  for (const line of ['parcel 2-0 .', 'start 1 6 0 .', 'end 1 0 no 7 .']) log.applyLine(line);
  expect(log.logOf(1, executing)).toMatchObject({ endedAt: 2_002_000, usage: { starts: 2 } });
  expect([log.parcelOf(0), log.parcelOf(1)]).toEqual([{ name: '1-0' }, { name: '2-0' }]);
});

test('a member that was running at the last look does not make its quick siblings look slow', () => {
  const after = (running) => {
    const lines = [`begin ${Date.now() / 1000 - running} 5 .`, 'start 0 5 0 .', 'end 0 0 no 5 .', 'start 1 5 0 .'];
    const log = new BundleLog();
    for (const line of lines) log.applyLine(line);
    return secondsEach({ log, carrier: executing });
  };
  expect(after(0.05)).toBeLessThanOrEqual(0);
  expect(after(10)).toBeCloseTo(5, 0);
});
