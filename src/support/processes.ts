import fs from 'node:fs';
import { hasErrno } from '../errors.js';

/** The text of a file under /proc, or undefined where there is none or it is not ours to read. */
export function readProc(file: string): string | undefined {
  try {
    return fs.readFileSync(`/proc/${file}`, 'latin1');
  } catch {
    return undefined;
  }
}

/** The fields of /proc/PID/stat, from the state on: field N of proc(5) is at N - 3. */
export function procStat(pid: number | 'self'): string[] | undefined {
  const text = readProc(`${pid}/stat`);
  return text?.slice(text.lastIndexOf(')') + 2).split(' ');
}

/** Names a process by its pid and start time, since a pid alone gets reused. */
export function processId(pid: number): string {
  return `${pid}-${procStat(pid)?.[19] ?? 0}`;
}

export function pidOf(id: string): number {
  return Number.parseInt(id, 10);
}

export function isRunning(id: string): boolean {
  const pid = pidOf(id);
  if (!(pid > 0)) return false;
  const fields = procStat(pid);
  if (fields) return fields[0] !== 'Z' && id === `${pid}-${fields[19]}`;
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** False if the group has no process left. */
export function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return leader > 1 && process.kill(-leader, signal);
  } catch (error) {
    if (hasErrno(error, 'ESRCH', 'EPERM')) return false;
    throw error;
  }
}
