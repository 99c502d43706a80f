import type { ComponentChildren, JSX } from 'preact';
import type { Row, Table } from '../../server/page/schemas.js';
import { dateAndTime, memorySize, runTime } from '../format.js';
import { State } from '../parts/state.js';
import { changeView, linkTo, type Params } from '../view.js';
import type { Selection } from './selection.js';

interface Column {
  title: string;
  /** The server's name for it. */
  sort: string;
  kind?: 'number' | 'quiet';
  cell(row: Row): ComponentChildren;
}

function columnsOf({ parameters, rows }: Table, params: Params): Column[] {
  const columns: (Column | false)[] = [
    {
      title: 'Unit',
      sort: 'id',
      cell: ({ id, name }) => (
        <a class="code" href={linkTo('unit', { name })}>
          {id.slice(0, 8)}
        </a>
      ),
    },
    { title: 'State', sort: 'state', cell: ({ state }) => <State word={state} /> },
    params.tag === undefined && !params.untagged && { title: 'Campaign', sort: 'tag', cell: ({ tag }) => tag },
    rows.some(({ label }) => label !== '') && { title: 'Key or command', sort: 'label', cell: ({ label }) => label },
    ...parameters.map(
      (name): Column => ({
        title: name,
        sort: `parameter:${name}`,
        cell: (row) => row.parameters.find(([each]) => each === name)?.[1],
      }),
    ),
    { title: 'Run time', sort: 'wallSeconds', kind: 'number', cell: (row) => ifKnown(row.wallSeconds, runTime) },
    { title: 'Memory', sort: 'peakMemoryMb', kind: 'number', cell: (row) => ifKnown(row.peakMemoryMb, memorySize) },
    { title: 'Updated', sort: 'updatedAt', kind: 'quiet', cell: (row) => dateAndTime(row.updatedAt) },
    { title: 'Note', sort: 'note', kind: 'quiet', cell: ({ note }) => <span title={note}>{note}</span> },
  ];
  return columns.filter((column) => column !== false);
}

function ifKnown(value: number | null, format: (value: number) => string): string {
  return value === null ? '' : format(value);
}

export function UnitTable(props: { table: Table; params: Params; selection: Selection }): JSX.Element {
  const { table, params, selection } = props;
  const columns = columnsOf(table, params);
  const all = table.rows.every(selection.has);
  return (
    <div class="card scrolls">
      <table>
        <thead>
          <tr>
            <th class="check">
              <input
                type="checkbox"
                aria-label="Select this page"
                checked={all}
                indeterminate={!all && table.rows.some(selection.has)}
                onChange={() => selection.set(table.rows, !all)}
              />
            </th>
            {columns.map((column) => (
              <Header key={column.sort} column={column} params={params} />
            ))}
          </tr>
        </thead>
        <tbody>
          {table.rows.map((row) => (
            <tr key={row.id} class={selection.has(row) ? 'selected' : undefined}>
              <td class="check">
                <input
                  type="checkbox"
                  aria-label={`Select ${row.id.slice(0, 8)}`}
                  checked={selection.has(row)}
                  onChange={() => selection.set([row], !selection.has(row))}
                />
              </td>
              {columns.map(({ sort, kind, cell }) => (
                <td key={sort} class={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** A click sorts upward, a second one downward, and a third brings back the order of creation. */
function Header({ column: { title, sort, kind }, params }: { column: Column; params: Params }): JSX.Element {
  const order = params.sort !== sort ? undefined : params.descending ? 'descending' : 'ascending';
  const next = {
    sort: order === 'descending' ? undefined : sort,
    descending: order === 'ascending' ? 'true' : undefined,
  };
  return (
    <th scope="col" class={kind} aria-sort={order}>
      <button type="button" onClick={() => changeView({ ...next, page: undefined })}>
        {title}
      </button>
    </th>
  );
}
