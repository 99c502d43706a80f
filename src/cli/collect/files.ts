// File operations that work on write-protected directories, and on names that are not UTF-8.
import fs from 'node:fs';
import path from 'node:path';
import { hasErrno } from '../../errors.js';

/** A path with one character for each byte. Unlike a Buffer, it can be joined, used as a key and stored as JSON. */
export type BytePath = string & { readonly brand: 'BytePath' };

export function bytePath(text: string): BytePath {
  return Buffer.from(text).toString('latin1') as BytePath;
}

export function toBuffer(file: BytePath): Buffer {
  return Buffer.from(file, 'latin1');
}

export function join(dir: BytePath, name: BytePath): BytePath {
  return `${dir}/${name}` as BytePath;
}

export function parentOf(file: BytePath): BytePath {
  return path.dirname(file) as BytePath;
}

export function namesIn(dir: BytePath): BytePath[] {
  return fs.readdirSync(toBuffer(dir), 'latin1') as BytePath[];
}

export function lstat(file: BytePath): fs.Stats | undefined {
  try {
    return fs.lstatSync(toBuffer(file), { throwIfNoEntry: false });
  } catch (error) {
    if (hasErrno(error, 'ENOTDIR')) return undefined;
    throw error;
  }
}

/** Gives the owner full access to a directory. Returns the earlier mode if it had to change. */
export function unprotect(dir: BytePath): number | undefined {
  const stats = lstat(dir);
  if (!stats?.isDirectory() || (stats.mode & 0o700) === 0o700) return undefined;
  fs.chmodSync(toBuffer(dir), stats.mode | 0o700);
  return stats.mode;
}

/** If `change` is denied, repeats it with the write protection of `dirs` lifted for that moment. */
function despiteProtection(dirs: BytePath[], change: () => void): void {
  try {
    change();
  } catch (error) {
    if (!hasErrno(error, 'EACCES')) throw error;
    // A descriptor still finds a directory that `change` has moved.
    const lifted: { fd: number; mode: number }[] = [];
    try {
      for (const dir of dirs) {
        const mode = unprotect(dir);
        if (mode !== undefined) lifted.push({ fd: fs.openSync(toBuffer(dir), 'r'), mode });
      }
      change();
    } finally {
      for (const { fd, mode } of lifted) {
        fs.fchmodSync(fd, mode);
        fs.closeSync(fd);
      }
    }
  }
}

/** Makes missing parents too. The modes follow the umask. */
export function makeDirs(dir: BytePath): void {
  if (lstat(dir)) return;
  makeDirs(parentOf(dir));
  try {
    despiteProtection([parentOf(dir)], () => fs.mkdirSync(toBuffer(dir)));
  } catch (error) {
    if (!hasErrno(error, 'EEXIST')) throw error;
  }
}

export function move(from: BytePath, to: BytePath): void {
  makeDirs(parentOf(to));
  // Moving a directory rewrites its `..` entry, so the directory itself must be writable too.
  despiteProtection([parentOf(from), parentOf(to), from], () => fs.renameSync(toBuffer(from), toBuffer(to)));
}

/** False if the directory is still there, or never was. */
export function removeIfEmpty(dir: BytePath): boolean {
  try {
    despiteProtection([parentOf(dir)], () => fs.rmdirSync(toBuffer(dir)));
    return true;
  } catch {
    return false;
  }
}

export function removeTree(file: BytePath): void {
  const stats = lstat(file);
  if (stats?.isDirectory()) {
    unprotect(file);
    for (const name of namesIn(file)) removeTree(join(file, name));
    fs.rmdirSync(toBuffer(file));
  } else if (stats) fs.unlinkSync(toBuffer(file));
}

/** Changes when a file is edited. A directory's size and time are left out, because users may add files to it. */
export function fingerprint(file: BytePath): string | undefined {
  const stats = lstat(file);
  return stats && (stats.isDirectory() ? `${stats.mode}` : `${stats.mode} ${stats.size} ${stats.mtimeMs}`);
}
