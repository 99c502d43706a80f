import { EventCode, type EventUsage, type UserLogEvent } from './event.js';

const TERMINATION = /\n\s*\(\d\) (?:Normal termination \(return value (-?\d+)\)|Abnormal termination \(signal (\d+)\))/;
const CPU = /Usr (\d+) (\d+):(\d+):(\d+), Sys (\d+) (\d+):(\d+):(\d+)\s+-\s+Run Remote Usage/;
const BYTES = /\n\s*(\d+)\s+-\s+Run Bytes Sent By Job\s+(\d+)\s+-\s+Run Bytes Received By Job/;
// The usage column is blank when nothing was measured, which leaves two numbers on the line.
const MEMORY_ROW = /Memory \(MB\) *: +(\d+) +\d+ +\d/;
const MEMORY_LINE = /\s(\d+)\s+-\s+MemoryUsage of job/;
const SLOT = /SlotName: (\S+)/;
const ADDRESS = /host: <?([^\s>?]+)/;
const SECOND_LINE = /\n[ \t]*([^\r\n]*)/;
const HOLD_CODES = /\n\s*Code (-?\d+) Subcode (-?\d+)\s*$/m;

/** Adds the details in `body`, which is all that follows the time stamp. Lines that we do not know are passed over. */
export function readBody(event: UserLogEvent, body: string): void {
  switch (event.code) {
    case EventCode.execute: {
      const host = (SLOT.exec(body) ?? ADDRESS.exec(body))?.[1];
      if (host) event.host = host;
      break;
    }
    case EventCode.terminated: {
      const [, value, signal] = TERMINATION.exec(body) ?? [];
      if (value) event.returnValue = Number(value);
      if (signal) event.signal = Number(signal);
      readUsage(event, body);
      break;
    }
    case EventCode.evicted:
      readUsage(event, body);
      break;
    case EventCode.imageSize:
      readMemory(event, MEMORY_LINE.exec(body));
      break;
    case EventCode.held: {
      const codes = HOLD_CODES.exec(body);
      readReason(event, codes ? body.slice(0, codes.index) : body);
      if (codes) [event.holdCode, event.holdSubcode] = [Number(codes[1]), Number(codes[2])];
      break;
    }
    case EventCode.aborted:
    case EventCode.released:
    case EventCode.shadowException:
      readReason(event, body);
  }
}

function readReason(event: UserLogEvent, body: string): void {
  const reason = SECOND_LINE.exec(body)?.[1]?.trimEnd();
  if (reason) event.reason = reason;
}

function readMemory(event: UserLogEvent, match: RegExpExecArray | null): void {
  if (match) event.memoryMb = Number(match[1]);
}

function readUsage(event: UserLogEvent, body: string): void {
  const cpu = CPU.exec(body);
  if (!cpu) return;
  const bytes = BYTES.exec(body);
  event.usage = {
    remoteUserCpu: seconds(cpu, 1),
    remoteSysCpu: seconds(cpu, 5),
    bytesSent: Number(bytes?.[1] ?? 0),
    bytesReceived: Number(bytes?.[2] ?? 0),
  } satisfies EventUsage;
  readMemory(event, MEMORY_ROW.exec(body));
}

function seconds(match: RegExpExecArray, at: number): number {
  return Number(match[at]) * 86400 + Number(match[at + 1]) * 3600 + Number(match[at + 2]) * 60 + Number(match[at + 3]);
}
