// Formats text for people. Anything that comes from a job or a tag must pass through `safe`.
import path from 'node:path';
import { type Counts, hasFailed, type Status } from '../../index.js';
import { groupBy } from '../../support/collections.js';

/** Control characters, and those that reorder text, become visible escapes. Line feeds and tabs stay. */
export function safe(text: string): string {
  return text
    .replace(/\r(?=\n)/g, '')
    .replace(/[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, (character) => {
      const code = character.charCodeAt(0).toString(16);
      return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, '0')}`;
    });
}

export function safeLine(text: string): string {
  return safe(text).replace(/\s*[\n\t]\s*/g, ' ');
}

export function shortId({ id }: { id: string }): string {
  return id.slice(0, 8);
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** As a shell would need it, for a command that people may copy. */
export function shellWord(word: string): string {
  return /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

export function commandOf({ command }: Status): string {
  return command
    .map((word, index) => shellWord(index === 0 && path.isAbsolute(word) ? path.basename(word) : word))
    .join(' ');
}

/** The values that a sweep's row gave the unit. */
export function rowOf({ meta }: { meta: unknown }): [string, string][] {
  const row = (meta as { sweepRow?: unknown } | null)?.sweepRow;
  return row && typeof row === 'object' ? Object.entries(row).map(([column, value]) => [column, String(value)]) : [];
}

/** The key, unless a sweep generated it. */
export function chosenKey({ key }: Status): string | undefined {
  return key === null || /^[0-9a-f]{32}-\d+$/.test(key) ? undefined : key;
}

/** A short description: the key, the row's values or the command. */
export function labelOf(status: Status): string {
  const row = rowOf(status).map(([column, value]) => `${column}=${shellWord(value)}`);
  return chosenKey(status) ?? (row.join(' ') || commandOf(status));
}

export function stateWord(status: Status): string {
  if (status.state !== 'finished') return status.phase ?? status.state;
  return hasFailed(status) ? 'failed' : 'ok';
}

/** A few words on where the unit stands, beyond its state. */
export function noteOf({ result, reason, progress, state, superseded }: Status): string {
  if (superseded) return 'superseded';
  if (result?.signal) return `signal ${result.signal}`;
  if (result?.exitCode) return `exit ${result.exitCode}`;
  if (result?.missingOutputs.length) return `no ${result.missingOutputs.join(', ')}`;
  return reason ?? (progress !== null && state !== 'finished' ? `${Math.floor(progress * 100)}%` : '');
}

/** The end of a failed job's stderr, without colour codes and empty lines. */
export function stderrLines({ result }: Status): string[] {
  const text = result?.stderrTail?.replace(/\x1b\[[\d;]*m/g, '') ?? '';
  return text.split(/[\r\n]/).filter((line) => line.trim());
}

/** The line that most likely names a failed job's error. */
export function lastStderrLine(status: Status): string {
  const lines = stderrLines(status);
  // Node and R end every crash with the same line.
  const isNodeOrR = /^(Node\.js v\d|Execution halted)/.test(lines.at(-1) ?? '');
  const error = isNodeOrR ? lines.findLast((line) => /^\w*Error\b/.test(line)) : undefined;
  return (error ?? lines.at(-1) ?? '').trim().slice(0, 200);
}

export function wasRejected({ jobId, reason }: Status): boolean {
  return jobId === null && (reason?.startsWith('The job was rejected') ?? false);
}

/** The units that were rejected with the same text form one group, and every other unit is alone. */
export function groupRejections(statuses: Status[]): [Status, ...Status[]][] {
  return [...groupBy(statuses, (status) => (wasRejected(status) ? status.reason : status.id)).values()];
}

export function describeRejections(group: [Status, ...Status[]]): string {
  return (group[0].reason ?? '').replace('The job was', `${group.length} jobs were`);
}

export function summaryOf(counts: Counts): string {
  const parts = { ...counts, failed: counts.failed - counts.aborted };
  const order = [
    'ok',
    'failed',
    'aborted',
    'held',
    'suspended',
    'suspending',
    'executing',
    'queued',
    'submitting',
    'waiting',
    'ready',
    'unknown',
  ] as const;
  const some = order.filter((word) => parts[word] > 0).map((word) => `${parts[word]} ${word}`);
  return `${plural(counts.total, 'unit')}${some.length > 0 ? `: ${some.join(', ')}` : ''}`;
}

export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${(seconds / 3600).toFixed(1)} h` : `${Math.round(seconds / 86_400)} d`;
}

/** As `duration`, with two digits for short times. */
export function fineDuration(seconds: number): string {
  if (seconds >= 10) return duration(seconds);
  return seconds > 0 && seconds < 0.1
    ? `${Number((seconds * 1000).toPrecision(2))} ms`
    : `${Number(seconds.toPrecision(2))} s`;
}

export function since(time: string): string {
  return duration(Math.max(0, Date.now() - Date.parse(time)) / 1000);
}

/** Relative to the current directory, if it is below that. */
export function nearPath(file: string): string {
  const relative = path.relative('.', file);
  return relative.startsWith('..') ? file : relative || '.';
}

export function sentence(text: string): string {
  return /[.!?]$/.test(text.trim()) ? text.trim() : `${text.trim()}.`;
}
