// Waits for units and reports how they ended: the second half of `run`, `wait` and `--wait`.
import { hasCode } from '../errors.js';
import { countStatuses, hasFailed, isSettled, type Status, type WorkUnit } from '../index.js';
import { paced, throwIfAborted } from '../support/time.js';
import { suggestBundles } from './campaigns/suggest-bundles.js';
import { Exit } from './exit.js';
import { EarlyResults } from './output/early-results.js';
import {
  describeRejections,
  groupRejections,
  labelOf,
  lastStderrLine,
  safeLine,
  sentence,
  shellWord,
  shortId,
  stateWord,
  summaryOf,
} from './output/text.js';
import { reportProgress } from './progress.js';
import type { Selected } from './select.js';
import type { Session } from './session.js';

const FAILURES_LISTED = 10;

export interface WaitOptions {
  collect?: string | undefined;
  /** Prints a single unit's output while it runs, and resolves when the unit is settled. */
  streamOutput?: (() => Promise<void>) | undefined;
  /** Whether the same command again would find the same units. */
  repeatable?: boolean;
  /** Whether to say so if the units are short enough for bundles. */
  suggestsBundles?: boolean;
}

export async function waitAndReport(session: Session, units: WorkUnit[], options: WaitOptions = {}): Promise<void> {
  const { out } = session;
  const done = new AbortController();
  const master = await session.master();
  const latest = new Map<string, Status>();
  const results = new EarlyResults(out);
  const progress = Promise.all([
    reportProgress(out, master, units, done.signal, latest),
    out.json && results.follow(units, latest, done.signal),
    options.suggestsBundles && !out.json && suggestBundles(out, master, units, done.signal),
  ]);
  let settled: Selected[];
  try {
    await options.streamOutput?.();
    settled = await allSettled(session, units);
  } catch (error) {
    done.abort();
    await progress;
    if (!session.signal.aborted) throw error;
    const current = out.json || options.collect !== undefined ? await currentStatuses(units) : [];
    if (out.json) results.printRest(current.map(({ status }) => status));
    session.report(error);
    // After an abort this copies nothing, and only removes what earlier versions of these rows left.
    await collectIfAsked(session, current, options.collect);
    return out.say(await howToReturn(units, options.repeatable ?? false));
  }
  done.abort();
  await progress;

  const statuses = settled.map(({ status }) => status);
  if (out.json || !(options.streamOutput || process.stdout.isTTY)) results.printRest(statuses);
  const unsuccessful = statuses.filter(({ result }) => !result?.ok);
  const groups = groupRejections(unsuccessful);
  for (const group of groups.slice(0, FAILURES_LISTED))
    out.say(group.length > 1 ? sentence(describeRejections(group)) : describeFailure(group[0], !options.streamOutput));
  if (groups.length > FAILURES_LISTED) out.say(`… and ${groups.slice(FAILURES_LISTED).flat().length} more.`);
  if (!options.streamOutput) out.say(`${summaryOf(countStatuses(statuses))}.`);
  await collectIfAsked(session, settled, options.collect);
  if (!out.json) for (const text of await mistakesOf(settled)) out.say(text);
  if (unsuccessful.length > 0)
    out.say(`Run \`${`dcapi why ${shortSelector(unsuccessful) ?? ''}`.trim()}\` to see the causes and what to do.`);
  for (const status of unsuccessful)
    session.exit(hasFailed(status) || status.blocked || status.state === 'unknown' ? Exit.failed : Exit.stopped);
  // An abort cuts collecting short.
  if (options.collect !== undefined) throwIfAborted(session.signal);
}

/** The common mistakes behind the failures that are listed, each once and with its fix. */
async function mistakesOf(units: Selected[]): Promise<Set<string>> {
  const texts = new Set<string>();
  for (const { unit, status } of units.filter(({ status }) => hasFailed(status)).slice(0, FAILURES_LISTED)) {
    const mistake = await (await import('./mistakes/mistakes.js')).findMistake(unit, status);
    if (mistake) texts.add(`${mistake.text} ${mistake.fix}`);
  }
  return texts;
}

async function collectIfAsked(session: Session, units: Selected[], dir: string | undefined): Promise<void> {
  if (dir !== undefined) await (await import('./collect/collect.js')).collect(session, units, dir);
}

/** Leaves out the units that cannot be read. */
async function currentStatuses(units: WorkUnit[]): Promise<Selected[]> {
  const current: Selected[] = [];
  await paced(units, async (unit) => {
    const status = await unit.status().catch(() => undefined);
    if (status) current.push({ unit, status });
  });
  return current;
}

/** A unit that was held or suspended may be running again by the time the last one is settled. */
async function allSettled(session: Session, units: WorkUnit[]): Promise<Selected[]> {
  const left = new Set(units);
  const unlessGone = async (unit: WorkUnit, status: Promise<Status>): Promise<Selected[]> => {
    try {
      return [{ unit, status: await status }];
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND')) throw error;
      session.report(error, unit);
      left.delete(unit);
      return [];
    }
  };
  const first = await (await session.master()).waitAll(units, { signal: session.signal }).catch((error: unknown) => {
    if (!hasCode(error, 'NOT_FOUND')) throw error;
  });
  if (first?.every(({ result }) => result?.ok))
    return units.map((unit, index) => ({ unit, status: first[index] as Status }));
  for (;;) {
    const now: Selected[] = [];
    for (const unit of left) now.push(...(await unlessGone(unit, unit.status())));
    const moving = now.filter(({ status }) => !isSettled(status));
    if (moving.length === 0) return now;
    await Promise.all(moving.map(({ unit }) => unlessGone(unit, unit.wait({ signal: session.signal }))));
  }
}

function describeFailure(status: Status, withStderr: boolean): string {
  const lastLine = withStderr ? lastStderrLine(status) : undefined;
  const which = withStderr ? `${shortId(status)} (${safeLine(labelOf(status)).slice(0, 40)})` : shortId(status);
  const head = `${which} ${hasFailed(status) ? '' : 'is '}${stateWord(status)}${status.reason ? `: ${status.reason}` : ''}`;
  return lastLine ? `${sentence(head)}\n  ${lastLine}` : sentence(head);
}

/** The shortest way to name these units on a command line, if there is one. */
function shortSelector(units: (WorkUnit | Status)[]): string | undefined {
  const tag = units[0]?.tag;
  if (units.length <= 3) return units.map(shortId).join(' ');
  return tag && units.every((unit) => unit.tag === tag) ? `--tag ${shellWord(tag)}` : undefined;
}

async function whatGoesOn(units: WorkUnit[]): Promise<string> {
  const running = `${units.length === 1 ? 'The job is' : 'The jobs are'} still running.`;
  let waiting = 0;
  for (const unit of units) {
    const phase = (await unit.status().catch(() => undefined))?.phase;
    if (phase === 'waiting') waiting += 1;
    else if (phase) return running;
  }
  if (waiting === 0) return running;
  return waiting === 1
    ? 'The unit still waits for its upstream units, and has no job yet.'
    : `${waiting} units still wait for their upstream units, and have no jobs yet.`;
}

async function howToReturn(units: WorkUnit[], repeatable: boolean): Promise<string> {
  const selector = shortSelector(units);
  const back = repeatable && units.length > 1 ? 'run the same command again' : `dcapi wait ${selector ?? ''}`;
  const cancel = selector ?? '--all, which cancels every unit here';
  return `${await whatGoesOn(units)}\n  To come back: ${back.trim()}\n  To cancel: dcapi cancel ${cancel}`;
}
