// With file transfer, a bundle's relay uploads the files of each member that has ended as one tar file, a parcel.
// A member that has only a short stdout and stderr sends them as they are.
// Any number of processes may take a member's files out of it at once.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { dirname } from 'node:path';
import { STDERR, STDOUT } from '../box/names.js';
import { lstat, makeDir, removeIfEmpty, rename, renameUnlessTaken, unlink } from '../support/files.js';
import { entriesOf, inside, moveTree } from '../support/trees.js';
import type { Bundle } from './bundles.js';
import type { Owners } from './owners.js';
import type { UnitPaths } from './paths.js';

const FULL = /No space left|quota exceeded|Wrote only/;

/** False if files are missing and no missing record shows it. */
export function takeFromParcel(owners: Owners, bundle: Bundle, index: number, paths: UnitPaths): boolean {
  const parcel = bundle.log.parcelOf(index);
  if (!parcel) return true;
  const archive = `${bundle.dir}/_dcapi_parcel.${parcel.name}`;
  if (parcel.texts) return takeTexts(archive, parcel.texts, paths);
  const unpacked = `${archive}.d`;
  if (!lstat(unpacked)) unpack(archive, unpacked, owners.temporary());
  const from = `${unpacked}/${paths.dir.split('/').slice(-2).join('/')}`;
  for (const { name, path } of entriesOf(from)) {
    const target = inside(paths.dir, name);
    // A box may have been made here while the member ran.
    if (moveTree(path, target) || !fs.existsSync(path)) continue;
    for (const inner of entriesOf(path)) moveTree(inner.path, inside(target, inner.name));
  }
  // Last, since the record says that the rest is there.
  rename(`${from}.run`, paths.runRecord);
  for (const dir of [from, dirname(from), unpacked]) removeIfEmpty(dir);
  return true;
}

function takeTexts(prefix: string, sent: string[], paths: UnitPaths): boolean {
  return [STDOUT, STDERR].every((name) => {
    const file = paths.file(name);
    if (sent.includes(name)) return rename(`${prefix}.${name}`, file) || lstat(file) !== undefined;
    // Appending nothing does no harm, even in a process that is so slow that another attempt has ended since.
    fs.appendFileSync(file, '');
    return true;
  });
}

// The npm package tar would change names that are not UTF-8.
function unpack(file: string, target: string, temporary: string): void {
  if (!lstat(file)) return;
  makeDir(temporary);
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}`, LC_ALL: 'C' };
  const { error, status, stderr } = spawnSync('tar', ['-xpof', file, '-C', temporary], { env, encoding: 'utf8' });
  // A member's record follows its files, so a parcel that is cut short gives no member half a result.
  const isUnpacked = status === 0 || (!error && /Unexpected EOF|short read/.test(stderr) && !FULL.test(stderr));
  if (isUnpacked && renameUnlessTaken(temporary, target)) {
    // If the parcel is gone, a faster process has handed out its files already.
    if (!unlink(file)) fs.rmSync(target, { recursive: true, force: true });
    return;
  }
  fs.rmSync(temporary, { recursive: true, force: true });
  if (lstat(target) || !lstat(file)) return;
  const code = FULL.test(stderr) ? 'ENOSPC' : 'EIO';
  throw error ?? Object.assign(new Error(`${code}: ${stderr.split('\n')[0]}`), { code, syscall: 'tar' });
}
