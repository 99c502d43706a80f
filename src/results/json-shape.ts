// The outputs of a sweep mostly differ only in their values, and picking those out is much faster than parsing.
import { jsonRecords, NUMBER } from './json-records.js';
import { type Fields, Numeral } from './value.js';

const LONGEST_SAMPLE = 4000;
/** A key with its colon, a string, a number, or any other character. */
const PIECE = new RegExp(`("(?:[^"\\\\]|\\\\.)*")(\\s*:)?|(${NUMBER})|[^]`, 'g');
const PLAIN_STRING = '("[^"\\\\\\x00-\\x1f]*")';

/** Gives the record that `jsonRecords` would, or undefined if the text has another shape. */
export type Shape = (text: string) => Fields | undefined;

/** Only an object whose fields are all numbers and strings has a shape that any text fits. */
export function shapeOf(sample: string): Shape {
  const isSimple = sample.length <= LONGEST_SAMPLE && /^\s*\{/.test(sample);
  const names = [...((isSimple && jsonRecords(sample, '')?.[0]) || new Map<string, never>()).keys()];
  if (names.length === 0) return () => undefined;
  let values = 0;
  let source = '';
  for (const [piece, string, colon, number] of sample.matchAll(PIECE)) {
    const isValue = number !== undefined || (string !== undefined && !colon);
    if (!isValue && !colon && !/[\s{},]/.test(piece)) return () => undefined;
    values += Number(isValue);
    source += isValue ? (number ? `(${NUMBER})` : PLAIN_STRING) : piece.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  }
  // A key that comes twice gives only one field.
  if (values !== names.length) return () => undefined;
  const pattern = new RegExp(`^${source}$`);
  return (text) => {
    const match = pattern.exec(text);
    if (!match) return undefined;
    const fields: Fields = new Map();
    let group = 0;
    for (const name of names) {
      const value = match[++group] ?? '';
      fields.set(name, value[0] === '"' ? value.slice(1, -1) : new Numeral(value));
    }
    return fields;
  };
}
