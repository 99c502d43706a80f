// Claims what a client sent, by renaming it out of the boxes, where a restarted client would overwrite it. Any number
// of processes may do so at once. All in a box is data: nothing here follows a link or trusts a label.
import fs from 'node:fs';
import { type Kind, type Letter, letters, MAX_READ_BYTES, readLetter } from '../box/box.js';
import { plainNameFault, REAL_FILES } from '../box/names.js';
import { highest } from '../support/collections.js';
import { nonce } from '../support/crypto.js';
import { listDir, lstat, makeDir, rename } from '../support/files.js';
import type { UnitPaths } from './paths.js';

export interface Claimed {
  type: 'message' | 'subresult';
  /** `<type>.<place in line>.<nonce>`, and for a subresult `.<folder of its data>`. */
  name: string;
  file: string;
}

/** Returns whether there was anything to claim. */
export function claim(paths: UnitPaths, from: string = paths.dir): boolean {
  const messages = claimBox(paths, `${from}/${paths.layout.ClientMessageBox}`, 'message', 'message');
  const subresults = claimBox(paths, `${from}/${paths.layout.SubresultBox}`, 'logical_name', 'subresult');
  return messages || subresults;
}

/** In the order of delivery: messages, then subresults. */
export function claimed(paths: UnitPaths): Claimed[] {
  const dir = paths.own('events');
  const names = lstat(dir) ? listDir(dir).sort((a, b) => placeOf(a) - placeOf(b)) : [];
  return (['message', 'subresult'] as const).flatMap((type) =>
    names.filter((name) => name.startsWith(`${type}.`)).map((name) => ({ type, name, file: `${dir}/${name}` })),
  );
}

export function subresultPath(paths: UnitPaths, { name }: Claimed, label: string): string {
  return `${paths.own('subresults')}/${name.split('.')[3]}/${label}`;
}

const REFUSALS: Record<string, string> = {
  special: 'is not a regular file',
  large: 'is larger than 1 MiB',
  label: 'has a label that is not a plain file name',
  data: 'has no regular file as its data',
};

export function refusals(paths: UnitPaths): string[] {
  const dir = paths.own('refused');
  const describe = (name: string): string => {
    const [type, why = ''] = name.split('.');
    return `A ${type} was not delivered because it ${REFUSALS[why]}. It is kept as ${dir}/${name}`;
  };
  return lstat(dir) ? listDir(dir).slice(0, 10).map(describe) : [];
}

function placeOf(name: string): number {
  return Number(name.split('.')[1]);
}

function claimBox(paths: UnitPaths, box: string, kind: Kind, type: Claimed['type']): boolean {
  // A listing may miss a file that appears during it and yet show a later one, so a second one goes only as far.
  const last = letters(box, kind).at(-1)?.number;
  if (last === undefined) return false;
  makeDir(paths.ours);
  makeDir(paths.own('events'));
  // All go in order, so whoever wins a rename has seen every earlier claim. Whoever loses one starts over.
  for (let won = false; !won; ) {
    const waiting = letters(box, kind).filter(({ number }) => number <= last);
    const first = highest(listDir(paths.own('events')).map(placeOf)) + 1;
    won = waiting.every((letter, index) => rename(letter.file, destination(paths, box, letter, type, first + index)));
    if (!won && !lstat(paths.own('events'))) return false;
  }
  return true;
}

function destination(paths: UnitPaths, box: string, letter: Letter, type: Claimed['type'], place: number): string {
  const refused = (why: string): string => {
    makeDir(paths.own('refused'));
    return `${paths.own('refused')}/${type}.${why}.${nonce()}`;
  };
  const name = `${paths.own('events')}/${type}.${place}.${nonce()}`;
  const stats = fs.lstatSync(letter.file, { bigint: true, throwIfNoEntry: false });
  if (!stats) return name;
  if (!stats.isFile()) return refused('special');
  if (stats.size > MAX_READ_BYTES) return refused('large');
  if (type === 'message') return name;
  const label = readLetter(letter.file);
  if (label === undefined) return name;
  if (plainNameFault(label)) return refused('label');
  // Named after the announcement, so that racing or successive claimers move the data to the same place.
  const folder = `${stats.mtimeNs / 1000n}-${letter.number}-${stats.ino}`;
  return secureData(paths, box, letter, label, folder) ? `${name}.${folder}` : refused('data');
}

function secureData(paths: UnitPaths, box: string, { number }: Letter, label: string, folder: string): boolean {
  const root = paths.own('subresults');
  const target = `${root}/${folder}/${label}`;
  const isFile = (file: string): boolean => lstat(file)?.isFile() ?? false;
  makeDir(root);
  makeDir(`${root}/${folder}`);
  const labelled = lstat(`${box}/${REAL_FILES}`)?.isDirectory() ? [`${box}/${REAL_FILES}/${label}`] : [];
  const source = [`${box}/data.${number}`, ...labelled].find((file) => lstat(file));
  if (isFile(target)) return true;
  if (source) return isFile(source) && (rename(source, target) || isFile(target));
  // An old client announced the label twice before we came, and only its later data is left.
  const earlier = listDir(root)
    .sort()
    .map((name) => `${root}/${name}/${label}`)
    .findLast(isFile);
  if (earlier && earlier !== target) fs.copyFileSync(earlier, target);
  return earlier !== undefined;
}

/** Whether the client has sent anything that nobody has acknowledged. */
export function hasMail(paths: UnitPaths): boolean {
  const unclaimed = (key: 'ClientMessageBox' | 'SubresultBox', kind: Kind): boolean =>
    letters(paths.named(key), kind).length > 0;
  return (
    unclaimed('ClientMessageBox', 'message') || unclaimed('SubresultBox', 'logical_name') || claimed(paths).length > 0
  );
}
