// Decides which entry of the record each unit takes over. It is pure.
import { groupBy, highest } from '../../support/collections.js';
import { NameIndex } from './name-index.js';
import type { Entry } from './record.js';
import type { Row } from './rows.js';

type Entries = ReadonlyMap<number, Entry>;

/** The rows by entry id, which is a new one for a row that has no entry. Of equal rows, the newest comes first. */
export function matchRows(rows: Row[], entries: Entries): Map<number, Row> {
  const matched = new Map<number, Row>();
  const byUnit = new Map([...entries].map(([id, { unit }]) => [unit, id]));
  const byRow = groupBy(entries.keys(), (id) => entries.get(id)?.row);
  const findEarlierCommand = earlierCommands(rows, entries);
  let lastId = highest(entries.keys());
  for (const [identity, group] of groupBy(rows, ({ row, unit }) => row ?? unit)) {
    const ids: number[] = byRow.get(identity) ?? [];
    // An older unit that was run and collected again, after the others were made, is the one that was last asked for.
    const plain = entries.get(ids[0] ?? -1);
    const askedAt = ({ unit, createdAt }: Row): number =>
      plain?.unit === unit ? Math.max(createdAt, plain.collectedAt) : createdAt;
    group.sort((a, b) => askedAt(b) - askedAt(a));
    const [newest] = group;
    // The first entry of a row has the plain name, which must show the latest version.
    const first = byUnit.get(newest.unit) ?? (newest.row === null ? findEarlierCommand(newest) : ids[0]);
    const units = new Set(group.map(({ unit }) => unit));
    const spare = ids.filter((id) => id !== first && !units.has(entries.get(id)?.unit ?? '')).reverse();
    for (const row of group) {
      const own = row === newest ? first : byUnit.get(row.unit);
      matched.set(own !== undefined && !matched.has(own) ? own : (spare.pop() ?? ++lastId), row);
    }
  }
  return matched;
}

/**
 * A command with neither key nor row has only its outputs' names to go by. It replaces such a command that wrote one of
 * those names, unless the two are different commands that existed side by side.
 */
function earlierCommands(rows: Row[], entries: Entries): (row: Row) => number | undefined {
  const selected = new Set(rows.map(({ unit }) => unit));
  const index = new NameIndex<number>();
  for (const [id, { row, unit, folder, outputs, command }] of entries)
    if (row === null && folder === null && !selected.has(unit)) index.add(id, [...outputs, ...(command?.globs ?? [])]);
  return ({ outputs, tag, command, createdAt }) => {
    const id = index.rivalOf(undefined, [...outputs, ...(command?.globs ?? [])]);
    const entry = id === undefined ? undefined : entries.get(id);
    return entry?.tag === tag && (entry.command?.line === command?.line || entry.collectedAt <= createdAt)
      ? id
      : undefined;
  };
}
