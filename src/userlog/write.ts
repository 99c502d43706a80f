import { oneLine, timestamp } from '../support/log-format.js';
import { EventCode, type UserLogEvent } from './event.js';

/** Formats an event in HTCondor's text format, as its own readers expect it. */
export function formatEvent(event: UserLogEvent): string {
  const pad = (n: number): string => String(n).padStart(3, '0');
  const id = [event.cluster, event.proc, event.subproc].map(pad).join('.');
  return `${pad(event.code)} (${id}) ${timestamp(event.time)} ${linesOf(event).join('\n\t')}\n...\n`;
}

function linesOf(event: UserLogEvent): string[] {
  const reason = oneLine(event.reason ?? '');
  switch (event.code) {
    case EventCode.submit:
      return ['Job submitted from host: <127.0.0.1:0>'];
    case EventCode.execute:
      return ['Job executing on host: <127.0.0.1:0>', `SlotName: ${event.host}`];
    case EventCode.imageSize:
      return [
        `Image size of job updated: ${(event.memoryMb ?? 0) * 1024}`,
        `${event.memoryMb ?? 0}  -  MemoryUsage of job (MB)`,
      ];
    case EventCode.evicted:
      return ['Job was evicted.', '(0) Job was not checkpointed.', ...usageLines(event, ['Run'])];
    case EventCode.terminated: {
      const end =
        event.signal === undefined
          ? [`(1) Normal termination (return value ${event.returnValue})`]
          : [`(0) Abnormal termination (signal ${event.signal})`, '(0) No core file'];
      return ['Job terminated.', ...end, ...usageLines(event, ['Run', 'Total'])];
    }
    case EventCode.aborted:
      return ['Job was aborted.', reason];
    case EventCode.held:
      return ['Job was held.', reason, `Code ${event.holdCode} Subcode ${event.holdSubcode}`];
    case EventCode.released:
      return ['Job was released.', reason];
    default:
      throw new RangeError(`Cannot write event ${event.code}`);
  }
}

function usageLines({ usage }: UserLogEvent, spans: string[]): string[] {
  const remote = `Usr ${clock(usage?.remoteUserCpu)}, Sys ${clock(usage?.remoteSysCpu)}`;
  const local = `Usr ${clock()}, Sys ${clock()}`;
  return [
    ...spans.flatMap((span) => [`\t${remote}  -  ${span} Remote Usage`, `\t${local}  -  ${span} Local Usage`]),
    ...spans.flatMap((span) => [`0  -  ${span} Bytes Sent By Job`, `0  -  ${span} Bytes Received By Job`]),
  ];
}

function clock(seconds = 0): string {
  const whole = Math.round(seconds);
  return `${Math.floor(whole / 86400)} ${new Date(whole * 1000).toISOString().slice(11, 19)}`;
}
