// Copies a result to a place of the user's. Any number of processes may do this at once.
import fs from 'node:fs';
import path from 'node:path';
import { hasErrno } from '../errors.js';
import { nonce } from '../support/crypto.js';
import { lstat, stat, unlink } from '../support/files.js';
import { entriesOf, inside } from '../support/trees.js';

const LARGEST_COMPARED = 2 ** 28;

/** A file appears whole or not at all, and a directory joins the one that is there, as with HTCondor. */
export function copyOut(source: string | Buffer, target: string | Buffer): void {
  const stats = fs.statSync(source, { throwIfNoEntry: false });
  if (stats?.isFile()) copyFile(source, stats, String(target));
  if (!stats?.isDirectory()) return;
  fs.mkdirSync(target, { recursive: true });
  for (const entry of entriesOf(source)) copyOut(entry.path, inside(target, entry.name));
}

/** A copy keeps the size and time of its source. */
export function isCopyOf(copy: fs.Stats | undefined, source: fs.Stats | undefined): boolean {
  return source !== undefined && copy?.size === source.size && Math.abs(copy.mtimeMs - source.mtimeMs) < 0.01;
}

/** Copies a file to NAME.edited, or to NAME.edited.2 and so on if that exists, and returns the new path. */
export function keepEdited(file: string): string {
  for (let number = 1; ; number += 1) {
    const kept = `${file}.edited${number > 1 ? `.${number}` : ''}`;
    try {
      fs.copyFileSync(file, kept, fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE);
      return kept;
    } catch (error) {
      if (!hasErrno(error, 'EEXIST')) throw error;
    }
  }
}

export function isKeptEdit(file: string): boolean {
  return /\.edited(\.\d+)?$/.test(file);
}

export function hasSameBytes(one: string, other: string): boolean {
  const size = stat(one)?.size ?? 0;
  return size === stat(other)?.size && size <= LARGEST_COMPARED && fs.readFileSync(one).equals(fs.readFileSync(other));
}

function copyFile(source: string | Buffer, stats: fs.Stats, place: string): void {
  const existing = stat(place);
  if (existing?.isDirectory()) throw new Error('a directory has that name');
  // A device, such as /dev/null, must not be replaced.
  if (existing && !existing.isFile()) return;
  if (isCopyOf(existing, stats)) return;
  const target = existing && lstat(place)?.isSymbolicLink() ? fs.realpathSync(place) : place;
  const temporary = `${path.dirname(target)}/.dcapi.${nonce()}.tmp`;
  fs.mkdirSync(path.dirname(target), { recursive: true });
  try {
    fs.copyFileSync(source, temporary, fs.constants.COPYFILE_FICLONE);
    fs.utimesSync(temporary, stats.atimeMs / 1000, stats.mtimeMs / 1000);
    fs.renameSync(temporary, target);
  } finally {
    unlink(temporary);
  }
}
