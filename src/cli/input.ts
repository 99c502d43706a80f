// Reads the files and the standard input that commands are given.
import fs from 'node:fs';
import { addAbortSignal } from 'node:stream';
import { messageOf } from '../errors.js';
import { throwIfAborted } from '../support/time.js';
import { badUsage } from './exit.js';

const MAX_BYTES = 2 ** 27;

export function sourceName(file: string): string {
  return file === '-' ? 'standard input' : file;
}

/** `-` is standard input. */
export async function readInput(file: string, signal?: AbortSignal): Promise<string> {
  const pieces: Buffer[] = [];
  let size = 0;
  try {
    const stream = file === '-' ? process.stdin : fs.createReadStream(file);
    for await (const piece of signal ? addAbortSignal(signal, stream) : stream) {
      size += (piece as Buffer).length;
      if (size > MAX_BYTES) throw new Error('it is larger than 128 MiB. Split it');
      pieces.push(piece as Buffer);
    }
  } catch (error) {
    throwIfAborted(signal);
    badUsage(`Cannot read ${sourceName(file)}: ${messageOf(error)}.`);
  }
  const text = new TextDecoder().decode(Buffer.concat(pieces));
  const bad = text.search(/[\0\ufffd]/);
  if (bad >= 0)
    badUsage(
      `${sourceName(file)}:${text.slice(0, bad).split('\n').length}: this is not UTF-8 text. Save the file as UTF-8.`,
    );
  return text;
}

export interface JsonLine {
  line: number;
  value: unknown;
}

/** The value on each line that is not blank. */
export function parseJsonLines(text: string, file: string): JsonLine[] {
  return [...jsonLines(text, file, JSON.parse)];
}

/** Parses each line only when it is asked for, so that the caller can stop. */
export function* jsonLines(text: string, file: string, parse: (json: string) => unknown): Generator<JsonLine> {
  for (const [index, json] of text.split(/\r\n|[\r\n]/).entries()) {
    if (!json.trim()) continue;
    let value: unknown;
    try {
      value = parse(json);
    } catch (error) {
      badUsage(`${sourceName(file)}:${index + 1}: expected one JSON object on each line: ${messageOf(error)}`);
    }
    yield { line: index + 1, value };
  }
}

/** Replaces `-` by what standard input lists: the first word of each line, or one field of each JSON line. */
export async function expandDash(words: string[], field: 'name' | 'eventId', signal?: AbortSignal): Promise<string[]> {
  if (!words.includes('-')) return words;
  const text = await readInput('-', signal);
  const listed = text.trimStart().startsWith('{')
    ? parseJsonLines(text, '-').map(({ value }) => String((value as Record<string, unknown> | null)?.[field] ?? ''))
    : text
        .split('\n')
        .flatMap((line) => (/^ID\s+STATE\s/.test(line) ? [] : (/^\s*(.+?)(\s{2}|\t|\s*$)/.exec(line)?.[1] ?? [])));
  return [...words.filter((word) => word !== '-'), ...listed.filter((word) => word.trim())];
}
