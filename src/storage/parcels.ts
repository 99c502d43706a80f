// With file transfer, a bundle's relay uploads the files of the members that have ended as one tar file, a parcel.
// Any number of processes may take a member's files out of it at once.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import type * as Tar from 'tar/extract';
import { listDir, lstat, makeDir, rename, renameUnlessTaken, unlessMissing, unlink } from '../support/files.js';
import { entriesOf, inside, moveTree } from '../support/trees.js';
import type { Bundle } from './bundles.js';
import type { Owners } from './owners.js';
import type { UnitPaths } from './paths.js';

export function takeFromParcel(owners: Owners, bundle: Bundle, index: number, paths: UnitPaths): void {
  const parcel = bundle.log.parcelOf(index);
  if (!parcel) return;
  const archive = `${bundle.dir}/_dcapi_parcel.${parcel}`;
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
}

function unpack(file: string, target: string, temporary: string): void {
  const { extract } = createRequire(import.meta.url)('tar/extract') as typeof Tar;
  makeDir(temporary);
  // It keeps the folder from ever being empty, so that a slower process cannot put its own in its place.
  makeDir(`${temporary}/kept`);
  const filter = (_: string, entry: object): boolean =>
    'type' in entry && /^(File|Directory|Link)$/.test(`${entry.type}`);
  const done = unlessMissing(() => {
    extract({
      file,
      cwd: temporary,
      sync: true,
      filter,
      chmod: true,
      processUmask: 0,
      preserveOwner: false,
      strict: true,
    });
    return true;
  });
  if (done && renameUnlessTaken(temporary, target)) unlink(file);
  else if (listDir(temporary).length > 0) fs.rmSync(temporary, { recursive: true, force: true });
}
