// Reads `--grid name=v1,v2,1..100`.
import { badUsage } from '../exit.js';
import { isName } from './names.js';
import { parseRange, type Values } from './range.js';

export interface Axis extends Values {
  name: string;
}

export function parseGrid(texts: string[], command: string[]): Axis[] {
  const axes = texts.map(parseAxis);
  const names = axes.map(({ name }) => name);
  const twice = firstRepeat(names);
  if (twice !== undefined)
    badUsage(`--grid ${twice} was given twice. Give all its values at once, as in --grid ${twice}=1,2,10..20.`);
  // A shell turns `a={1..3}` into `a=1 a=2 a=3`, and the second word then starts the command.
  if (command[0]?.startsWith(`${names.at(-1)}=`))
    badUsage(`The shell seems to have expanded --grid ${names.at(-1)}={…}. Leave out the braces.`);
  return axes;
}

export function firstRepeat(texts: string[]): string | undefined {
  const seen = new Set<string>();
  return texts.find((text) => seen.size === seen.add(text).size);
}

function parseAxis(text: string): Axis {
  const [, left = '', right = ''] = /^([^=]*)=(.*)$/s.exec(text) ?? [];
  const name = left.trim();
  if (!isName(name))
    badUsage(`--grid ${text}: expected NAME=VALUES, as in seed=1..10. A name starts with a letter or _.`);
  const where = `--grid ${name}`;
  const parts = splitValues(right).map((value): Values => {
    // It is more often an unset shell variable or a stray comma than meant.
    if (!value.trim()) badUsage(`--grid ${text}: a value is empty. If it should be, give the values with --each.`);
    return parseRange(value, where) ?? { count: 1n, list: () => [value] };
  });
  const list = (): string[] => {
    const values = parts.flatMap((part) => part.list());
    const twice = firstRepeat(values);
    if (twice !== undefined)
      badUsage(`${where} has the value ${twice} twice. To repeat every row, add --grid repeat=1..2.`);
    return values;
  };
  return { name, count: parts.reduce((sum, { count }) => sum + count, 0n), list };
}

/** As in a table, a blank after every comma is part of the separator. */
function splitValues(text: string): string[] {
  const values = text.split(/(?<!\\),/).map((value) => value.replaceAll('\\,', ','));
  const spaced = values.length > 1 && values.slice(1).every((value) => value.startsWith(' '));
  return spaced ? values.map((value) => value.trimStart()) : values;
}
