// Decides where each row's outputs go. It is pure.
import { shortId } from '../output/text.js';
import { fold, NameIndex } from './name-index.js';
import { STATE_DIR } from './paths.js';
import type { Entry } from './record.js';
import { folderName, type Row } from './rows.js';

export interface Placement {
  id: number;
  row: Row;
  /** Null in the flat layout. */
  folder: string | null;
}

export interface Layout {
  placements: Placement[];
  /** Rows of earlier collects that must go into a folder, because their outputs' names are no longer theirs alone. */
  moves: { id: number; entry: Entry; folder: string }[];
  /** Entries whose old files stand where another row's are about to go. */
  inTheWay: number[];
}

export function placesOf(folder: string | null, outputs: string[]): string[] {
  return folder === null ? outputs : [folder];
}

export function planLayout(rows: ReadonlyMap<number, Row>, entries: ReadonlyMap<number, Entry>): Layout {
  const others = [...entries].filter(([id]) => !rows.has(id));
  const wanted = new NameIndex<number>();
  for (const [id, { outputs }] of rows) wanted.add(id, outputs);
  const clashes = (id: number, names: string[]): boolean => wanted.rivalOf(id, names) !== undefined;
  // Units that have not succeeded count too, so that a later collect puts files in the same places.
  const needsFolders =
    clashes(-1, [STATE_DIR]) ||
    [...rows].some(([id, { outputs }]) => clashes(id, outputs)) ||
    others.some(([id, { outputs, places }]) => clashes(id, outputs) || clashes(id, places)) ||
    [...entries].some(([id, { folder }]) => folder !== null && clashes(id, [folder]));

  const nameFolder = folderNamer(entries, needsFolders ? [] : [...rows.values()].flatMap(({ outputs }) => outputs));
  const moves = others
    .filter(([id, { folder, outputs }]) => folder === null && clashes(id, outputs))
    .map(([id, entry]) => ({ id, entry, folder: nameFolder(entry) }));
  const placements = [...rows].map(([id, row]): Placement => {
    const entry = entries.get(id);
    if (entry?.folder && (needsFolders || keepsFolder(entry, row))) return { id, row, folder: entry.folder };
    return { id, row, folder: needsFolders ? nameFolder(row) : null };
  });
  const inTheWay = needsFolders ? [] : [...rows.keys()].filter((id) => clashes(id, entries.get(id)?.places ?? []));
  return { placements, moves, inTheWay };
}

/** A narrower selection must not move a row out of its folder. Renaming all its outputs may. */
function keepsFolder({ outputs }: Entry, row: Row): boolean {
  const earlier = new Set(outputs);
  return earlier.size === 0 || !row.sources || row.outputs.some((name) => earlier.has(name));
}

/** The function hands out each name once, and none that an entry or one of `reserved` uses. */
function folderNamer(entries: ReadonlyMap<number, Entry>, reserved: string[]): (row: Row | Entry) => string {
  const used = [...entries.values()].flatMap(({ folder, places }) => (folder === null ? places : [folder, ...places]));
  const taken = new Set([...used, ...reserved].map((name) => fold(name.split('/')[0] ?? '')));
  return ({ label, tag, unit }) => {
    const suffixes = [...(tag ? [folderName(tag, 20)] : []), shortId({ id: unit })];
    let name = label;
    for (let n = 0; taken.has(fold(name)); n += 1) name = `${label}-${suffixes[n] ?? `${unit}-${n}`}`;
    taken.add(fold(name));
    return name;
  };
}
