// A unit's status: a pure function of its spec, its journal, its job's log and its boxes.
import path from 'node:path';
import { STDERR, STDOUT } from '../box/names.js';
import { callsForNextStep } from './escalation.js';
import { type Attempt, type History, openAttempt } from './history.js';
import { addUsage, type JobLog, noUsage } from './job-log.js';
import { schedulerId } from './member.js';
import { destinationsOf } from './placement.js';
import type { Hold, StoredSpec, Usage } from './schema.js';
import { describeWait, type UpstreamProgress } from './upstream.js';
import { isOk, reasonOf } from './verdict.js';

export const STATES = ['ready', 'running', 'suspended', 'finished', 'aborted', 'unknown'] as const;
export const PHASES = ['waiting', 'submitting', 'queued', 'executing', 'held', 'suspending'] as const;
export type State = (typeof STATES)[number];
export type Phase = (typeof PHASES)[number];

const DISCONNECTED =
  "HTCondor has lost touch with the job. It tries to reconnect until the job's lease ends, by default for 40 minutes, and then runs it again";

interface ResultFields {
  /** The paths of the outputs that were written, by name. */
  outputs: Record<string, string>;
  /** The URL or path that each output has been sent to, by name. An uploaded one is not among `outputs`. */
  destinations: Record<string, string>;
  missingOutputs: string[];
  /** Paths. */
  stdout: string;
  stderr: string;
  /** The end of a failed job's stderr. */
  stderrTail: string | null;
  /** Summed over all attempts. */
  usage: Usage;
}

/** `ok` means exit code 0, with every declared output written whole. */
export type Result = ResultFields &
  (
    | { ok: true; exitCode: 0; signal: null }
    | { ok: false; exitCode: number; signal: null }
    | { ok: false; exitCode: null; signal: number }
  );

/** Plain JSON. Every field is always there, and null where it does not apply. Testing `state` or `phase` narrows the rest. */
export type Status = StatusFields &
  (
    | { state: 'finished'; phase: null; hold: null; result: Result; reason: string | null }
    | { state: 'running'; phase: 'held'; hold: CurrentHold; result: null; reason: string }
    | { state: 'running'; phase: Exclude<Phase, 'held'>; hold: null; result: null; reason: string | null }
    | { state: 'ready' | 'suspended'; phase: null; hold: null; result: null; reason: null }
    | { state: 'aborted' | 'unknown'; phase: null; hold: null; result: null; reason: string }
  );

/** `passing` is set if the job's own periodic_release is expected to lift it. */
export type CurrentHold = Hold & { passing?: true };

interface StatusFields {
  name: string;
  id: string;
  key: string | null;
  tag: string | null;
  owner: string | null;
  dir: string;
  command: string[];
  meta: unknown;
  jobId: string | null;
  /** 0 until the first submit. Each resume and each retry is a new attempt. */
  attempt: number;
  progress: number | null;
  /** A newer version of this row of a sweep has taken its place. */
  superseded: boolean;
  /** It is waiting for units that will not succeed unless somebody acts. */
  blocked: boolean;
  /** As a filter's `cursor`, it selects the units after this one. */
  cursor: string;
  /** What the client wrote into a box that could not be accepted. */
  warnings: string[];
  createdAt: string | null;
  /** When an attempt was last asked for, changed by us, or ended. */
  updatedAt: string | null;
}

export interface Facts {
  name: string;
  dir: string;
  cursor: string;
  spec: StoredSpec;
  history: History;
  /** Of the open attempt's job. */
  log: JobLog;
  /** Whether a live process is submitting the open attempt. */
  callActive: boolean;
  /** Given while the open attempt is waiting. */
  upstream?: UpstreamProgress | undefined;
  progress: number | null;
  warnings: string[];
  /** Where an attempt's files are now. */
  dirOf(attempt: Attempt): string;
}

export function isSettled({ state, hold, blocked }: Status): boolean {
  return state !== 'running' || (hold !== null && !hold.passing) || blocked;
}

export function hasFailed({ state, result }: Status): boolean {
  return state === 'aborted' || result?.ok === false;
}

export function statusOf(facts: Facts): Status {
  const { spec, history, log } = facts;
  const last = history.attempts.at(-1);
  const open = openAttempt(history);
  const phase = open ? phaseOf(open, log, history) : null;
  const held = open && phase === 'held' ? queueState(open, log).hold : undefined;
  const hold = open && held ? { ...held, ...(mayPass(open, log) && { passing: true }) } : null;
  return {
    name: facts.name,
    id: spec.id,
    key: spec.key ?? null,
    tag: spec.tag ?? null,
    owner: spec.owner ?? null,
    dir: facts.dir,
    command: [spec.executable.name ? `./${spec.executable.name}` : spec.executable.source, ...spec.args],
    meta: spec.meta ?? null,
    state: stateOf(history),
    phase,
    jobId: last?.job ? schedulerId(last.job.id) : null,
    attempt: history.attempts.length,
    progress: facts.progress,
    hold,
    reason: hold?.reason ?? (open ? waitingReason(open, facts) : reasonOf(last?.verdict)),
    result: last ? resultOf(last, facts) : null,
    superseded: history.superseded,
    blocked: facts.upstream?.blocked ?? false,
    warnings: facts.warnings,
    createdAt: new Date(spec.createdAt).toISOString(),
    updatedAt: new Date(history.updatedAt).toISOString(),
    cursor: facts.cursor,
  } as Status;
}

export function stateOf({ attempts }: History): State {
  const last = attempts.at(-1);
  return last ? (last.verdict?.state ?? 'running') : 'ready';
}

export function unknownStatus(
  unit: Pick<Status, 'name' | 'id' | 'dir' | 'tag' | 'owner' | 'key' | 'cursor'>,
  reason: string,
): Status {
  const nothing = { phase: null, jobId: null, attempt: 0, progress: null, hold: null, result: null, superseded: false };
  const times = { createdAt: null, updatedAt: null };
  return {
    ...unit,
    command: [],
    meta: null,
    state: 'unknown',
    ...nothing,
    blocked: false,
    reason,
    warnings: [],
    ...times,
  };
}

/** Where the job stands in the queue: by the log, unless the queue has since been seen to know better. */
export function queueState({ observed }: Attempt, log: JobLog): { executing: boolean; hold?: Hold } {
  if (observed?.events === log.events) return observed;
  // A job can be disconnected before its execute event is written.
  const executing = log.executingSince !== undefined || log.end !== undefined || log.disconnected === true;
  return { executing, hold: log.end ? undefined : log.hold };
}

/** Tells one hold of a job from the next. */
export function holdKey(attempt: Attempt, log: JobLog): string {
  const { observed } = attempt;
  // The queue has shown this hold before the log did.
  const wasObserved =
    observed?.hold && log.hold && observed.events < log.events && (log.releasedAt ?? 0) <= observed.events;
  return `${attempt.number}.${log.holdCount - Number(Boolean(wasObserved))}.${attempt.observations}`;
}

/** HTCondor's policies never lift a hold that a person has made. */
export function mayPass(attempt: Attempt, log: JobLog): boolean {
  const hold = attempt.job?.releases && queueState(attempt, log).hold;
  return Boolean(hold && !hold.byUser && attempt.stays !== holdKey(attempt, log));
}

export function hasOutgrownItsStep({ limits }: History, attempt: Attempt, log: JobLog): boolean {
  return callsForNextStep(limits, queueState(attempt, log).hold);
}

function phaseOf(attempt: Attempt, log: JobLog, history: History): Phase {
  if (!attempt.job) return attempt.waiting ? 'waiting' : 'submitting';
  if (attempt.suspend && !attempt.cancel) return 'suspending';
  const { executing, hold } = queueState(attempt, log);
  // A held job that is being cancelled is not settled: it is about to leave the queue.
  if (hold && !attempt.cancel && !hasOutgrownItsStep(history, attempt, log)) return 'held';
  return executing ? 'executing' : 'queued';
}

function waitingReason(attempt: Attempt, { callActive, history, log, spec, upstream }: Facts): string | null {
  if (upstream) return describeWait(spec.after ?? [], upstream);
  if (attempt.cancel) return 'It is being cancelled';
  if (hasOutgrownItsStep(history, attempt, log)) return 'It has outgrown its limit, and is moving to the next step';
  if (log.disconnected && queueState(attempt, log).executing) return DISCONNECTED;
  if (attempt.job || callActive) return null;
  const who = 'the supervisor, or a command or master that waits, will submit it';
  if (attempt.call) return `Its submit was cut short; ${who}`;
  if (attempt.leftJob) return `Its bundle has handed it back; ${who}`;
  if (attempt.cause !== 'retries')
    return `It waits its turn, because the queue holds as many jobs as MaxQueued or the site allows; ${who}`;
  return `Attempt ${attempt.number - 1} failed (${reasonOf(history.attempts.at(-2)?.verdict)}); ${who} again`;
}

/** The paths of what an attempt wrote. */
export function filesOf(
  attempt: Attempt,
  facts: Pick<Facts, 'dir' | 'dirOf'>,
): { dir: string; stdout: string; stderr: string } {
  const dir = facts.dirOf(attempt);
  const { stdout, stderr } = attempt.job ?? {};
  return {
    dir,
    stdout: stdout ? path.resolve(facts.dir, stdout) : `${dir}/${STDOUT}`,
    stderr: stderr ? path.resolve(facts.dir, stderr) : `${dir}/${STDERR}`,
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
    destinations: Object.fromEntries(destinationsOf(facts.spec, verdict.outputs, isOk(verdict), facts.dir)),
    missingOutputs: [...verdict.missing],
    stdout,
    stderr,
    stderrTail: verdict.stderrTail ?? null,
    usage: facts.history.attempts.reduce((sum, { usage }) => (usage ? addUsage(sum, usage) : sum), noUsage()),
  } as Result;
}
