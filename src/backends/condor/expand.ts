// Fills in a template's %-codes, each escaped as the place where it stands needs.
import { STDERR, STDOUT } from '../../box/names.js';
import { checkText, LIMITS, quoted, refuse } from '../../model/spec.js';
import { oneLine } from '../../support/log-format.js';
import type { JobRequest } from '../backend.js';
import { escapeDollars, type Piece, quotePieces, quoteWord } from './quote.js';

export type Codes = (letter: string) => string;

export function codesOf({ name, paths, spec }: JobRequest): Codes {
  const values: Record<string, () => string> = {
    n: () => name,
    i: () => spec.id,
    w: () => paths.dir,
    c: () => spec.client ?? spec.executable.source.slice(spec.executable.source.lastIndexOf('/') + 1),
    d: () => ctime(new Date()),
    x: () => spec.executable.name ?? spec.executable.source,
    a: () => spec.args.join(' '),
    r: () => String(spec.args.length),
    u: () => 'vanilla',
    o: () => STDOUT,
    e: () => STDERR,
    l: () => paths.layout.CondorLog,
    I: () => (spec.adopted?.inputs ?? spec.inputs.map(({ name }) => name)).map((name) => paths.file(name)).join(),
    O: () => (spec.adopted ?? spec).outputs.join(),
  };
  return (letter) => {
    const value = values[letter]?.() ?? letter;
    checkText(`The template's %${letter}`, value, LIMITS.commandBytes);
    return value;
  };
}

function ctime(time: Date): string {
  const [weekday, month, day = '', year, clock] = time.toString().split(' ');
  return `${weekday} ${month} ${day.replace(/^0/, ' ')} ${clock} ${year}`;
}

export function expand(value: string, codes: Codes, escaped: (text: string) => string = (text) => text): string {
  return value.replace(/%(.?)/gs, (_, letter: string) => (/[A-Za-z]/.test(letter) ? escaped(codes(letter)) : letter));
}

export function expandComment(value: string, codes: Codes): string {
  return oneLine(expand(value, codes)).replace(/[\\\s]+$/, '');
}

/** For a command without quoting. Inside a ClassAd string, `\"` is the one escape that a submit file knows. */
export function expandPlain(key: string, value: string, codes: Codes): string {
  const cannot = (text: string): never =>
    refuse(
      `The template's ${key} cannot carry ${quoted(text)}: it holds $$, or a backslash at its end or before a quote.`,
    );
  return expand(value, codes, (text) => {
    if (/\$\$|\$\(DOLLAR\)|\\("|\s*$)/i.test(text)) cannot(text);
    return escapeDollars(value.includes('"') ? text.replaceAll('"', '\\"') : text);
  });
}

/** The words of an `arguments` or `environment` value, in either of HTCondor's syntaxes, rewritten in the quoted one. */
export function expandWords(key: 'arguments' | 'environment', value: string, codes: Codes, args: string[]): string[] {
  const modern = /^".*"$/s.test(value);
  const list = key === 'environment' && !modern;
  const inner = modern ? value.slice(1, -1) : list ? value.replace(/;\s+/g, ';') : value;
  const tokens = inner.match(/%.?|\$+\w*\([^()%]*\)|""|\\"|''|./gsu) ?? [];
  const words: string[] = [];
  let pieces: Piece[] = [];
  let inQuotes = false;
  const endWord = (): void => {
    if (pieces.length > 0) words.push(quotePieces(pieces));
    pieces = [];
  };
  for (const token of tokens) {
    if (token === '%a' && key === 'arguments') {
      if (inQuotes) refuse('The template has %a inside single quotes, where the arguments would not stay apart.');
      endWord();
      for (const arg of args) words.push(quoteWord(arg));
    } else if (token.startsWith('%')) pieces.push({ text: expand(token, codes) });
    else if (/^\$.*\)$/s.test(token)) pieces.push({ macro: token, inQuotes });
    else if (modern && token === "'") [inQuotes, pieces] = [!inQuotes, [...pieces, { text: '' }]];
    else if (modern && token === "''") pieces.push({ text: inQuotes ? "'" : '' });
    else if (token === (modern ? '""' : '\\"')) pieces.push({ text: '"' });
    else if (!inQuotes && (list ? /^;$/ : /^[ \t]$/).test(token)) endWord();
    else pieces.push({ text: token });
  }
  if (inQuotes) refuse(`The template's ${key} has a single quote that is not closed.`);
  endWord();
  return words;
}
