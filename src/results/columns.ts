// Chooses a table's columns, and names them so that no value hides another.
import { freeName, isSameValue, type Value } from './value.js';

/** By row. A row that lacks the column has a gap. */
export type Values = (Value | undefined)[];

/** By column name. */
export type Cells = Map<string, Values>;

const LABELS = ['key', 'command'] as const;
const OUTCOME = ['state', 'wallSeconds', 'peakMemoryMb', 'id', 'note'] as const;

/** The columns that dcapi adds. */
export type OwnCells = Record<'tag' | (typeof LABELS | typeof OUTCOME)[number], Values>;

export interface Column {
  name: string;
  /** Which of dcapi's own columns this is, if any. */
  own?: keyof OwnCells;
  values: Values;
}

export function columnsOf(ours: OwnCells, parameters: Cells, files: { name: string; cells: Cells }[]): Column[] {
  const theirs = new Map(parameters);
  const taken = new Set([...theirs.keys(), ...files.flatMap(({ cells }) => [...cells.keys()])]);
  const claim = (wanted: string): string => {
    const name = freeName(wanted, taken);
    taken.add(name);
    return name;
  };

  for (const file of files) {
    for (const [field, values] of file.cells) {
      const earlier = theirs.get(field);
      // Programs often repeat their parameters in their results.
      if (earlier && values.every((value, row) => repeats(value, earlier[row]))) continue;
      theirs.set(earlier ? claim(`${file.name}:${field}`) : field, values);
    }
  }

  const own = (own: keyof OwnCells): Column => ({
    name: claim(taken.has(own) ? `dcapi.${own}` : own),
    own,
    values: ours[own],
  });
  const tag = ours.tag.some((each) => each !== ours.tag[0]) ? (['tag'] as const) : [];
  const labels = LABELS.filter((name) => ours[name].length > 0);
  return [
    ...[...tag, ...labels].map(own),
    ...[...theirs].map(([name, values]) => ({ name, values })),
    ...OUTCOME.map(own),
  ];
}

function repeats(value: Value | undefined, earlier: Value | undefined): boolean {
  return value === undefined || (earlier !== undefined && isSameValue(value, earlier));
}
