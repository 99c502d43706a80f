// Numbers, sizes, durations and booleans as people write them. Each parser gives undefined for anything else.

const TIME = { min: 60, h: 3600, hour: 3600, day: 86400 };
const SIZE = { kb: 2 ** 10, kib: 2 ** 10, mb: 2 ** 20, mib: 2 ** 20, gb: 2 ** 30, gib: 2 ** 30 };

function scaled(text: string, suffixes: Record<string, number>): number | undefined {
  const [, digits, suffix = ''] = /^([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*([a-z]*)$/i.exec(text.trim()) ?? [];
  const name = suffix.toLowerCase();
  const value = Object.hasOwn(suffixes, name) ? Number(digits) * (suffixes[name] ?? 1) : Number.NaN;
  return Number.isFinite(value) ? value : undefined;
}

/** A number with one of DC-API's suffixes. As in DC-API, no text at all is 0. */
export function parseNumber(text: string): number | undefined {
  return text.trim() === '' ? 0 : scaled(text, { '': 1, ...TIME, ...SIZE });
}

/** Seconds, from `90`, `90s`, `5min`, `1.5h` or `7d`. */
export function parseDuration(text: string): number | undefined {
  const short = { ms: 0.001, s: 1, sec: 1, m: 60, d: 86400, w: 604800 };
  const long = { second: 1, seconds: 1, minute: 60, minutes: 60, hours: 3600, days: 86400 };
  const seconds = scaled(text, { '': 1, ...TIME, ...short, ...long });
  return seconds !== undefined && seconds >= 0 ? seconds : undefined;
}

/** Bytes, from `512MB` or `2G`. A bare number counts in `unit` bytes. */
export function parseSize(text: string, unit: number): number | undefined {
  return scaled(text, { '': unit, k: 2 ** 10, m: 2 ** 20, g: 2 ** 30, t: 2 ** 40, tb: 2 ** 40, tib: 2 ** 40, ...SIZE });
}

export function parseBoolean(text: string): boolean | undefined {
  if (/^(true|yes|on|1)$/i.test(text)) return true;
  return /^(false|no|off|0)$/i.test(text) ? false : undefined;
}
