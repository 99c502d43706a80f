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
  // Units that have not succeeded count too, so that a later collect puts files in the same places.
  const wanted = indexOutputs(rows);
  const allInFolders = [...rows].some(([id, { outputs }]) => wanted.clashes(id, outputs));
  const taken = takenNames(rows, entries);
  const flat = new Map(
    [...rows].filter(
      ([id, row]) => !allInFolders && !taken.clashes(id, row.outputs) && !keepsFolder(entries.get(id), row),
    ),
  );
  const nameFolder = folderNamer(
    entries,
    [...flat.values()].flatMap(({ outputs }) => outputs),
  );
  const moves = [...entries]
    .filter(([id, { folder, outputs }]) => !rows.has(id) && folder === null && wanted.clashes(id, outputs))
    .map(([id, entry]) => ({ id, entry, folder: nameFolder(entry) }));
  const placements = [...rows].map(([id, row]) => ({
    id,
    row,
    folder: flat.has(id) ? null : (entries.get(id)?.folder ?? nameFolder(row)),
  }));
  const arriving = indexOutputs(flat);
  const inTheWay = [...rows.keys()].filter((id) => arriving.clashes(id, entries.get(id)?.places ?? []));
  return { placements, moves, inTheWay };
}

function indexOutputs(rows: ReadonlyMap<number, Row>): NameIndex<number> {
  const index = new NameIndex<number>();
  for (const [id, { outputs }] of rows) index.add(id, outputs);
  return index;
}

/** The names that rule out the flat layout for an output: all folders, and the outputs of rows that are not selected. */
function takenNames(rows: ReadonlyMap<number, Row>, entries: ReadonlyMap<number, Entry>): NameIndex<number> {
  const taken = new NameIndex<number>();
  taken.add(-1, [STATE_DIR]);
  for (const [id, { folder, outputs, places }] of entries) {
    if (folder !== null) taken.add(id, [folder]);
    if (!rows.has(id)) taken.add(id, [...outputs, ...places]);
  }
  return taken;
}

/** A narrower selection must not move a unit out of its folder. */
function keepsFolder(entry: Entry | undefined, { unit, sources }: Row): boolean {
  return entry !== undefined && entry.folder !== null && (entry.unit === unit || !sources);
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
