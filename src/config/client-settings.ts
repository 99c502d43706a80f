// What the master's config means for the files of one client's units.
import { formatSetting, MAX_LINE_BYTES } from '../box/client-config.js';
import { CLIENT_LAYOUT_KEYS, DEFAULT_LAYOUT, type Layout } from '../box/names.js';
import { DcapiError } from '../errors.js';
import { OURS, ownNames } from '../model/names.js';
import { capitalize } from '../support/log-format.js';
import type { Config } from './config.js';

export interface ClientSettings {
  layout: Layout;
  renamed: Partial<Layout>;
  /** The text of `_dcapi_configfile.txt`. */
  configText: string;
}

export function clientSettings(config: Config, client: string | undefined): ClientSettings {
  const renamed: Partial<Layout> = {};
  for (const key of Object.keys(DEFAULT_LAYOUT) as (keyof Layout)[]) {
    // The LogFile of [Master] is the master's own.
    const name = key === 'LogFile' ? config.getForClient(key, client) : config.setting(key, client);
    if (name && name !== DEFAULT_LAYOUT[key]) renamed[key] = name;
  }
  const layout = { ...DEFAULT_LAYOUT, ...renamed };
  const twice = [OURS, ...ownNames(layout)].find((name, index, all) => all.indexOf(name) !== index);
  if (twice)
    throw new DcapiError('BAD_CONFIG', `${config.file ?? 'The config'} gives two of a unit's files the name ${twice}.`);

  const level = config.setting('LogLevel', client);
  const settings = new Map<string, string | undefined>([['LogLevel', level && capitalize(level)]]);
  for (const key of keysToSend(config.getForClient('SendCfgKeys', client) ?? ''))
    settings.set(key, config.get(key, client));
  for (const key of CLIENT_LAYOUT_KEYS) if (renamed[key]) settings.set(key, renamed[key]);
  settings.set('LogFile', layout.LogFile);
  const lines = [...settings].flatMap(([key, value]) => (value === undefined ? [] : [formatSetting(key, value)]));
  const long = lines.find((line) => Buffer.byteLength(line) > MAX_LINE_BYTES);
  if (long) {
    const why = `a DC-API client cannot read a line of more than ${MAX_LINE_BYTES} bytes. Put the value in an input`;
    throw new DcapiError('BAD_CONFIG', `Cannot send ${long.split(' = ')[0]} to ${client}: ${why}.`);
  }
  return { layout, renamed, configText: lines.join('') };
}

/** A GLib list: items end at `;`, and a backslash escapes. */
function keysToSend(list: string): string[] {
  const escapes: Record<string, string> = { s: ' ', t: '\t' };
  const items = list.match(/(?:\\.|[^;])+/g) ?? [];
  return items.map((item) => item.replace(/\\(.)/g, (_, next: string) => escapes[next] ?? next).trim()).filter(Boolean);
}

/** The file that a [Client-name] group runs, as the config writes it. */
export function clientExecutable(config: Config, client: string): string {
  return config.setting('Executable', client) ?? client;
}
