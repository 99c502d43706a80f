import { EventCode, type UserLogEvent } from './event.js';
import type { Scanner } from './scanner.js';

// Each of these patterns checks a line's numbers in a lookahead, which leaves the scanner just before them.
const RETURN_VALUE = /\n\s*\(\d\) Normal termination \(return value (?=-?\d+\))/g;
const SIGNAL = /\n\s*\(\d\) Abnormal termination \(signal (?=\d+\))/g;
const CPU = /Usr (?=\d+ \d+:\d+:\d+, Sys \d+ \d+:\d+:\d+\s+-\s+Run Remote Usage)/g;
const BYTES = /\n(?=\s*\d+\s+-\s+Run Bytes Sent By Job\s+\d+\s+-\s+Run Bytes Received By Job)/g;
// The usage column is blank when nothing was measured, which leaves two numbers on the line.
const MEMORY_ROW = /Memory \(MB\) *:(?= +\d+ +\d+ +\d)/g;
const MEMORY_LINE = /\s(?=\d+\s+-\s+MemoryUsage of job)/g;

const SLOT = /SlotName: (\S+)/;
const ADDRESS = /host: <?([^\s>?]+)/;
const SECOND_LINE = /\n[ \t]*([^\r\n]*)/;
const HOLD_CODES = /\n\s*Code (-?\d+) Subcode (-?\d+)\s*$/m;

/** Adds the details that follow the header. Unknown lines are ignored. */
export function readBody(event: UserLogEvent, scanner: Scanner): void {
  switch (event.code) {
    case EventCode.execute: {
      const body = scanner.decodeRest();
      const host = (SLOT.exec(body) ?? ADDRESS.exec(body))?.[1];
      if (host) event.host = host;
      break;
    }
    case EventCode.terminated: {
      if (scanner.find(RETURN_VALUE)) event.returnValue = scanner.integer();
      else if (scanner.find(SIGNAL)) event.signal = scanner.nextNumber();
      readUsage(event, scanner);
      break;
    }
    case EventCode.evicted:
      readUsage(event, scanner);
      break;
    case EventCode.imageSize:
      readMemory(event, scanner, MEMORY_LINE);
      break;
    case EventCode.held: {
      const body = scanner.decodeRest();
      const codes = HOLD_CODES.exec(body);
      readReason(event, codes ? body.slice(0, codes.index) : body);
      if (codes) [event.holdCode, event.holdSubcode] = [Number(codes[1]), Number(codes[2])];
      break;
    }
    case EventCode.aborted:
    case EventCode.released:
    case EventCode.shadowException:
      readReason(event, scanner.decodeRest());
      break;
    case EventCode.remoteError:
      // A tool's warnings may come before the line that matters.
      event.reason =
        scanner
          .decodeRest()
          .split('\n')
          .slice(1)
          .map((line) => line.trim())
          .filter((line) => line && !/^(Code \d+ Subcode|\.\.\.$)/.test(line))
          .join(' ') || undefined;
  }
}

function readReason(event: UserLogEvent, body: string): void {
  const reason = SECOND_LINE.exec(body)?.[1]?.trimEnd();
  if (reason) event.reason = reason;
}

function readMemory(event: UserLogEvent, scanner: Scanner, pattern: RegExp): void {
  if (scanner.find(pattern)) event.memoryMb = scanner.nextNumber();
}

/** HTCondor writes CPU times, byte counts and the resource table in this order, so one pass finds them all. */
function readUsage(event: UserLogEvent, scanner: Scanner): void {
  if (!scanner.find(CPU)) return;
  const remoteUserCpu = readSeconds(scanner);
  const remoteSysCpu = readSeconds(scanner);
  const hasBytes = scanner.find(BYTES);
  const bytesSent = hasBytes ? scanner.nextNumber() : 0;
  const bytesReceived = hasBytes ? scanner.nextNumber() : 0;
  event.usage = { remoteUserCpu, remoteSysCpu, bytesSent, bytesReceived };
  readMemory(event, scanner, MEMORY_ROW);
}

/** Reads a duration of the form `days hh:mm:ss`. */
function readSeconds(scanner: Scanner): number {
  return scanner.nextNumber() * 86400 + scanner.nextNumber() * 3600 + scanner.nextNumber() * 60 + scanner.nextNumber();
}
