import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEntry, newHistory, openAttempt } from '../../dist/model/history.js';
import { applyEvent, emptyJobLog } from '../../dist/model/job-log.js';
import { statusOf } from '../../dist/model/status.js';
import { CANCELLED, endAttempt } from '../../dist/model/verdict.js';
import { parseUserLog } from '../../dist/userlog/index.js';
import { read, root } from '../support/workspace.ts';

const spec = { id: 'id', createdAt: 0, executable: { source: '/p' }, args: [], outputs: ['out'], retries: 1 };

/** Plays journal entries and log events as a unit's reader does, and yields the state after each. */
function* play(steps) {
  const history = newHistory(spec);
  const events = [];
  for (const { left, ...step } of steps) {
    if ('code' in step) events.push(step);
    else applyEntry(history, { at: 1, ...step });
    const attempt = openAttempt(history);
    let log = emptyJobLog();
    for (const event of attempt?.job ? events : []) applyEvent(log, attempt.job.id, event);
    const ended = log.end && { attempt, left };
    if (ended) {
      applyEntry(history, { at: 1, ...endAttempt(history, attempt, log, log.end, left) });
      log = emptyJobLog();
    }
    const status = statusOf({
      name: 'n',
      dir: '/u',
      spec,
      history,
      log,
      callActive: false,
      progress: null,
      warnings: [],
      dirOf: () => '/u',
    });
    yield { status, history, events, ended };
  }
}

const attempt = fc.integer({ min: 1, max: 3 });
const call = fc.constantFrom('a', 'a', 'a', 'b');
const cluster = fc.integer({ min: 1, max: 3 });
const step = fc.oneof(
  fc.record({ type: fc.constant('submit'), attempt, cause: fc.constantFrom('submit', 'resume', 'retry'), call }),
  fc.record({ type: fc.constant('queued'), attempt, job: fc.record({ id: cluster.map((n) => `${n}.0`), call }) }),
  fc.record({
    type: fc.constantFrom('withdrawn', 'cancel', 'suspend', 'ended'),
    attempt,
    verdict: fc.constant(CANCELLED),
  }),
  fc.record({ code: fc.constantFrom(0, 1, 4, 5, 9, 12, 13, 22, 99), cluster }),
  fc.record({ code: fc.constant(5), cluster, returnValue: fc.constantFrom(0, 0, 1, -1) }),
  fc.record({ code: fc.constant(5), cluster, signal: fc.constant(9) }),
);
const left = fc.record({
  acknowledged: fc.constantFrom(false, false, true),
  missing: fc.constantFrom([], [], ['out']),
  outputs: fc.constant([]),
});
// A step may come twice, and each state on the way is that of a truncated history.
const histories = fc
  .array(fc.tuple(step, left, fc.boolean()), { maxLength: 60, size: 'max' })
  .map((all) =>
    all.flatMap(([each, left, twice]) => Array(twice ? 2 : 1).fill({ proc: 0, time: new Date(0), ...each, left })),
  );

test('in random histories a verdict never changes, and nothing is ok that was not', () => {
  let oks = 0;
  fc.assert(
    fc.property(histories, (steps) => {
      const verdicts = new Map();
      const deserved = new Set();
      for (const { status, history, events, ended } of play(steps)) {
        for (const [number, verdict] of verdicts)
          if (JSON.stringify(history.attempts[number - 1]?.verdict) !== verdict) return false;
        for (const { number, verdict } of history.attempts) if (verdict) verdicts.set(number, JSON.stringify(verdict));
        const isEnd = ({ code, returnValue, signal }) => code === 9 || (returnValue ?? signal) !== undefined;
        const end = ended && events.find((event) => `${event.cluster}.0` === ended.attempt.job.id && isEnd(event));
        if (end?.returnValue === 0 && ended.left.missing.length === 0 && !ended.left.acknowledged)
          deserved.add(ended.attempt.number);
        if (status.result?.ok && !deserved.has(status.attempt)) return false;
        oks += Number(status.result?.ok ?? false);
      }
      return true;
    }),
    { seed: 4, numRuns: 3000 },
  );
  expect(oks).toBeGreaterThan(1000);
});

function statusAfter(events, id = `${events[0].cluster}.${events[0].proc}`) {
  const left = { acknowledged: false, outputs: ['out'], missing: [] };
  const entries = [
    { type: 'submit', attempt: 1, cause: 'submit' },
    { type: 'queued', attempt: 1, job: { id } },
  ];
  const all = [...play([...entries, ...events].map((each) => ({ ...each, left })))];
  return { ...all.at(-1).status, verdict: all.at(-1).history.attempts[0].verdict };
}

test.for([
  ['terminate-twice', { state: 'finished', result: { ok: true } }],
  ['terminate-then-abort-twice', { state: 'finished', result: { ok: true } }],
  ['abort-without-submit', { state: 'aborted' }],
  ['rm-running', { state: 'aborted', reason: expect.stringContaining('condor_rm') }],
  ['vacate-rerun', { result: { ok: true, usage: { starts: 2 } } }],
  ['shadow-killed', { result: { ok: true, usage: { starts: 2 } } }],
  ['schedd-killed', { result: { ok: true, usage: { starts: 1 } } }],
  ['signal-segv', { verdict: { signal: 11, exitCode: null } }],
])('the log %s ends as it should', ([name, expected]) => {
  expect(statusAfter(parseUserLog(read(`${root}/fixtures/userlogs/${name}.log`)))).toMatchObject(expected);
});

const event = (code, cluster, more) => ({ code, cluster, proc: 0, time: new Date(0), ...more });

test('a terminate needs no submit or execute before it, and unknown codes are passed over', () => {
  expect(statusAfter([event(77, 1), event(5, 1, { returnValue: 0 })]).result).toMatchObject({
    ok: true,
    usage: { starts: 1 },
  });
});

test("an earlier job's abort does not count, though its cluster is higher", () => {
  expect(statusAfter([event(0, 900), event(9, 900), event(0, 3), event(1, 3)], '3.0').phase).toBe('executing');
});

test('our own submit on hold is no hold', () => {
  expect(statusAfter([event(0, 1), event(12, 1, { holdCode: 15 })])).toMatchObject({ phase: 'queued', hold: null });
});

test('a job that is disconnected before its execute event says so, until HTCondor gives that execution up', () => {
  const events = [event(0, 1), event(22, 1)];
  expect(statusAfter(events)).toMatchObject({ phase: 'executing', reason: expect.stringContaining('lost touch') });
  expect(statusAfter([...events, event(24, 1)])).toMatchObject({ phase: 'queued', reason: null });
});
