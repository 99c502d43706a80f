// Puts staged files in the place of old ones. Every step can be repeated, so the next collect finishes a killed swap.
import fs from 'node:fs';
import { type BytePath, bytePath, join, lstat, move, namesIn, removeIfEmpty, toBuffer, unprotect } from './files.js';
import type { ResultsPaths } from './paths.js';
import type { Entry, Swap } from './record.js';
import { ancestorsOf } from './rows.js';

/** All old files leave before any new one arrives, so that two runs are never there together. */
export function exchange(paths: ResultsPaths, { vacate, next: { places } }: Swap): void {
  const first = lstat(paths.incoming(0));
  const hasInstalled = places.length > 0 && !first;
  for (const [index, place] of hasInstalled ? [] : vacate.entries()) {
    const old = lstat(paths.result(place));
    if (!old || lstat(paths.outgoing(index))) continue;
    // One rename replaces a file by a file, with no moment in which there is neither.
    if (place === places[0] && first?.isFile() && !old.isDirectory()) continue;
    move(paths.result(place), paths.outgoing(index));
  }
  for (const [index, place] of places.entries())
    if (lstat(paths.incoming(index))) move(paths.incoming(index), paths.result(place));
}

/** Deletes the files that `exchange` took out, except the user's own. Returns whether it had to set any aside. */
export function discardOld(paths: ResultsPaths, { vacate }: Swap, earlier: Entry | undefined): boolean {
  const ours = new Set(earlier?.files.map(([name]) => name));
  const recorded = new Set(earlier?.places);
  const root = bytePath(paths.dir);
  let asideDir: BytePath | undefined;

  // Without a record, a user's file cannot be told from an outdated output, so it neither goes back nor is deleted.
  const discard = (file: BytePath, name: BytePath, mayGoBack: boolean): void => {
    const stats = lstat(file);
    if (!stats) return;
    const successor = ours.has(name) ? undefined : lstat(join(root, name));
    if (!ours.has(name) && !successor && mayGoBack && canHold(root, name)) move(file, join(root, name));
    else if (stats.isDirectory()) {
      unprotect(file);
      for (const child of namesIn(file)) discard(join(file, child), join(name, child), mayGoBack);
      fs.rmdirSync(toBuffer(file));
    } else if (ours.has(name) || successor?.isFile()) fs.unlinkSync(toBuffer(file));
    else {
      asideDir ??= bytePath(`${paths.setAside}/${new Date().toISOString()}`);
      move(file, join(asideDir, name));
    }
  };

  for (const [index, place] of vacate.entries()) {
    discard(paths.outgoing(index), bytePath(place), recorded.has(place));
    if (recorded.has(place)) for (const dir of ancestorsOf(place).reverse()) removeIfEmpty(paths.result(dir));
  }
  return asideDir !== undefined;
}

function canHold(root: BytePath, name: BytePath): boolean {
  return ancestorsOf(name).every((dir) => !lstat(join(root, dir as BytePath))?.isFile());
}
