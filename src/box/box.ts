// A box is a directory of files named `<kind>.<number>`. A writer makes each appear whole; a reader takes the lowest.
import fs from 'node:fs';
import { DcapiError } from '../errors.js';
import { highest } from '../support/collections.js';
import { linkExclusive, listDir, lstat, makeDir, readEnd, syncFile, unlink } from '../support/files.js';
import { MAX_MESSAGE_BYTES } from './names.js';

export type Kind = 'message' | 'logical_name' | 'data' | 'command' | 'acknowledge';

export interface Letter {
  number: number;
  file: string;
}

/** The C library enforces no limit, so we read more than we let anyone send. */
export const MAX_READ_BYTES = 2 ** 20;

/** The letters of one kind, lowest number first. A box that is a link has none. */
export function letters(box: string, kind: Kind): Letter[] {
  if (!lstat(box)?.isDirectory()) return [];
  return listDir(box)
    .filter((name) => name.startsWith(`${kind}.`) && /^[1-9]\d{0,9}$/.test(name.slice(kind.length + 1)))
    .map((name) => ({ number: Number(name.slice(kind.length + 1)), file: `${box}/${name}` }))
    .sort((a, b) => a.number - b.number);
}

export function readLetter(file: string): string | undefined {
  return readEnd(file, MAX_READ_BYTES);
}

/** The letters whose whole text is `word`. */
export function lettersSaying(box: string, kind: Kind, word: string): Letter[] {
  return letters(box, kind).filter(({ file }) => readLetter(file) === word);
}

export function clear(box: string, kind: Kind): void {
  for (const { file } of letters(box, kind)) unlink(file);
}

/** Makes the box if need be. A link or file in its place is dropped, so that nothing is written through it. */
export function openBox(box: string): void {
  const stats = lstat(box);
  if (stats?.isDirectory()) return;
  if (stats) unlink(box);
  makeDir(box);
}

/** Links `file` into the box under a number above `after` and above every unread one, and returns that number. */
export function postFile(box: string, kind: Kind, file: string, after?: number): number {
  openBox(box);
  syncFile(file);
  let number = Math.max(after ?? 0, highest(letters(box, kind).map((letter) => letter.number))) + 1;
  while (!linkExclusive(file, `${box}/${kind}.${number}`)) number += 1;
  return number;
}

export function post(box: string, kind: Kind, text: string, via: { temporary: string; after?: number }): number {
  try {
    fs.writeFileSync(via.temporary, text);
    return postFile(box, kind, via.temporary, via.after);
  } finally {
    unlink(via.temporary);
  }
}

export function checkMessage(text: string): void {
  const refuse = (why: string): never => {
    throw new DcapiError('BAD_ARGUMENT', `Cannot send this message: ${why}.`);
  };
  if (typeof text !== 'string') refuse(`expected a string, got ${typeof text}`);
  const size = Buffer.byteLength(text);
  if (size > MAX_MESSAGE_BYTES) refuse(`it has ${size} bytes, and the limit is ${MAX_MESSAGE_BYTES} (16 KiB)`);
  if (text.includes('\0') || !text.isWellFormed()) refuse('it holds a NUL or half of a surrogate pair');
}
