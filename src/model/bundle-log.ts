// What a bundle's events say about each member, as a pure fold. launcher/bundle/ writes them, a line for each.
import { emptyJobLog, holdOf, type JobEnd, type JobLog } from './job-log.js';
import { isByPerson, Removal } from './verdict.js';

/** A request that some members should not run. `waiting` spares one that is running. */
export interface StopRequest {
  which: 'all' | 'waiting';
  members: number[];
  reason: string;
}

/** The reason of a request that leaves its members held. */
export const HOLD = 'Held through dcapi';

const PARCEL_NAME = /^[\d-]+$/;

/** With file transfer: the upload that has a member's files. */
export interface Parcel {
  name: string;
  /** Set if it is no archive, but only these of stdout and stderr, each as a file of its own. */
  texts?: string[];
}

interface MemberState {
  events: number;
  starts: number;
  /** On the execute host's clock since its boot, in seconds. */
  since: number;
  seconds: number;
  cpuSeconds: number;
  peakMemoryMb: number;
  /** Of the requests to stop it. */
  reason?: string;
  /** It is certain not to run in this bundle any more. */
  stopped?: boolean;
  stopping?: string | undefined;
  end?: JobEnd;
  endedAt?: number;
  /** It has no record, because it wrote every output under its declared name, left no box, and met no fault. */
  isRoutine?: boolean;
  parcel?: Parcel | undefined;
}

const UNTOUCHED: Readonly<MemberState> = newMember();

export class BundleLog {
  readonly requests: StopRequest[] = [];
  /** The members with news, until somebody takes them out. */
  readonly changed = new Set<number>();
  /** The member that has started and not ended. It stays set after the carrier has been interrupted. */
  running: number | undefined;
  /** How many members have ended, and how long they took together. */
  readonly ended = { count: 0, seconds: 0 };
  /** The carrier has gone through its list, or has used up its time. */
  done = false;
  readonly #members = new Map<number, MemberState>();
  #hasStarted = false;
  #bootedAt = 0;
  #cpu = { now: 0, counted: 0 };
  #parcel: Parcel | undefined;

  addRequest(request: StopRequest): void {
    this.requests.push(request);
    for (const index of request.members) {
      const member = this.#touch(index);
      if ((member.reason ?? HOLD) === HOLD) member.reason = request.reason;
    }
  }

  /** The carrier will obey this request. `whileRunning` says that the running member is not covered. */
  confirm(number: number, whileRunning: boolean): void {
    for (const index of this.requests[number - 1]?.members ?? []) {
      if (!(whileRunning && index === this.running)) this.#touch(index).stopped = true;
    }
  }

  applyLine(line: string): void {
    if (!line.endsWith(' .')) {
      // The shell's `times` prints its own usage, and then that of its children.
      const times = /^(\d+)m ?([\d.,]+)s (\d+)m ?([\d.,]+)s$/.exec(line.replaceAll(',', '.'));
      if (times) this.#cpu.now = 60 * (Number(times[1]) + Number(times[3])) + Number(times[2]) + Number(times[4]);
      return;
    }
    const [word, first = '', second = '', third, fourth, fifth] = line.split(' ');
    const index = Number(first);
    if (word === 'start') {
      const member = this.#touch(index);
      member.starts += 1;
      member.since = Number(second);
      member.stopping = undefined;
      this.running = index;
      this.#hasStarted = true;
    } else if (word === 'end') this.#end(index, Number(second), third === 'yes', Number(fourth), fifth === 'routine');
    else if (word === 'skip') {
      Object.assign(this.#touch(index), { stopped: true }).starts -= 1;
      this.running = undefined;
    } else if (word === 'stopping') this.#touch(index).stopping = second;
    else if (word === 'memory') this.#touch(index).peakMemoryMb = Math.ceil(Number(second) / 1024);
    else if (word === 'seen') this.confirm(index, true);
    else if (word === 'worker') this.#cpu = { now: 0, counted: 0 };
    else if (word === 'parcel') this.#parcel = PARCEL_NAME.test(first) ? { name: first } : undefined;
    else if (word === 'texts')
      this.#parcel = PARCEL_NAME.test(first) ? { name: first, texts: [second, third ?? ''] } : undefined;
    else if (word === 'done') this.done = true;
    else if (word === 'begin') {
      this.#bootedAt = Number.parseFloat(first) - Number(second);
      if (this.running !== undefined) this.#touch(this.running);
      this.running = undefined;
    }
  }

  /** Whether the carrier can no longer run this member, even if HTCondor should start it again. */
  isOver(index: number): boolean {
    const member = this.#members.get(index);
    return this.done || member?.end !== undefined || member?.stopped === true;
  }

  isWaiting(index: number): boolean {
    return index !== this.running && !this.isOver(index) && this.#members.get(index)?.reason === undefined;
  }

  /** Undefined unless the member has ended without a record. */
  routineSeconds(index: number): number | undefined {
    const member = this.#members.get(index);
    return member?.isRoutine && (!member.parcel || member.parcel.texts) ? member.seconds : undefined;
  }

  parcelOf(index: number): Parcel | undefined {
    return this.#members.get(index)?.parcel;
  }

  /** The log that the member would have if it had a job of its own. */
  logOf(index: number, carrier: JobLog): JobLog {
    const member = this.#members.get(index) ?? UNTOUCHED;
    const { starts, seconds, cpuSeconds, peakMemoryMb, reason, stopped, end, endedAt } = member;
    const host = starts > 0 ? carrier.usage.host : null;
    const usage = { cpuSeconds, wallSeconds: seconds, peakMemoryMb, bytesSent: 0, bytesReceived: 0, starts, host };
    const log = emptyJobLog(usage);
    log.events = member.events + carrier.events;
    log.lastSeconds = seconds;
    log.end = end;
    log.endedAt = endedAt;
    if (end) return log;
    if (stopped && reason === HOLD) {
      const hold = holdOf(HOLD, 1);
      return { ...log, hold, holds: [hold], holdCount: carrier.holdCount + 1, isParked: true };
    }
    if (stopped) return { ...log, end: { type: 'abort', reason: reason ?? Removal.requeue } };
    if (this.done) return { ...log, end: { type: 'abort', reason: Removal.requeue } };
    if (carrier.end) return { ...log, end: this.endWithCarrier(index, carrier.end), endedAt: carrier.endedAt };
    // The hold may be the fault of the member that was running, and must not keep the others waiting.
    if (carrier.hold && !carrier.hold.byUser && this.#hasStarted) return { ...log, isStranded: true };
    const isExecuting = index === this.running && carrier.executingSince !== undefined;
    log.executingSince = isExecuting ? (this.#bootedAt + member.since) * 1000 : undefined;
    log.disconnected = isExecuting && carrier.disconnected;
    log.hold = carrier.hold;
    log.holds = carrier.holds;
    log.holdCount = carrier.holdCount;
    return log;
  }

  /** What becomes of a member whose carrier has left the queue before it. The carrier's exit code says nothing of it. */
  endWithCarrier(index: number, end: JobEnd): JobEnd {
    const reason = end.type === 'abort' ? end.reason : '';
    if (end.type === 'copied' || reason.includes(Removal.moved)) return end;
    const isDecided = isByPerson(reason);
    const isLost = end.type === 'vanished' || reason.startsWith(Removal.vanished);
    if (index === this.running) return isDecided || isLost ? end : { type: 'abort', reason: Removal.alone };
    if (this.#hasStarted) return { type: 'abort', reason: Removal.requeue };
    // Another bundle would get no further.
    return isDecided ? end : { type: 'abort', reason: Removal.alone };
  }

  #end(index: number, status: number, killed: boolean, uptime: number, isRoutine: boolean): void {
    const member = this.#touch(index);
    member.isRoutine = isRoutine;
    member.seconds = Math.max(0, Math.round((uptime - member.since) * 100) / 100);
    member.cpuSeconds = Math.max(0, Math.round((this.#cpu.now - this.#cpu.counted) * 100) / 100);
    this.#cpu.counted = this.#cpu.now;
    member.parcel = this.#parcel;
    this.running = undefined;
    this.ended.count += 1;
    this.ended.seconds += member.seconds;
    if (member.stopping === 'asked') {
      member.stopped = true;
      return;
    }
    member.endedAt = Math.round((this.#bootedAt + uptime) * 1000);
    if (member.stopping) member.end = { type: 'abort', reason: Removal.timeLimit };
    else member.end = { type: 'exit', exitCode: killed ? null : status, signal: killed ? status - 128 : null };
  }

  #touch(index: number): MemberState {
    const member = this.#members.get(index) ?? newMember();
    this.#members.set(index, member);
    this.changed.add(index);
    member.events += 1;
    return member;
  }
}

function newMember(): MemberState {
  return {
    events: 0,
    starts: 0,
    since: 0,
    seconds: 0,
    cpuSeconds: 0,
    peakMemoryMb: 0,
    stopping: undefined,
    end: undefined,
    endedAt: undefined,
    isRoutine: false,
    parcel: undefined,
  };
}
