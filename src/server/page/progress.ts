// How many of a campaign's units had ended at each of some evenly spaced times.
import type { IndexedRow } from './rows.js';
import type { Progress } from './schemas.js';

const STEPS = 60;

/** It runs from the creation of the first unit until now, or until the last one ended if none is running. */
export function progressOf(rows: IndexedRow[], isRunning: boolean): Progress | null {
  const ended = rows.filter(({ state }) => state === 'ok' || state === 'failed' || state === 'aborted');
  if (ended.length === 0) return null;
  let [first, last] = ['~', ''];
  for (const { createdAt } of rows) if (createdAt && createdAt < first) first = createdAt;
  for (const { updatedAt } of ended) if (updatedAt && updatedAt > last) last = updatedAt;
  const start = Date.parse(first);
  const end = Math.max(start + 1000, Date.parse(last), isRunning ? Date.now() : 0);
  if (Number.isNaN(end)) return null;
  const cumulative = (some: IndexedRow[]): number[] => {
    const atStep = new Array<number>(STEPS + 1).fill(0);
    for (const { updatedAt } of some) {
      const step = Math.max(1, Math.ceil((STEPS * (Date.parse(updatedAt ?? last) - start)) / (end - start)));
      atStep[step] = (atStep[step] ?? 0) + 1;
    }
    let sum = 0;
    return atStep.map((units) => (sum += units));
  };
  return {
    start: new Date(start).toISOString(),
    end: new Date(end).toISOString(),
    ok: cumulative(ended.filter(({ state }) => state === 'ok')),
    failed: cumulative(ended.filter(({ state }) => state !== 'ok')),
  };
}
