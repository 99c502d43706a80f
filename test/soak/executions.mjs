// Audits each run of a unit's program against the unit's attempts, and against the interruptions that the soak caused.
import fs from 'node:fs';
import { parseUserLog } from '../../dist/userlog/index.js';

/** From a program's last line until its end is on record, which with file transfer takes an upload. */
const MOMENT_MS = { local: 1000, condor: 1000, transfer: 3000 };
/** An eviction, or the loss of a job whose scheduler was killed, comes this long after its cause at most. */
const DELAY_MS = 30_000;

const hasVanished = ({ reason }) => /^The job vanished/.test(reason ?? '');
const spendsRetry = (attempt) => (attempt.state === 'finished' && !attempt.ok) || hasVanished(attempt);

function groupBy(list, keyOf) {
  const groups = new Map();
  for (const item of list) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
}

export class ExecutionAudit {
  faults = [];
  figures = { starts: 0, restarts: 0, fixedMembers: 0, autoMembers: 0, interruptedMembers: 0, endsLostInTime: 0 };
  #silentMembers = new Set();

  /** `wasDelivered` takes a key and the text of a message. */
  constructor({ units, executions, interruptions, where, wasDelivered }) {
    Object.assign(this, { interruptions, where, wasDelivered });
    this.byWorker = groupBy(executions, ({ bundle, worker }) => `${bundle} ${worker}`);
    this.carriers = new Set(executions.filter(({ bundle }) => bundle).map(({ job }) => job));
    const byKey = groupBy(executions, ({ key }) => key);
    for (const [key, unit] of units) {
      const own = byKey.get(key) ?? [];
      for (const execution of own) this.#checkExecution(unit, execution, own);
      this.#checkAttempts(unit, own);
    }
  }

  #checkExecution(unit, execution, own) {
    const { key, job, bundle, overlaps, endedAt, messages } = execution;
    const attempt = unit.attempts.find(({ jobId }) => jobId === job);
    const later = own.slice(own.indexOf(execution) + 1);
    const isRestart = own.find((other) => other.job === job) !== execution;
    this.figures[isRestart ? 'restarts' : 'starts'] += 1;
    if (bundle) this.figures[unit.tag.startsWith('auto') ? 'autoMembers' : 'fixedMembers'] += 1;
    if (bundle && !endedAt && later.length > 0) this.figures.interruptedMembers += 1;

    // HTCondor may start a job again while an execution that it has lost touch with is still alive.
    if (overlaps && (overlaps !== job || (bundle && !this.#causes(execution).includes('scheduler'))))
      this.faults.push(`two jobs alive at once: ${job} and ${overlaps} of ${key}`);
    if (isRestart && this.where === 'local') this.faults.push(`job ${job} of ${key} started twice`);
    const isUnsent = bundle && this.where === 'transfer' && this.#mayBeCutShort(execution);
    if (!attempt && !isUnsent) this.faults.push(`released twice: job ${job} of ${key} ran, and is no attempt's job`);

    const counts = attempt?.state === 'finished' && !later.some((other) => other.job === job);
    if (bundle && endedAt && later.length > 0 && !(counts && !attempt.ok)) {
      if (!counts && this.#mayBeCutShort(execution)) this.figures.endsLostInTime += 1;
      else this.faults.push(`${key} ran again as ${later[0].id} after it had finished as ${execution.id}`);
    }
    const mayLoseMessages = () => (bundle ? isUnsent && !counts : lostSandbox(unit, attempt, own));
    for (const text of messages)
      if (!this.wasDelivered(key, text) && !mayLoseMessages()) this.faults.push(`message lost: ${key} ${text}`);
  }

  #checkAttempts({ key, attempts, retries }, own) {
    for (const attempt of attempts) {
      const { number, jobId, state, reason } = attempt;
      const runs = own.filter(({ job }) => job === jobId);
      if (state === 'finished' && !runs.some(({ endedAt }) => endedAt))
        this.faults.push(`attempt ${number} of ${key} finished (${reason}), but its program never got to its end`);
      if (hasVanished(attempt) && !this.interruptions.some(({ how }) => how === 'scheduler'))
        this.faults.push(`attempt ${number} of ${key} vanished, although no scheduler was killed`);
      if (hasVanished(attempt) && runs.length === 0 && this.carriers.has(jobId)) {
        // One member of a lost carrier may have been started, and not have got to its first line.
        if (this.#silentMembers.has(jobId)) this.faults.push(`${key} spent a retry in ${jobId} without having started`);
        this.#silentMembers.add(jobId);
      }
    }
    const last = attempts.at(-1);
    const spent = attempts.filter(spendsRetry).length;
    // A job may fail before a cancel reaches it, and is then not retried.
    const wasCancelled = this.interruptions.some(({ how, job }) => how === 'cancel' && job === key);
    const hasFailed = last !== undefined && spendsRetry(last);
    if (spent > retries + Number(hasFailed) || (hasFailed && spent <= retries && !wasCancelled))
      this.faults.push(`${key} has ${retries} retries, and ended after ${spent} failed attempts`);
    if (last?.state === 'aborted' && !hasVanished(last) && !/cancelled/.test(last.reason))
      this.faults.push(`${key} was given up: ${last.reason}`);
  }

  /** The interruptions that may have hit a member's carrier before the member's end was on record. */
  #causes({ job, bundle, worker, endedAt = Number.POSITIVE_INFINITY }) {
    const siblings = this.byWorker.get(`${bundle} ${worker}`);
    const from = siblings[0].startedAt - DELAY_MS;
    const to = Math.min(endedAt, siblings.at(-1).startedAt + DELAY_MS) + MOMENT_MS[this.where];
    return this.interruptions
      .filter(({ how, job: hit, at }) => (how === 'scheduler' || hit === job) && at >= from && at <= to)
      .map(({ how }) => how);
  }

  /** The start of the next member proves that this one had ended. */
  #mayBeCutShort(execution) {
    const isLast = this.byWorker.get(`${execution.bundle} ${execution.worker}`).at(-1) === execution;
    return isLast && this.#causes(execution).length > 0;
  }
}

/** An execution that HTCondor lost touch with, and so logged no end for, takes its last letters with it. */
function lostSandbox(unit, attempt, own) {
  if (!attempt?.transfer) return false;
  const events = parseUserLog(fs.readFileSync(`${unit.dir}/_dcapi_internal_log.txt`, 'utf8'));
  const codes = events.filter(({ cluster, proc }) => `${cluster}.${proc}` === attempt.jobId).map(({ code }) => code);
  const starts = own.filter(({ job }) => job === attempt.jobId).length;
  const ends = codes.filter((code) => code === 4).length + Number(codes.includes(5));
  return starts > ends || codes.includes(24) || (codes.includes(22) && codes.includes(9));
}
