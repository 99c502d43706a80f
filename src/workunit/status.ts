// A unit's status: a pure function of its spec, its journal, its job's log and its boxes.
import path from 'node:path';
import { STDERR, STDOUT } from '../box/names.js';
import { type Attempt, type History, openAttempt } from './history.js';
import { addUsage, type JobLog, noUsage } from './job-log.js';
import type { UnitPaths } from './paths.js';
import type { Hold, StoredSpec, Usage } from './stored.js';
import { isOk, reasonOf } from './verdict.js';

export const STATES = ['ready', 'running', 'suspended', 'finished', 'aborted', 'unknown'] as const;
export const PHASES = ['submitting', 'queued', 'executing', 'held', 'suspending'] as const;
export type State = (typeof STATES)[number];
export type Phase = (typeof PHASES)[number];

const DISCONNECTED =
  "HTCondor has lost touch with the job. It tries to reconnect until the job's lease ends, by default for 40 minutes, and then runs it again";

export interface Result {
  /** Exit code 0, and every declared output was written. */
  ok: boolean;
  exitCode: number | null;
  signal: number | null;
  /** The paths of the outputs that were written, by name. */
  outputs: Record<string, string>;
  missingOutputs: string[];
  /** Paths. */
  stdout: string;
  stderr: string;
  /** The end of a failed job's stderr. */
  stderrTail: string | null;
  /** Summed over all attempts. */
  usage: Usage;
}

/** Plain JSON. Every field is always there, and null where it does not apply. */
export interface Status {
  name: string;
  id: string;
  key: string | null;
  tag: string | null;
  dir: string;
  command: string[];
  meta: unknown;
  state: State;
  phase: Phase | null;
  jobId: string | null;
  /** 0 until the first submit. Each resume and each retry is a new attempt. */
  attempt: number;
  progress: number | null;
  hold: Hold | null;
  reason: string | null;
  result: Result | null;
  /** What the client wrote into a box that could not be accepted. */
  warnings: string[];
  createdAt: string | null;
  /** When an attempt was last asked for, changed by us, or ended. */
  updatedAt: string | null;
}

export interface Facts {
  name: string;
  paths: UnitPaths;
  spec: StoredSpec;
  history: History;
  /** Of the open attempt's job. */
  log: JobLog;
  /** Whether a live process is submitting the open attempt. */
  callActive: boolean;
  progress: number | null;
  warnings: string[];
  /** The attempts whose files have moved to their own folder. */
  archived: number[];
}

export function isSettled({ state, phase }: Status): boolean {
  return state !== 'running' || phase === 'held';
}

export function hasFailed({ state, result }: Status): boolean {
  return state === 'aborted' || result?.ok === false;
}

export function statusOf(facts: Facts): Status {
  const { name, paths, spec, history, log } = facts;
  const last = history.attempts.at(-1);
  const open = openAttempt(history);
  const phase = open ? phaseOf(open, log) : null;
  const hold = open && phase === 'held' ? (standing(open, log).hold ?? null) : null;
  return {
    name,
    id: spec.id,
    key: spec.key ?? null,
    tag: spec.tag ?? null,
    dir: paths.dir,
    command: [spec.executable.name ? `./${spec.executable.name}` : spec.executable.source, ...spec.args],
    meta: spec.meta ?? null,
    state: last ? (last.verdict?.state ?? 'running') : 'ready',
    phase,
    jobId: last?.job?.id ?? null,
    attempt: history.attempts.length,
    progress: facts.progress,
    hold,
    reason: hold?.reason ?? (open ? waitingReason(open, facts) : reasonOf(last?.verdict)),
    result: last ? resultOf(last, facts) : null,
    warnings: facts.warnings,
    createdAt: new Date(spec.createdAt).toISOString(),
    updatedAt: new Date(history.updatedAt || spec.createdAt).toISOString(),
  };
}

export function unknownStatus(
  unit: { name: string; id: string; dir: string; tag?: string; key?: string },
  reason: string,
): Status {
  const { name, id, dir, tag = null, key = null } = unit;
  const nothing = { phase: null, jobId: null, attempt: 0, progress: null, hold: null, result: null, warnings: [] };
  return {
    name,
    id,
    key,
    tag,
    dir,
    command: [],
    meta: null,
    state: 'unknown',
    ...nothing,
    reason,
    createdAt: null,
    updatedAt: null,
  };
}

/** Where the job stands in the queue: by the log, unless the queue has since been seen to know better. */
export function standing({ observed }: Attempt, log: JobLog): { executing: boolean; hold?: Hold } {
  if (observed?.events === log.events) return observed;
  // A job can be disconnected before its execute event is written.
  const executing = log.executingSince !== undefined || log.end !== undefined || log.disconnected === true;
  return { executing, hold: log.end ? undefined : log.hold };
}

function phaseOf(attempt: Attempt, log: JobLog): Phase {
  if (!attempt.job) return 'submitting';
  if (attempt.suspend && !attempt.cancel) return 'suspending';
  const { executing, hold } = standing(attempt, log);
  // A held job that is being cancelled is not settled: it is about to leave the queue.
  if (hold && !attempt.cancel) return 'held';
  return executing ? 'executing' : 'queued';
}

function waitingReason(attempt: Attempt, { callActive, history, log }: Facts): string | null {
  if (attempt.cancel) return 'It is being cancelled';
  if (log.disconnected && standing(attempt, log).executing) return DISCONNECTED;
  if (attempt.job || callActive) return null;
  const who = 'a process that waits or processes will submit it';
  if (attempt.call) return `Its submit was cut short; ${who}`;
  if (attempt.cause !== 'retries') return `It waits its turn, because the queue holds MaxQueued jobs; ${who}`;
  return `Attempt ${attempt.number - 1} failed (${reasonOf(history.attempts.at(-2)?.verdict)}); ${who} again`;
}

/** The paths of what an attempt wrote. */
export function filesOf(
  attempt: Attempt,
  { paths, archived }: Pick<Facts, 'paths' | 'archived'>,
): { dir: string; stdout: string; stderr: string } {
  const dir = archived.includes(attempt.number) ? paths.attempt(attempt.number) : paths.dir;
  const { stdout, stderr } = attempt.job ?? {};
  return {
    dir,
    stdout: stdout ? path.resolve(paths.dir, stdout) : `${dir}/${STDOUT}`,
    stderr: stderr ? path.resolve(paths.dir, stderr) : `${dir}/${STDERR}`,
  };
}

function resultOf(attempt: Attempt, facts: Facts): Result | null {
  const { verdict } = attempt;
  if (verdict?.state !== 'finished') return null;
  const { dir, stdout, stderr } = filesOf(attempt, facts);
  return {
    ok: isOk(verdict),
    exitCode: verdict.exitCode,
    signal: verdict.signal,
    outputs: Object.fromEntries(verdict.outputs.map((name) => [name, `${dir}/${name}`])),
    missingOutputs: [...verdict.missing],
    stdout,
    stderr,
    stderrTail: verdict.stderrTail ?? null,
    usage: facts.history.attempts.reduce((sum, { usage }) => (usage ? addUsage(sum, usage) : sum), noUsage()),
  };
}
