// Reads and writes `_dcapi_configfile.txt`, which has `key = value` lines and no groups.
import { CLIENT_LAYOUT_KEYS, DEFAULT_LAYOUT, type Layout } from './names.js';

/** The C client reads lines into 1024 bytes, and takes the overflow for a line without `=`, which is fatal. */
export const MAX_LINE_BYTES = 1023;

export function formatSetting(key: string, value: string): string {
  return `${key} = ${value}\n`;
}

/** If a key is repeated, its first value counts, as in the C client. */
export function parseClientConfig(text: string): Map<string, string> {
  const settings = new Map<string, string>();
  for (const line of text.split('\n')) {
    const equals = line.indexOf('=');
    const key = line.slice(0, equals).trim();
    if (equals > 0 && !key.startsWith('#') && !settings.has(key)) settings.set(key, line.slice(equals + 1).trim());
  }
  return settings;
}

/** Returns the box and file names that a client with these settings uses. */
export function clientLayout(settings: Map<string, string>): Layout {
  const layout = { ...DEFAULT_LAYOUT };
  for (const key of [...CLIENT_LAYOUT_KEYS, 'LogFile'] as const) layout[key] = settings.get(key) || layout[key];
  return layout;
}
