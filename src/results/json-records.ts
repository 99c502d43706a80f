// Reads the records of a JSON text, with each number as it was written.
import { type Fields, freeName, Numeral, type Value } from './value.js';

/** JSON in which every string and key starts with `s`, and every number is a string that starts with `n`. */
type Marked = string | boolean | null | Marked[] | { [key: string]: Marked };

// Python writes NaN and Infinity, which are not JSON.
export const NUMBER: string = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|NaN|-?Infinity/.source;
const TOKEN = new RegExp(`${/"[^"\\]*(?:\\.[^"\\]*)*"/.source}|${NUMBER}`, 'g');

/** An array gives a record for each item. What is not an object becomes the field `name`. Undefined if it is not JSON. */
export function jsonRecords(text: string, name: string): Fields[] | undefined {
  const parsed = parseMarked(text);
  if (parsed === undefined) return undefined;
  return (Array.isArray(parsed) ? parsed : [parsed]).map((item) =>
    isObject(item) ? flatten(item, '', new Map()) : new Map([[name, cellOf(item)]]),
  );
}

/** The mark on keys also keeps their order, which JavaScript changes for keys such as "10". */
function parseMarked(text: string): Marked | undefined {
  try {
    return JSON.parse(text.replace(TOKEN, (token) => (token[0] === '"' ? `"s${token.slice(1)}` : `"n${token}"`)));
  } catch {
    return undefined;
  }
}

function isObject(value: Marked): value is { [key: string]: Marked } {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

function flatten(object: { [key: string]: Marked }, prefix: string, fields: Fields): Fields {
  for (const key in object) {
    const [name, value] = [prefix + key.slice(1), object[key] ?? null];
    if (isObject(value)) flatten(value, `${name}.`, fields);
    else fields.set(freeName(name, fields), cellOf(value));
  }
  return fields;
}

function cellOf(value: Marked): Value {
  if (typeof value === 'string') return value[0] === 'n' ? new Numeral(value.slice(1)) : value.slice(1);
  if (value === null || typeof value === 'boolean') return value;
  return JSON.stringify(value).replace(TOKEN, (token) =>
    token[1] === 'n' ? token.slice(2, -1) : `"${token.slice(2)}`,
  );
}
