// The values in a table of results.

/** A number as it was written. A JavaScript number would turn 1.10 into 1.1, and round long integers. */
export class Numeral {
  constructor(readonly text: string) {}
}

export type Value = string | Numeral | number | boolean | null;

/** One record, by column name. */
export type Fields = Map<string, Value>;

// A leading zero, as in 007, marks a label.
const NUMBER = /^-?(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;

/** For text that has no types: a CSV cell, or a value of a sweep. */
export function typed(text: string): Value {
  return NUMBER.test(text) ? new Numeral(text) : text;
}

export function textOf(value: Value | undefined): string {
  return value instanceof Numeral ? value.text : String(value ?? '');
}

export function isNumber(value: Value | undefined): boolean {
  return value instanceof Numeral || typeof value === 'number';
}

/** A number that JavaScript cannot hold, such as a long seed, stays text. */
export function plainValue(value: Value | undefined): string | number | boolean | null {
  if (!(value instanceof Numeral)) return value ?? null;
  const { text } = value;
  const number = Number(text);
  const isLost = /^-?\d+$/.test(text) ? !Number.isSafeInteger(number) : !Number.isFinite(number) && /\d/.test(text);
  return isLost ? text : number;
}

/** A program writes the parameter 2 back as 2.0, and 0.50 as 0.5. */
export function isSameValue(one: Value, other: Value): boolean {
  return textOf(one) === textOf(other) || normalForm(textOf(one)) === normalForm(textOf(other));
}

/** Digits are compared, because two long integers may round to the same JavaScript number. */
function normalForm(text: string): string {
  if (!NUMBER.test(text)) return text;
  const [, sign, whole, fraction = '', exponent = '0'] = /^(-?)(\d*)\.?(\d*)(?:e(.+))?$/i.exec(text) ?? [];
  const digits = `${whole}${fraction}`.replace(/^0+/, '');
  const point = digits.length - fraction.length + Number(exponent);
  return digits ? `${sign}0.${digits.replace(/0+$/, '')}e${point}` : '0';
}

/** `name`, or else the first of `name_2`, `name_3` and so on that is not taken. */
export function freeName(name: string, taken: { has(name: string): boolean }): string {
  let free = name;
  for (let number = 2; taken.has(free); number += 1) free = `${name}_${number}`;
  return free;
}
