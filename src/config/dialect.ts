// `ini` parses the config file. This module adds only what differs in DC-API's dialect: characters that `ini` would
// interpret are data, and a line that is not understood is an error with its line number.
import fs from 'node:fs';
import ini from 'ini';
import { DcapiError, messageOf } from '../errors.js';

export interface Setting {
  group: string;
  key: string;
  value: string;
  /** Where the setting was given, such as `file:line`. Messages start with it. */
  source: string;
}

const MAX_BYTES = 2 ** 22;

/** `ini` unquotes values, reads escapes and trailing comments, nests groups at dots, and drops lines with U+2028/9. */
const SPECIAL_TO_INI = /[%"'\\;#.\u2028\u2029]/g;

/** Returns the settings of a config file in order. Keys that stand before any group belong to [Master]. */
export function readSettings(file: string): Setting[] {
  const lines = readConfigText(file)
    .split(/\r\n|[\r\n]/)
    .map((line) => line.trim());

  const settingsOf = (group: string, entries: object): Setting[] =>
    Object.entries(entries).flatMap(([numbered, value]: [string, unknown]) => {
      const [, bracket, number, name] = /^(\[?)(\d+):\s*(.*)$/s.exec(decodeURIComponent(numbered)) ?? [];
      const [source, line = ''] = [`${file}:${number}`, lines[Number(number) - 1]];
      if (/[\0\ufffd]/.test(line)) refuse(source, 'this line is not UTF-8 text. Save the file as UTF-8.');
      if (name && value && typeof value === 'object') return settingsOf(name, value);
      // `ini` takes any other line for a key, even one without `=` or a group with a missing bracket.
      if (!name || bracket || !line.includes('='))
        refuse(source, `expected [Group], Key = value or # comment, got "${line}".`);
      return { group, key: name, value: decodeURIComponent(String(value)), source };
    });

  return settingsOf('Master', ini.parse(lines.map(prepareForIni).join('\n'), { bracketedArray: false }));
}

export function readConfigText(file: string): string {
  try {
    if (fs.statSync(file).size > MAX_BYTES) throw new Error('it is larger than 4 MiB');
    return new TextDecoder().decode(fs.readFileSync(file));
  } catch (cause) {
    throw new DcapiError('BAD_CONFIG', `Cannot read ${file}: ${messageOf(cause)}`, { cause });
  }
}

/**
 * Percent-encodes the special characters, and puts the line number in front of the group or key. `ini` reports no
 * line numbers itself, and the number also keeps repeated names apart and in order.
 */
function prepareForIni(line: string, index: number): string {
  if (/^(?:[#;]|$)/.test(line)) return line;
  return line
    .replace(SPECIAL_TO_INI, (character) => Buffer.from(character).toString('hex').replace(/../g, '%$&'))
    .replace(/^\[?/, (bracket) => `${bracket}${index + 1}:`);
}

function refuse(source: string, why: string): never {
  throw new DcapiError('BAD_CONFIG', `${source}: ${why}`);
}
