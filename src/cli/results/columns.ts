// Chooses a table's columns, and names them so that no value hides another.

import { type Fields, freeName, isSameValue, type Value } from '../../campaigns/value.js';
import type { Own, Row } from './rows.js';

export interface Column {
  name: string;
  /** Which of dcapi's own columns this is, if any. */
  own?: keyof Own;
  valueIn(row: Row): Value | undefined;
}

/** `files` are the `--read` names. */
export function columnsOf(rows: Row[], files: string[]): Column[] {
  const theirs = new Map<string, Column>();
  for (const name of namesIn(rows, (row) => row.parameters))
    theirs.set(name, { name, valueIn: (row) => row.parameters.get(name) });
  const fields = files.map((_, index) => namesIn(rows, (row) => row.records[index]));
  const taken = new Set([...theirs.keys(), ...fields.flat()]);
  const claim = (wanted: string): string => {
    const name = freeName(wanted, taken);
    taken.add(name);
    return name;
  };

  for (const [index, file] of files.entries()) {
    for (const field of fields[index] ?? []) {
      const valueIn = (row: Row): Value | undefined => row.records[index]?.get(field);
      const earlier = theirs.get(field);
      // Programs often repeat their parameters in their results.
      if (earlier && rows.every((row) => repeats(valueIn(row), earlier.valueIn(row)))) continue;
      const name = earlier ? claim(`${file}:${field}`) : field;
      theirs.set(name, { name, valueIn });
    }
  }

  const ours = (own: keyof Own): Column => ({
    name: claim(taken.has(own) ? `dcapi.${own}` : own),
    own,
    valueIn: (row) => row.own[own],
  });
  const tag = rows.some(({ own }) => own.tag !== rows[0]?.own.tag) ? (['tag'] as const) : [];
  const labels = (['key', 'command'] as const).filter((name) => rows.some(({ own }) => own[name] !== undefined));
  const outcome = ['state', 'wallSeconds', 'peakMemoryMb', 'id', 'note'] as const;
  return [...[...tag, ...labels].map(ours), ...theirs.values(), ...outcome.map(ours)];
}

function namesIn(rows: Row[], fieldsOf: (row: Row) => Fields | undefined): string[] {
  const names = new Set<string>();
  for (const row of rows) for (const name of fieldsOf(row)?.keys() ?? []) names.add(name);
  return [...names];
}

function repeats(value: Value | undefined, earlier: Value | undefined): boolean {
  return value === undefined || (earlier !== undefined && isSameValue(value, earlier));
}
