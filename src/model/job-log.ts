// What a user log says about one job, as a pure fold over its events.
import { EventCode, jobIdOf, type UserLogEvent } from '../userlog/event.js';
import { IMAGE_DOES_NOT_START } from './container.js';
import type { Hold, Usage } from './schema.js';

export type JobEnd =
  | { type: 'exit'; exitCode: number | null; signal: number | null }
  | { type: 'abort'; reason: string }
  | { type: 'vanished' }
  /** This instance is a copy, and the job belongs to the one at `home`. */
  | { type: 'copied'; home: string };

export interface JobLog {
  events: number;
  /** When the execution that is under way began. */
  executingSince?: number;
  /** How long the last execution took. */
  lastSeconds: number;
  /** HTCondor has lost touch with the execution, and has not given it up yet. */
  disconnected?: boolean;
  /** What the execute host last gave as the reason why it could not run the job. */
  remoteError?: string | undefined;
  hold?: Hold;
  holdCount: number;
  /** The number of the last release among the events. */
  releasedAt?: number;
  /** The latest holds. */
  holds: Hold[];
  /** A member of a bundle that is held without a job in the queue. */
  isParked?: boolean;
  /** A member of a bundle whose carrier is held, perhaps because of a sibling. */
  isStranded?: boolean;
  usage: Usage;
  end?: JobEnd;
  endedAt?: number;
}

const HELD_BY_USER = 1;
export const SUBMITTED_ON_HOLD = 15;
const HOLDS_KEPT = 20;

export function noUsage(): Usage {
  return { cpuSeconds: 0, wallSeconds: 0, peakMemoryMb: 0, bytesSent: 0, bytesReceived: 0, starts: 0, host: null };
}

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    cpuSeconds: a.cpuSeconds + b.cpuSeconds,
    wallSeconds: a.wallSeconds + b.wallSeconds,
    peakMemoryMb: Math.max(a.peakMemoryMb, b.peakMemoryMb),
    bytesSent: a.bytesSent + b.bytesSent,
    bytesReceived: a.bytesReceived + b.bytesReceived,
    starts: a.starts + b.starts,
    host: b.host ?? a.host,
  };
}

export function holdOf(reason = 'No reason given', code = 0, subcode = 0): Hold {
  return { reason, code, subcode, byUser: code === HELD_BY_USER };
}

export function emptyJobLog(usage: Usage = noUsage()): JobLog {
  return {
    events: 0,
    executingSince: undefined,
    lastSeconds: 0,
    disconnected: undefined,
    hold: undefined,
    holdCount: 0,
    holds: [],
    usage,
    end: undefined,
    endedAt: undefined,
  };
}

/** HTCondor may write a terminate event twice, or an abort after it: the first of them is final. */
export function applyEvent(log: JobLog, jobId: string, event: UserLogEvent): void {
  if (log.end || jobIdOf(event) !== jobId) return;
  log.events += 1;
  count(log.usage, event);
  switch (event.code) {
    case EventCode.execute:
      stop(log, event);
      log.executingSince = event.time.getTime();
      log.hold = undefined;
      log.usage.starts += 1;
      break;
    case EventCode.evicted:
    case EventCode.shadowException:
    case EventCode.reconnectFailed:
      stop(log, event);
      break;
    case EventCode.remoteError:
      log.remoteError = event.reason;
      break;
    case EventCode.disconnected:
    case EventCode.reconnected:
      log.disconnected = event.code === EventCode.disconnected;
      break;
    case EventCode.held:
      if (event.holdCode === SUBMITTED_ON_HOLD) break;
      // The shadow and the schedd may both write it.
      if (log.hold?.code === event.holdCode && log.hold?.reason === event.reason) break;
      stop(log, event);
      log.hold = holdOf(holdReason(log, event), event.holdCode, event.holdSubcode);
      log.holdCount += 1;
      log.holds = [...log.holds.slice(1 - HOLDS_KEPT), log.hold];
      break;
    case EventCode.released:
      log.releasedAt = log.events;
      log.hold = undefined;
      break;
    case EventCode.terminated:
      if (event.returnValue === undefined && event.signal === undefined) break;
      stop(log, event);
      log.usage.starts ||= 1;
      log.end = { type: 'exit', exitCode: event.returnValue ?? null, signal: event.signal ?? null };
      log.endedAt = event.time.getTime();
      break;
    case EventCode.aborted:
      stop(log, event);
      log.end = { type: 'abort', reason: event.reason ?? 'no reason given' };
      log.endedAt = event.time.getTime();
  }
}

/** HTCondor 23 has the reason why an image did not start only in the log, where no hold policy can read it. */
function holdReason({ remoteError }: JobLog, { reason }: UserLogEvent): string | undefined {
  return reason === IMAGE_DOES_NOT_START && remoteError ? `${reason}: ${remoteError}` : reason;
}

function stop(log: JobLog, event: UserLogEvent): void {
  log.disconnected = false;
  if (log.executingSince === undefined) return;
  log.lastSeconds = Math.max(0, event.time.getTime() - log.executingSince) / 1000;
  log.usage.wallSeconds += log.lastSeconds;
  log.executingSince = undefined;
}

function count(total: Usage, { usage, memoryMb, host }: UserLogEvent): void {
  total.peakMemoryMb = Math.max(total.peakMemoryMb, memoryMb ?? 0);
  total.host = host ?? total.host;
  if (!usage) return;
  total.cpuSeconds += usage.remoteUserCpu + usage.remoteSysCpu;
  total.bytesSent += usage.bytesSent;
  total.bytesReceived += usage.bytesReceived;
}
