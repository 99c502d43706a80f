// The words for a unit that tables, the command line and the page share.
import path from 'node:path';
import { hasFailed, type Status } from '../model/status.js';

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
export function sweepRowOf({ meta }: { meta: unknown }): Record<string, unknown> {
  const row = (meta as { sweepRow?: unknown } | null)?.sweepRow;
  return row && typeof row === 'object' ? (row as Record<string, unknown>) : {};
}

export function rowOf(unit: { meta: unknown }): [string, string][] {
  return Object.entries(sweepRowOf(unit)).map(([column, value]) => [column, String(value)]);
}

/** A short description: the key, the row's values or the command. */
export function labelOf(status: Status): string {
  const row = rowOf(status).map(([column, value]) => `${column}=${shellWord(value)}`);
  return chosenKey(status) ?? (row.join(' ') || commandOf(status));
}

/** The key, unless a sweep generated it. */
export function chosenKey({ key }: Status): string | undefined {
  return key === null || /^[0-9a-f]{32}-\d+$/.test(key) ? undefined : key;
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
