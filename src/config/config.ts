import path from 'node:path';
import { DcapiError } from '../errors.js';
import { stat } from '../support/files.js';
import { didYouMean, nearMiss } from '../support/near-miss.js';
import { parseBoolean, parseNumber } from '../support/values.js';
import { readSettings, type Setting } from './dialect.js';
import { KEYS, type Key, ourKey, type Value } from './keys.js';

/** Each of dcapi's keys is also an option, with a lower-case first letter. It overrides the value in [Master]. */
export type ConfigOptions = { config?: string } & {
  [K in Key as Uncapitalize<K>]?: Value<K> | (Value<K> extends number | boolean | 'auto' ? string : never);
};

interface Entry extends Setting {
  /** The checked and converted value. Only dcapi's own keys have one. */
  parsed?: unknown;
}

const MASTER = 'master';
const LISTS = ['SendCfgKeys', 'ServeHosts', 'ServeEnv', 'ServeInputs'];
const COMMAND = /^condor\./i;

/** The settings of `dcapi.conf`. dcapi's own keys are checked and typed, and the application's keys stay text. */
export class Config {
  /** The file that was read, if any. */
  readonly file: string | undefined;
  /** The directory that relative paths are resolved against. */
  readonly dir: string;
  /** Warnings about keys that look misspelled or have no effect in their group. */
  readonly warnings: string[] = [];
  readonly #overridden: string[];
  #hasCommands = false;
  readonly #groups = new Map<string, Map<string, Entry>>();

  constructor({ config, ...overrides }: ConfigOptions = {}) {
    const file = config ?? (process.env.DCAPI_CONFIG || ['dcapi.conf', 'dc-api.conf'].find((name) => stat(name)));
    this.file = file === undefined ? undefined : path.resolve(file);
    this.dir = this.file ? path.dirname(this.file) : process.cwd();
    for (const setting of this.file ? readSettings(this.file) : []) {
      checkLiteral(setting);
      this.#add(setting, this.dir);
    }
    this.#overridden = Object.entries(overrides).flatMap(([key, value]) => (value === undefined ? [] : [key]));
    for (const [key, value] of Object.entries(overrides)) {
      if (!ourKey(key)) {
        const options = Object.keys(KEYS).map((name) => name.replace(/^./, (first) => first.toLowerCase()));
        throw new DcapiError('BAD_CONFIG', `Master.open has no option ${key}.${didYouMean(key, options)}`);
      }
      if (value !== undefined) this.#add({ group: MASTER, key, value: String(value), source: 'Master.open' }, '.');
    }
  }

  /** The options that give this config again in a process with another current directory. */
  asOptions(): ConfigOptions {
    const overrides = this.#overridden.map((key) => [key, this.#find(key, undefined)?.parsed]);
    return { config: this.file, ...Object.fromEntries(overrides) };
  }

  /** Returns a key's text from the client's group, or from [Master] if that group does not set it. */
  get(key: string, client?: string): string | undefined {
    return this.#find(key, client)?.value;
  }

  /** The value may end in one of DC-API's suffixes: kb, mb, gb, min, h or day. */
  getNumber(key: string, client?: string): number | undefined {
    return this.#convert(this.#find(key, client), parseNumber, 'a number');
  }

  getBoolean(key: string, client?: string): boolean | undefined {
    return this.#convert(this.#find(key, client), parseBoolean, 'yes or no');
  }

  /** Returns the typed value of one of dcapi's own keys, or its default. */
  setting<K extends Key>(key: K, client?: string): Value<K> {
    const parsed = this.#find(key, KEYS[key].scope === 'client' ? client : undefined)?.parsed;
    return (parsed === undefined || parsed === '' ? KEYS[key].fallback : parsed) as Value<K>;
  }

  /** Returns a key's text from the client's own group, without falling back to [Master]. */
  getForClient(key: string, client: string | undefined): string | undefined {
    return this.#client(client)?.get(ourKey(key) ?? key)?.value;
  }

  /** The names of the [Client-name] groups. */
  clients(): string[] {
    return [...this.#groups.keys()].flatMap((group) => /^client-(.+)/.exec(group)?.[1] ?? []);
  }

  /** The `Condor.NAME = value` lines, which every job gets. Those of the client's group come last, and so win. */
  submitCommands(client?: string): [string, string][] {
    if (!this.#hasCommands) return [];
    const entries = [this.#groups.get(MASTER), this.#client(client)].flatMap((group) => [...(group?.values() ?? [])]);
    return entries.flatMap(({ key, value }) =>
      COMMAND.test(key) ? [[key.replace(COMMAND, ''), value] as [string, string]] : [],
    );
  }

  #find(key: string, client: string | undefined): Entry | undefined {
    const name = Object.hasOwn(KEYS, key) ? key : (ourKey(key) ?? key);
    return this.#client(client)?.get(name) ?? this.#groups.get(MASTER)?.get(name);
  }

  #client(client: string | undefined): Map<string, Entry> | undefined {
    if (client === undefined) return undefined;
    const wanted = `client-${client}`;
    const loosely = (): string =>
      [...this.#groups.keys()].find((name) => name.toLowerCase() === wanted.toLowerCase()) ?? '';
    return this.#groups.get(wanted) ?? this.#groups.get(loosely());
  }

  #convert<T>(entry: Entry | undefined, parse: (text: string) => T | undefined, expected: string): T | undefined {
    if (!entry) return undefined;
    const value = parse(entry.value);
    if (value !== undefined) return value;
    throw new DcapiError('BAD_CONFIG', `${entry.source}: ${entry.key} must be ${expected}, not "${entry.value}".`);
  }

  #add(setting: Setting, base: string): void {
    const group = setting.group.replace(/^master$|^client-/i, (ours) => ours.toLowerCase());
    const key = ourKey(setting.key);
    const entries = this.#groups.get(group) ?? new Map<string, Entry>();
    this.#groups.set(group, entries);
    const warn = (text: string): unknown => this.warnings.push(`${setting.source}: ${text}`);

    if (group !== MASTER && !group.startsWith('client-')) {
      if (key) warn(`${key} has no effect in [${setting.group}]. Groups are [Master] and [Client-name].`);
      else if (nearMiss(group, [MASTER])) warn(`${setting.key} is in [${setting.group}]. Did you mean [Master]?`);
    } else if (key) {
      if (KEYS[key].scope === 'master' && group !== MASTER) warn(`${key} has no effect outside [Master].`);
      const { parse, expected } = KEYS[key].type;
      entries.set(key, { ...setting, parsed: this.#convert<unknown>(setting, (text) => parse(text, base), expected) });
    } else {
      this.#hasCommands ||= COMMAND.test(setting.key);
      if (/^(\+|accounting_group)/i.test(setting.key))
        warn(`To give every job this command, write Condor.${setting.key}.`);
      const guess = didYouMean(setting.key, Object.keys(KEYS));
      if (guess) warn(`${setting.key} is not a key of dcapi.${guess}`);
      entries.set(setting.key, setting);
    }
  }
}

/** Quotes and trailing comments are part of a value. In one of dcapi's own keys they are always a mistake. */
function checkLiteral({ key, value, source }: Setting): void {
  const ours = ourKey(key);
  const comment = / #(\s|$)|\t#/.test(value) || (!LISTS.includes(ours ?? '') && /\s;(\s|$)/.test(value));
  if (!ours || !(comment || /^(["']).*\1$/.test(value))) return;
  const why = comment
    ? 'a comment would be part of the value. Put it on a line of its own'
    : 'the quotes would be part of the value. Leave them out';
  throw new DcapiError('BAD_CONFIG', `${source}: in ${key}, ${why}.`);
}
