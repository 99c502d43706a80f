// `FIRST..LAST` and `FIRST..LAST..STEP`, as in bash. Decimals are counted as integers, so no rounding error shows.
import { badUsage } from '../exit.js';

/** Values that can be counted before they are made. */
export interface Values {
  count: bigint;
  list(): string[];
}

const NUMBER = String.raw`([+-]?\d+(?:\.\d+)?)`;
const RANGE = new RegExp(String.raw`^\s*${NUMBER} *\.\. *${NUMBER}(?:\.\.${NUMBER})?\s*$`);
/** Such as `1...5`, `1..`, `run1..run5` or `a..z`. A path such as `../data` is none. */
const RANGE_LIKE = /^[^/]*\d *\.\.[^/]*$|^\.\.\d+$|^[a-z]\.\.[a-z]$/i;

/** Undefined if the text is a plain value. `where` starts an error's message. */
export function parseRange(text: string, where: string): Values | undefined {
  const [, from, to, by] = RANGE.exec(text) ?? [];
  if (from === undefined || to === undefined) {
    if (!RANGE_LIKE.test(text)) return undefined;
    badUsage(`${where}: "${text}" is not a range such as 1..100 or 0..1..0.25. If it is a value, give it with --each.`);
  }
  const decimals = Math.max(...[from, to, by ?? ''].map((number) => number.split('.')[1]?.length ?? 0));
  if (decimals > 0 && by === undefined) badUsage(`${where}: a range of decimals needs a step, as in ${text}..0.1.`);
  const [first, last] = [scaled(from, decimals), scaled(to, decimals)];
  const size = absolute(scaled(by ?? '1', decimals));
  if (size === 0n) badUsage(`${where}: the step of ${text} is zero.`);
  if (by?.startsWith('-') && first < last) badUsage(`${where}: ${text} counts up, but its step is negative.`);
  const step = first <= last ? size : -size;
  const count = (last - first) / step + 1n;
  const digits = [from, to].map((number) => /\d+/.exec(number)?.[0] ?? '');
  const width = digits.some((whole) => /^0\d/.test(whole)) ? Math.max(...digits.map(({ length }) => length)) : 1;
  const at = (index: number): string => format(first + BigInt(index) * step, width, decimals);
  return { count, list: () => Array.from({ length: Number(count) }, (_, index) => at(index)) };
}

function absolute(number: bigint): bigint {
  return number < 0n ? -number : number;
}

function scaled(number: string, decimals: number): bigint {
  const [whole, fraction = ''] = number.split('.');
  return BigInt(`${whole}${fraction.padEnd(decimals, '0')}`);
}

function format(number: bigint, width: number, decimals: number): string {
  const digits = String(absolute(number)).padStart(width + decimals, '0');
  const text = decimals > 0 ? `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}` : digits;
  return number < 0n ? `-${text}` : text;
}
