// A box is a directory of files named `<kind>.<number>`. A writer makes each file appear complete, and a reader takes
// the lowest number first. AFS and EOS forbid hard links across directories, so every link here stays inside the box.
import fs from 'node:fs';
import { DcapiError } from '../errors.js';
import { randomUUID } from '../support/crypto.js';
import { linkExclusive, listDir, lstat, makeDir, readEnd, syncFile, unlink } from '../support/files.js';
import { MAX_MESSAGE_BYTES } from './names.js';
import { probeHighest, rememberNumber } from './numbering.js';

export type Kind = 'message' | 'logical_name' | 'data' | 'command' | 'acknowledge';

/** One numbered file in a box. */
export interface Letter {
  number: number;
  file: string;
}

export interface PostOptions {
  /** The last number that any writer is known to have used. Without it, the box is listed for every file. */
  after?: number | undefined;
}

/** The C library enforces no size limit, so dcapi reads larger messages than it sends. */
export const MAX_READ_BYTES = 2 ** 20;

/** Lists the files of one kind, lowest number first. A box that is a symbolic link counts as empty. */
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

/** Lists the files whose whole text is `word`. */
export function lettersSaying(box: string, kind: Kind, word: string): Letter[] {
  return letters(box, kind).filter(({ file }) => readLetter(file) === word);
}

export function clear(box: string, kind: Kind): void {
  for (const { file } of letters(box, kind)) unlink(file);
}

/** Creates the box if it is missing. A link or file in its place is deleted, so that nothing is written through it. */
export function openBox(box: string): void {
  const stats = lstat(box);
  if (stats?.isDirectory()) return;
  if (stats) unlink(box);
  makeDir(box);
}

/** Puts `text` into the box under a number above `after` and above every unread one, and returns that number. */
export function post(box: string, kind: Kind, text: string, { after }: PostOptions = {}): number {
  return withTemporary(box, kind, writing(text), (file) => linkAsNext(box, kind, file, after));
}

/** Does what `post` does, with a copy of the file `source`. */
export function postFile(box: string, kind: Kind, source: string, after?: number): number {
  return withTemporary(box, kind, copying(source), (file) => linkAsNext(box, kind, file, after));
}

/** Posts a copy of `source` as `data.N` and then its label as `logical_name.N`, and returns N. */
export function postSubresult(box: string, label: string, source: string, after: number): number {
  return withTemporary(box, 'data', copying(source), (data) =>
    withTemporary(box, 'logical_name', writing(label), (announcement) =>
      useNextNumber(box, 'logical_name', after, (number) => {
        if (!linkExclusive(data, `${box}/data.${number}`)) return false;
        if (linkExclusive(announcement, `${box}/logical_name.${number}`)) return true;
        unlink(`${box}/data.${number}`);
        return false;
      }),
    ),
  );
}

/** A new path in the box that readers ignore, because its name does not start with `<name>.`. */
export function temporaryIn(box: string, name: string): string {
  return `${box}/${name}_creating.${randomUUID()}`;
}

type Fill = (file: string) => void;

function writing(text: string): Fill {
  return (file) => fs.writeFileSync(file, text);
}

function copying(source: string): Fill {
  return (file) => fs.copyFileSync(source, file, fs.constants.COPYFILE_FICLONE);
}

function withTemporary(box: string, kind: Kind, fill: Fill, publish: (file: string) => number): number {
  openBox(box);
  const file = temporaryIn(box, kind);
  try {
    fill(file);
    syncFile(file);
    return publish(file);
  } finally {
    unlink(file);
  }
}

function linkAsNext(box: string, kind: Kind, file: string, after: number | undefined): number {
  return useNextNumber(box, kind, after, (number) => linkExclusive(file, `${box}/${kind}.${number}`));
}

/** Offers `tryNumber` one number after another, starting above all that are in use, until it accepts one. */
function useNextNumber(
  box: string,
  kind: Kind,
  after: number | undefined,
  tryNumber: (number: number) => boolean,
): number {
  const prefix = `${box}/${kind}`;
  const probed = after === undefined ? undefined : probeHighest(prefix, after);
  let number = (probed ?? Math.max(after ?? 0, letters(box, kind).at(-1)?.number ?? 0)) + 1;
  while (!tryNumber(number)) number += 1;
  rememberNumber(prefix, number);
  return number;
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
