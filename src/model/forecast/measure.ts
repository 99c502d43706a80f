// Works out a pool's delays from the executions that it has finished.
import { type Group, groupBy, highest } from '../../support/collections.js';
import { type Known, mean, quantile } from './figures.js';

/** One run of a unit's program. Times are seconds since 1970. */
export interface Execution {
  /** The same for the members of a bundle. */
  job: string;
  /** Its place in its bundle, if it had one. */
  member: number | undefined;
  slot: string;
  submittedAt: number;
  endedAt: number;
  seconds: number;
  /** From the execute event to the terminate event. */
  wallSeconds: number;
  ok: boolean;
}

interface Span {
  slot: string;
  submittedAt: number;
  start: number;
  end: number;
  /** False for a bundle whose first members are not in the sample. */
  hasStart: boolean;
}

const FEWEST = 3;

/** `slotsPerName` is 1 on a pool. The local back end has one name for all its slots. */
export function measureDelays(executions: Execution[], slotsPerName: number): Known {
  const jobs = [...groupBy(executions, ({ job }) => job).values()];
  const spans = spansOf(executions);
  const gap = typical(jobGaps(spans, slotsPerName));
  const singles = executions.filter(({ member }) => member === undefined);
  // The log has whole seconds, so only the mean says anything. Its error moves time between before and after.
  const beyond = singles.length > 0 ? mean(singles.map(({ wallSeconds, seconds }) => wallSeconds - seconds)) : 0;
  const after = Math.max(0, Math.min(beyond, gap ?? 0));
  return {
    beforeSeconds: gap === undefined ? undefined : gap - after,
    afterSeconds: gap === undefined ? undefined : after,
    memberSeconds: typical(jobs.flatMap(memberGaps)),
    startsPerSecond: startRate(spans, slotsPerName),
  };
}

/**
 * The wait of the jobs that were submitted while none of the others was queued or running. Unless these are all the
 * executions that there are, the first may have waited behind any number of others.
 */
export function measureFirstWait(executions: Execution[], areAll: boolean): number | undefined {
  const waits: number[] = [];
  let busyUntil = areAll ? 0 : undefined;
  for (const { submittedAt, start, end, hasStart } of spansOf(executions)) {
    if (hasStart && busyUntil !== undefined && submittedAt > busyUntil) waits.push(Math.max(0, start - submittedAt));
    busyUntil = Math.max(busyUntil ?? 0, end);
  }
  return waits.length > 0 ? quantile(waits, 0.5) : undefined;
}

export function runTimesOf(executions: Execution[]): number[] {
  return executions.filter(({ ok }) => ok).map(({ seconds }) => seconds);
}

function startOf({ endedAt, seconds }: Execution): number {
  return endedAt - seconds;
}

function spansOf(executions: Execution[]): Span[] {
  return [...groupBy(executions, ({ job }) => job).values()].map(spanOf).sort((a, b) => a.start - b.start);
}

function spanOf(members: Group<Execution>): Span {
  const { slot, submittedAt } = members[0];
  return {
    slot,
    submittedAt,
    start: Math.min(...members.map(startOf)),
    end: highest(members.map(({ endedAt }) => endedAt)),
    hasStart: members.some(({ member }) => !member),
  };
}

function memberGaps(members: Execution[]): number[] {
  const byPlace = new Map(members.map((each) => [each.member, each]));
  return members.flatMap((each) => {
    const previous = each.member ? byPlace.get(each.member - 1) : undefined;
    return previous ? startOf(each) - previous.endedAt : [];
  });
}

/** From the end of one job to the start of the next in that slot, if the next was in the queue by then. */
function jobGaps(spans: Span[], slotsPerName: number): number[] {
  return [...groupBy(spans, ({ slot }) => slot).values()].flatMap((inSlot) => {
    const ends = inSlot.map(({ end }) => end).sort((a, b) => a - b);
    return inSlot.flatMap(({ start, submittedAt, hasStart }, index) => {
      const freed = ends[index - slotsPerName];
      return hasStart && freed !== undefined && submittedAt < freed ? start - freed : [];
    });
  });
}

/** The fastest that the pool has filled its slots. */
function startRate(spans: Span[], slotsPerName: number): number | undefined {
  const starts = spans.filter(({ hasStart }) => hasStart).map(({ start }) => start);
  const wave = Math.min(starts.length, slotsPerName * new Set(spans.map(({ slot }) => slot)).size) - 1;
  if (wave < FEWEST) return undefined;
  const shortest = Math.min(...starts.slice(wave).map((start, index) => start - (starts[index] ?? 0)));
  return wave / Math.max(shortest, 0.01);
}

/** The mean, without the gaps in which the slot was probably doing other work. */
function typical(gaps: number[]): number | undefined {
  if (gaps.length < FEWEST) return undefined;
  const longest = 5 * Math.max(0, quantile(gaps, 0.5)) + 1;
  return Math.max(0, mean(gaps.filter((gap) => gap <= longest)));
}
