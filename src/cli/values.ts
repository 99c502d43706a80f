// Reads the values of options.
import type { Resources } from '../index.js';
import { parseDuration } from '../support/values.js';
import { badUsage } from './exit.js';

export type ResourceOptions = { [K in keyof Resources]?: string | undefined };

export function seconds(option: string, text: string): number {
  return parseDuration(text) ?? badUsage(`--${option} takes a time such as 90, 30min, 2h or 7d, not "${text}".`);
}

export function wholeNumber(option: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  return /^\s*[+-]?\d+\s*$/.test(text) ? Number(text) : badUsage(`--${option} takes a whole number, not "${text}".`);
}

export function resourcesOf({ cpus, memory, disk, gpus }: ResourceOptions): Resources {
  return { cpus: wholeNumber('cpus', cpus), memory, disk, gpus: wholeNumber('gpus', gpus) };
}

export function bundleSize(text: string | undefined): number | 'auto' | undefined {
  if (text === undefined || /^\s*\d+\s*$/.test(text)) return wholeNumber('bundle', text);
  return /^auto$/i.test(text) ? 'auto' : badUsage(`--bundle takes auto or a whole number, not "${text}".`);
}
