// `dc_serialized.txt`, the C master's saved work unit: fields joined by `|`, each starting with its letter.
import { DcapiError } from '../../errors.js';

const C_STATES = ['ready', 'running', 'finished', 'suspended', 'aborted', 'unknown'] as const;

export interface Serialized {
  id: string;
  tag: string | undefined;
  client: string;
  args: string[];
  state: (typeof C_STATES)[number];
  /** The indexes of the log events that the C master had dealt with. */
  consumed: Set<number>;
}

export function parseSerialized(line: string, file: string): Serialized {
  const fields = line.trim().split('|');
  const all = (letter: string): string[] =>
    fields.filter((field) => field.startsWith(letter)).map((field) => field.slice(1));
  const text = (letter: string): string | undefined => all(letter).map(unquote)[0];
  const [id, client, state] = [text('k'), text('d'), C_STATES[Number(all('g')[0])]];
  const args = all('f').map((arg) => unquote(arg) ?? '');
  if (!id || !client || !state || args.length !== Number(all('e')[0])) {
    throw new DcapiError('DAMAGED', `${file} is damaged: its id, client, arguments or state are missing`);
  }
  return { id, tag: text('c'), client, args, state, consumed: new Set(all('j').map(Number)) };
}

// On x86 the C library writes a byte from 0x80 up sign-extended, as 11 octal digits. UTF-8 never holds \377.
function unquote(field: string): string | undefined {
  if (field === '\\nnn') return undefined;
  if (field === '\\000') return '';
  const bytes = field.replace(/\\(37777777[0-7]{3}|[0-7]{3})/g, (_, octal: string) =>
    String.fromCharCode(Number.parseInt(octal, 8) & 0xff),
  );
  return Buffer.from(bytes, 'latin1').toString('utf8');
}
