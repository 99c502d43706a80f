// Small file operations for which "not there" is an answer. They are synchronous: each takes microseconds, and a
// read followed by a write cannot be interleaved with other work of this process.
import fs from 'node:fs';
import path from 'node:path';
import { hasErrno } from '../errors.js';
import { nonce } from './crypto.js';

/** Up to this size, reading or copying a file in one go holds nothing up. */
export const SMALL_FILE = 2 ** 20;

export function unlessMissing<T>(operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (hasErrno(error, 'ENOENT', 'ENOTDIR', 'ESTALE')) return undefined;
    throw error;
  }
}

export function listDir(dir: string): string[] {
  return unlessMissing(() => fs.readdirSync(dir)) ?? [];
}

export function readText(file: string): string | undefined {
  return unlessMissing(() => fs.readFileSync(file, 'utf8'));
}

export function stat(file: string): fs.Stats | undefined {
  return unlessMissing(() => fs.statSync(file, { throwIfNoEntry: false }));
}

export function lstat(file: string): fs.Stats | undefined {
  return unlessMissing(() => fs.lstatSync(file, { throwIfNoEntry: false }));
}

/** Lustre's inode numbers are near 2^57, where a double cannot tell neighbours apart. */
export function exactStat(file: string): fs.BigIntStats | undefined {
  return unlessMissing(() => fs.statSync(file, { bigint: true, throwIfNoEntry: false }));
}

/** False if the source is gone, which is how the loser of a race finds out. */
export function rename(from: string | Buffer, to: string | Buffer): boolean {
  return unlessMissing(() => fs.renameSync(from, to) ?? true) ?? false;
}

/** False if the source is gone, or the target is a directory that holds something. */
export function renameUnlessTaken(from: string | Buffer, to: string | Buffer): boolean {
  try {
    return rename(from, to);
  } catch (error) {
    if (hasErrno(error, 'ENOTEMPTY', 'EEXIST')) return false;
    throw error;
  }
}

export function unlink(file: string): boolean {
  return unlessMissing(() => fs.unlinkSync(file) ?? true) ?? false;
}

/** Makes one level only, so that it cannot bring a destroyed unit back. */
export function makeDir(dir: string): void {
  try {
    fs.mkdirSync(dir, 0o700);
  } catch (error) {
    if (!hasErrno(error, 'EEXIST')) throw error;
  }
}

/** With its parents. Node's own recursive `mkdir`, which fs-extra calls, reports a read-only file system as a missing file. */
export function makeDirs(dir: string): void {
  if (lstat(dir)) return;
  makeDirs(path.dirname(dir));
  makeDir(dir);
}

/** Gives `from` the further name `to` in the same directory, unless that is taken. This is atomic on NFS too. */
export function linkExclusive(from: string, to: string): boolean {
  try {
    fs.linkSync(from, to);
    return true;
  } catch (error) {
    if (!hasErrno(error, 'EEXIST')) throw error;
    // NFS answers EEXIST to the repeat of a call whose first reply was lost.
    const exactly = { bigint: true, throwIfNoEntry: false } as const;
    return fs.lstatSync(to, exactly)?.ino === fs.lstatSync(from, { bigint: true }).ino;
  }
}

/** Creates `file` whole, or not at all if it exists. AFS and EOS link only within a directory, so it is written there. */
export function createExclusive(file: string, text: string): boolean {
  const temporary = `${file}.${nonce()}.tmp`;
  try {
    fs.writeFileSync(temporary, text);
    return linkExclusive(temporary, file);
  } finally {
    unlink(temporary);
  }
}

export function replaceFile(file: string, data: string | Uint8Array, temporary: string): void {
  fs.writeFileSync(temporary, data);
  fs.renameSync(temporary, file);
}

/** The last `limit` bytes of a regular file. It follows no link and never blocks on a pipe, so it suits what a job wrote. */
export function readEndBytes(file: string, limit: number): Buffer | undefined {
  if (!lstat(file)?.isFile()) return undefined;
  const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
  const fd = unlessMissing(() => fs.openSync(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  if (fd === undefined) return undefined;
  try {
    const { size } = fs.fstatSync(fd);
    const buffer = Buffer.allocUnsafe(Math.min(size, limit));
    return buffer.subarray(0, fs.readSync(fd, buffer, 0, buffer.length, size - buffer.length));
  } finally {
    fs.closeSync(fd);
  }
}

export function readEnd(file: string, limit: number): string | undefined {
  return readEndBytes(file, limit)?.toString();
}

/** Opening a file makes an NFS client ask the server, where `stat` may answer from its cache. */
export function openToRead(file: string): number | undefined {
  return unlessMissing(() => fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK));
}

/** Makes an NFS client forget which names a directory lacked. False if there is no such directory. */
export function revalidate(dir: string): boolean {
  const fd = openToRead(dir);
  if (fd !== undefined) fs.closeSync(fd);
  return fd !== undefined;
}

export function syncFile(file: string): void {
  const fd = openToRead(file);
  if (fd === undefined) return;
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

export function removeIfEmpty(dir: string): void {
  try {
    fs.rmdirSync(dir);
  } catch {
    // It holds something, or was never made.
  }
}
