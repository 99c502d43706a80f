// Reads the records of one output file, whichever format it has.
import fs from 'node:fs';
import { withoutFence } from '../support/fence.js';
import { csvRecords, fromHeader, separatorOf } from './csv-records.js';
import { jsonRecords } from './json-records.js';
import { type Shape, shapeOf } from './json-shape.js';
import { type Fields, typed } from './value.js';

const TABLE_NAME = /\.[ct]sv$/i;
// Given a plain 'utf8', Node builds such an object for every file.
const AS_TEXT = { encoding: 'utf8' } as const;

/** `name` is the name that was asked for, and `found` the output that it stands for. The reader throws an error that says what is wrong with a file. */
export function recordReader(name: string): (file: string, found?: string) => Fields[] {
  let shape: Shape | undefined;
  return (file, found = name) => {
    const text = readText(file);
    const record = shape?.(text);
    if (record) return [record];
    const records = checkedRecords(text, name, found);
    if (!TABLE_NAME.test(found)) shape ??= shapeOf(text);
    return records;
  };
}

function checkedRecords(text: string, name: string, found: string): Fields[] {
  if (text.includes('\0')) throw new Error('it is not text');
  if (!text.trim()) throw new Error('it is empty');
  const records = parseRecords(withoutFence(text), name, found);
  if (records.length === 0) throw new Error('it has no records');
  return records;
}

function readText(file: string): string {
  const text = fs.readFileSync(file, AS_TEXT);
  if (!text.includes('\ufffd')) return text[0] === '\ufeff' ? text.slice(1) : text;
  const bytes = fs.readFileSync(file);
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return bytes.toString('utf16le', 2);
  return bytes.equals(Buffer.from(text)) ? text.replace(/^\ufeff/, '') : bytes.toString('latin1');
}

function parseRecords(text: string, name: string, found: string): Fields[] {
  if (TABLE_NAME.test(found)) {
    const table = fromHeader(text);
    return csvRecords(table, separatorOf(table) ?? '\0');
  }
  const whole = jsonRecords(text, name);
  if (whole) return whole;
  const lines = text.split(/\r\n|[\r\n]/).filter((line) => line.trim());
  // A program's stdout often has log lines around its JSON.
  const objects = /\.(json|jsonl|ndjson)$/i.test(found) ? lines : lines.filter((line) => /^\{\s*"/.test(line));
  if (objects.length > 0) return objects.flatMap((line) => jsonRecords(line, name) ?? fail('it is not valid JSON'));
  if (lines.length === 1) return [new Map([[name, typed(text.trim())]])];
  const table = text.slice(text.indexOf(lines[0] ?? ''));
  return csvRecords(table, separatorOf(table) ?? fail('it is not JSON, a table or a single line'));
}

function fail(message: string): never {
  throw new Error(message);
}
