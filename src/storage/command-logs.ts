// Remembers where the output of dcapi's own commands has gone, as with `>run.log`, nohup or tee. Such a file changes
// while jobs run and again afterwards, and must not be taken for an output that somebody has changed.
import fs from 'node:fs';
import { readText } from '../support/files.js';
import type { InstancePaths } from './paths.js';

/** Adds the logs of this process, and returns all that are known. */
export function commandLogs(paths: InstancePaths): Set<string> {
  const known = new Set(readText(paths.file('command-logs'))?.split('\n'));
  for (const file of ownLogs()) {
    if (!known.has(file)) fs.appendFileSync(paths.file('command-logs'), `${file}\n`);
    known.add(file);
  }
  return known;
}

function ownLogs(): string[] {
  const streams = [1, 2].map((fd) => targetOf(`/proc/self/fd/${fd}`));
  const pipes = streams.filter((target) => target.startsWith('pipe:'));
  const processes = pipes.length > 0 ? namesIn('/proc').filter((name) => /^\d+$/.test(name)) : [];
  const readers = processes.filter((pid) => pipes.includes(targetOf(`/proc/${pid}/fd/0`)));
  const theirs = readers.flatMap((pid) => namesIn(`/proc/${pid}/fd`).map((fd) => targetOf(`/proc/${pid}/fd/${fd}`)));
  return [...streams, ...theirs].filter((target) => /^\/(?!dev\/)/.test(target));
}

// A process may have ended, or belong to another user.
function targetOf(link: string): string {
  try {
    return fs.readlinkSync(link);
  } catch {
    return '';
  }
}

function namesIn(directory: string): string[] {
  try {
    return fs.readdirSync(directory);
  } catch {
    return [];
  }
}
