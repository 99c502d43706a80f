// Copies a result to a place of the user's. Any number of processes may do this at once.
import fs from 'node:fs';
import path from 'node:path';
import { nonce } from '../support/crypto.js';
import { lstat, stat, unlink } from '../support/files.js';
import { entriesOf, inside } from '../support/trees.js';

/** A file appears whole or not at all, and a directory joins the one that is there, as with HTCondor. */
export function copyOut(source: string | Buffer, target: string | Buffer): void {
  const stats = fs.statSync(source, { throwIfNoEntry: false });
  if (stats?.isFile()) copyFile(source, stats, String(target));
  if (!stats?.isDirectory()) return;
  fs.mkdirSync(target, { recursive: true });
  for (const entry of entriesOf(source)) copyOut(entry.path, inside(target, entry.name));
}

function copyFile(source: string | Buffer, stats: fs.Stats, place: string): void {
  const existing = stat(place);
  if (existing?.isDirectory()) throw new Error('a directory has that name');
  // A device, such as /dev/null, must not be replaced.
  if (existing && !existing.isFile()) return;
  if (existing?.size === stats.size && Math.abs(existing.mtimeMs - stats.mtimeMs) < 0.01) return;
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
