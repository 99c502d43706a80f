import fs from 'node:fs';
import ini from 'ini';
import { DcapiError, messageOf } from '../errors.js';

export interface Setting {
  group: string;
  key: string;
  value: string;
  /** `file:line`, for messages. */
  source: string;
}

const MAX_BYTES = 2 ** 22;

/** The settings of a config file in DC-API's dialect, in order. */
export function readSettings(file: string): Setting[] {
  const settings: Setting[] = [];
  let group: string | undefined;
  for (const [index, text] of readConfigText(file)
    .split(/\r\n|[\r\n]/)
    .entries()) {
    const line = text.trim();
    if (line === '' || line.startsWith('#') || line.startsWith(';')) continue;
    const source = `${file}:${index + 1}`;
    const refuse = (why: string): never => {
      throw new DcapiError('BAD_CONFIG', `${source}: ${why}`);
    };
    if (/[\0\ufffd]/.test(line)) refuse('this line is not UTF-8 text. Save the file as UTF-8.');
    const [name, value] = parseLine(line) ?? refuse(`expected [Group], Key = value or # comment, got "${line}".`);
    if (value === undefined) group = name;
    else
      settings.push({
        group: group ?? refuse(`${name} stands before any group. Put [Master] above it.`),
        key: name,
        value,
        source,
      });
  }
  return settings;
}

export function readConfigText(file: string): string {
  try {
    if (fs.statSync(file).size > MAX_BYTES) throw new Error('it is larger than 4 MiB');
    return new TextDecoder().decode(fs.readFileSync(file));
  } catch (cause) {
    throw new DcapiError('BAD_CONFIG', `Cannot read ${file}: ${messageOf(cause)}`, { cause });
  }
}

// `ini` gives a meaning to quotes, backslashes, dots, `;`, `#`, `key[]` and `__proto__`. In this dialect they are
// data, so they pass through it percent-encoded. It gets one line at a time because it reports no line numbers.
function parseLine(line: string): [name: string, value?: string] | undefined {
  const encoded = line.replace(/[%"'\\.;#_\u2028\u2029]|(?<!^)\[/g, (character) =>
    Buffer.from(character).toString('hex').replace(/../g, '%$&'),
  );
  const [name, value] = Object.entries<unknown>(ini.parse(encoded))[0] ?? [];
  if (!name) return undefined;
  if (value !== null && typeof value === 'object') return [decodeURIComponent(name)];
  if (line.startsWith('[') || !line.includes('=')) return undefined;
  return [decodeURIComponent(name), decodeURIComponent(String(value))];
}
