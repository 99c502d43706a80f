// Formats text for people. Anything that comes from a job or a tag must pass through `safe`.
import path from 'node:path';
import { STATE_WORDS } from '../../campaigns/state-words.js';
import type { Counts, Status } from '../../index.js';
import { groupBy } from '../../support/collections.js';
import { duration } from '../../support/quantities.js';

export * from '../../results/unit-text.js';
export { duration };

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
  const some = STATE_WORDS.filter((word) => parts[word] > 0).map((word) => `${parts[word]} ${word}`);
  return `${plural(counts.total, 'unit')}${some.length > 0 ? `: ${some.join(', ')}` : ''}`;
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
