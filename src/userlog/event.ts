export const EventCode = {
  submit: 0,
  execute: 1,
  evicted: 4,
  terminated: 5,
  imageSize: 6,
  shadowException: 7,
  aborted: 9,
  held: 12,
  released: 13,
  remoteError: 21,
  disconnected: 22,
  reconnected: 23,
  reconnectFailed: 24,
} as const;

/** What one execution used. CPU times are HTCondor's "Run Remote Usage", in seconds. */
export interface EventUsage {
  remoteUserCpu: number;
  remoteSysCpu: number;
  bytesSent: number;
  bytesReceived: number;
}

export interface UserLogEvent {
  code: number;
  cluster: number;
  proc: number;
  subproc: number;
  /** The stamp is read as local time unless it says UTC. Without a year, it gets the latest year not in the future. */
  time: Date;
  /** In an execute event, the name of the slot, or the host's address if the log names no slot. */
  host?: string;
  returnValue?: number;
  signal?: number;
  usage?: EventUsage;
  memoryMb?: number;
  reason?: string;
  holdCode?: number;
  holdSubcode?: number;
}

export function jobIdOf(event: UserLogEvent): string {
  return `${event.cluster}.${event.proc}`;
}
