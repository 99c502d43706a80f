// Prints progress and warnings while a command waits for units.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Counts,
  countStatuses,
  isSettled,
  type Master,
  type Phase,
  type Status,
  type WorkUnit,
} from '../index.js';
import { paced } from '../support/time.js';
import type { Output } from './output/output.js';
import { duration, safeLine, sentence, shortId } from './output/text.js';

const PLAIN_LINE_MS = 5000;
// Asking why a job is idle makes the tools fetch every slot of the pool, so it is done ever more rarely.
const FIRST_CHECK_MS = 2000;
const LONGEST_CHECK_MS = 300_000;
const CHECKED_AT_ONCE = 3;

/** Runs until the signal aborts, and never rejects. It keeps each unit's latest status in `statuses`. */
export async function reportProgress(
  out: Output,
  master: Master,
  units: WorkUnit[],
  signal: AbortSignal,
  statuses: Map<string, Status> = new Map(),
): Promise<void> {
  const follow = async (): Promise<void> => {
    const said = new Set<string>();
    for await (const status of master.watch({ units, signal })) {
      statuses.set(status.id, status);
      if (status.phase === 'waiting' && !status.blocked && status.reason && !said.has(status.phase)) {
        said.add(status.phase);
        if (!out.json) out.say(`${shortId(status)}: ${sentence(status.reason)}`);
      }
      // An executing unit has a reason only if something is in its way.
      if (status.phase !== 'executing' || !status.reason || said.has(status.reason)) continue;
      said.add(status.reason);
      out.warn(`${shortId(status)}: ${sentence(status.reason)}`);
    }
  };
  const counting = units.length > 1 && !out.json;
  await Promise.allSettled([
    follow(),
    counting && showCounts(out, statuses, units.length, signal),
    warnOfUnmatchable(out, units, statuses, signal),
  ]);
  out.endProgress();
}

async function showCounts(
  out: Output,
  statuses: Map<string, Status>,
  total: number,
  signal: AbortSignal,
): Promise<void> {
  let first: { at: number; settled: number } | undefined;
  let last = { at: 0, text: '' };
  for (;;) {
    await sleep(100 + total / 20, undefined, { signal });
    if (statuses.size < total) continue;
    const settled = [...statuses.values()].filter(isSettled).length;
    first ??= { at: Date.now(), settled };
    const text = countsLine(countStatuses(statuses.values()));
    const left =
      settled - first.settled < 2
        ? ''
        : `; about ${duration((((Date.now() - first.at) / 1000) * (total - settled)) / (settled - first.settled))} left`;
    if ((await out.progress(text + left)) || text === last.text || Date.now() - last.at < PLAIN_LINE_MS) continue;
    out.say(text + left);
    last = { at: Date.now(), text };
  }
}

function countsLine({
  ok,
  total,
  failed,
  executing,
  suspending,
  queued,
  submitting,
  waiting,
  held,
  suspended,
}: Counts): string {
  const parts = Object.entries({
    failed,
    executing: executing + suspending,
    queued: queued + submitting,
    waiting,
    held,
    suspended,
  });
  return [
    `${ok}/${total} done`,
    ...parts.filter(([, count]) => count > 0).map(([word, count]) => `${count} ${word}`),
  ].join(', ');
}

/** The units of one tag mostly wait for the same units, so one of each is asked. */
async function queuedBefore(waiting: WorkUnit[]): Promise<WorkUnit[]> {
  const queued: WorkUnit[] = [];
  const seen = new Set<string>();
  for (const dependent of new Map(waiting.toReversed().map((unit) => [unit.tag, unit])).values()) {
    // Its own upstream units came with those of a later step.
    if (seen.has(dependent.id)) continue;
    await paced(await dependent.waitsFor(), async (unit) => {
      if (!seen.has(unit.id) && (await unit.status()).phase === 'queued') queued.push(unit);
      seen.add(unit.id);
    });
  }
  return queued;
}

async function warnOfUnmatchable(
  out: Output,
  units: WorkUnit[],
  statuses: Map<string, Status>,
  signal: AbortSignal,
): Promise<void> {
  const checked = new Set<string>();
  const said = new Set<string>();
  let pause = FIRST_CHECK_MS;
  let dueAt = 0;
  let idle = false;
  for (;;) {
    await sleep(FIRST_CHECK_MS, undefined, { signal });
    // When the last job that could run has ended, the jobs still queued may match no slot.
    const wasIdle: boolean = idle;
    idle = ![...statuses.values()].some(({ phase }) => phase === 'executing');
    if (Date.now() < dueAt && !(idle && !wasIdle)) continue;
    const inPhase = (phase: Phase): WorkUnit[] => units.filter(({ id }) => statuses.get(id)?.phase === phase);
    const upstream = await queuedBefore(inPhase('waiting')).catch(() => []);
    const queued = [...inPhase('queued'), ...upstream.filter(({ id }) => !statuses.has(id))];
    if (queued.every(({ id }) => checked.has(id))) checked.clear();
    for (const unit of queued.filter(({ id }) => !checked.has(id)).slice(0, idle ? CHECKED_AT_ONCE : 1)) {
      checked.add(unit.id);
      const obstacle = await unit.explain({ signal }).catch(() => null);
      if (!obstacle?.hopeless || said.has(obstacle.text)) continue;
      said.add(obstacle.text);
      const role = statuses.has(unit.id) ? '' : `, an upstream unit with the tag ${safeLine(unit.tag ?? '')}`;
      out.warn(
        `${shortId(unit)}${role}: ${obstacle.text} Still waiting, in case the pool changes. Run \`dcapi cancel ${shortId(unit)}\` to give up.`,
      );
    }
    pause = Math.min(pause * 2, LONGEST_CHECK_MS);
    dueAt = Date.now() + pause;
  }
}
