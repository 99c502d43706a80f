// Filters, sorts and pages the rows.
import { groupOfCause } from '../../campaigns/causes.js';
import { type IndexedRow, MOST_PARAMETERS, publicRowOf } from './rows.js';
import { PARAMETER, type SORT_FIELDS, type Table, type TableQuery } from './schemas.js';

type SortValue = string | number | null;

/** `rows` are all that the asker may see. */
export function tableOf(rows: IndexedRow[], query: TableQuery): Omit<Table, 'loading'> {
  const matching = sorted(rows.filter(testOf(query)), query);
  const { limit } = query;
  // The units of a later page may have left the filter since it was opened.
  const offset =
    query.offset < matching.length ? query.offset : Math.max(0, Math.ceil(matching.length / limit) - 1) * limit;
  const page = matching.slice(offset, offset + limit);
  const names = page.flatMap(({ parameters }) => parameters.map(([name]) => name));
  if (query.sort?.startsWith(PARAMETER)) names.push(query.sort.slice(PARAMETER.length));
  const tags = new Set<string | null>();
  for (const { tag } of rows) tags.add(tag);
  return {
    total: matching.length,
    offset,
    parameters: [...new Set(names)].slice(0, MOST_PARAMETERS),
    rows: page.map(publicRowOf),
    tags: [...tags],
  };
}

function testOf({ tag, untagged, state, cause, search }: TableQuery): (row: IndexedRow) => boolean {
  const wantedTag = untagged ? null : tag;
  const causeGroup = cause === undefined ? undefined : groupOfCause(cause);
  const words = (search ?? '').split(/\s+/).filter(Boolean).map(testOfWord);
  return (row) =>
    (wantedTag === undefined || row.tag === wantedTag) &&
    (state === undefined || row.state === state) &&
    (causeGroup === undefined || row.causeGroup === causeGroup) &&
    words.every((test) => test(row));
}

/** `seed=3` asks for that value of a parameter, or for that text in a unit without the parameter. */
function testOfWord(word: string): (row: IndexedRow) => boolean {
  const [, name, wanted = ''] = /^([^=]+)=(.*)$/.exec(word) ?? [];
  const pattern = new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), 'i');
  return (row) => {
    const value = name === undefined ? undefined : parameterOf(row, name);
    if (value !== undefined) return wanted === '' || numberOrText(value) === numberOrText(wanted);
    return (
      (word.length >= 4 && row.id.startsWith(word)) ||
      row.name === word ||
      pattern.test(row.label) ||
      pattern.test(row.tag ?? '') ||
      pattern.test(row.note) ||
      row.parameters.some(([, each]) => pattern.test(each))
    );
  };
}

/** Numbers come before texts. Units without a value come last in both directions, and equal ones oldest first. */
function sorted(rows: IndexedRow[], { sort, descending }: TableQuery): IndexedRow[] {
  const sign = descending ? -1 : 1;
  if (sort === undefined) return rows.sort((a, b) => sign * (a.place - b.place));
  const parameter = sort.startsWith(PARAMETER) ? sort.slice(PARAMETER.length) : undefined;
  const sortValueOf = (row: IndexedRow): SortValue =>
    parameter === undefined
      ? row[sort as (typeof SORT_FIELDS)[number]]
      : numberOrText(parameterOf(row, parameter) ?? '');
  return rows
    .map((row) => ({ row, value: sortValueOf(row) ?? '' }))
    .sort(
      (a, b) =>
        Number(a.value === '') - Number(b.value === '') ||
        sign * compare(a.value, b.value) ||
        a.row.place - b.row.place,
    )
    .map(({ row }) => row);
}

function compare(a: string | number, b: string | number): number {
  if (typeof a !== typeof b) return typeof a === 'number' ? -1 : 1;
  return a < b ? -1 : Number(a > b);
}

function parameterOf({ parameters }: IndexedRow, name: string): string | undefined {
  return parameters.find(([each]) => each === name)?.[1];
}

/** A long integer stays text, because two of them may round to the same number. */
function numberOrText(text: string): string | number {
  const number = text.trim() === '' || /^-?\d{16,}$/.test(text) ? Number.NaN : Number(text);
  return Number.isNaN(number) ? text : number;
}
