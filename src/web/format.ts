import { duration } from '../support/quantities.js';

export { duration, memorySize } from '../support/quantities.js';

export function count(number: number): string {
  return number.toLocaleString('en');
}

export function unitCount(number: number): string {
  return `${count(number)} ${number === 1 ? 'unit' : 'units'}`;
}

export function fileSize(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`;
}

const TIME = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' });

export function dateAndTime(time: string | null): string {
  return time === null ? '' : TIME.format(new Date(time));
}

export function tagName(tag: string | null): string {
  return tag ?? '(no tag)';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Jobs are timed in whole seconds. */
export function runTime(seconds: number): string {
  return seconds < 1 ? 'under 1 s' : duration(seconds);
}
