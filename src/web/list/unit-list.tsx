import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { Row, Table } from '../../server/page/schemas.js';
import { ActionBar } from '../actions/action-bar.js';
import { count, messageOf, unitCount } from '../format.js';
import { Pending } from '../parts/pending.js';
import { usePolled } from '../server/polling.js';
import { getJson } from '../server/request.js';
import { changeView, type Params, queryOf } from '../view.js';
import { Filters } from './filters.js';
import { useSelection } from './selection.js';
import { UnitTable } from './unit-table.js';

const PAGE_SIZE = 50;
/** The most rows that the server gives at once. */
const MOST_SELECTED = 5000;

export function UnitList({ params }: { params: Params }): JSX.Element {
  const { tag, untagged, state, search, cause, sort, descending } = params;
  const filter = { tag, untagged, state, search, cause };
  const offset = (Math.max(1, Number.parseInt(params.page ?? '', 10) || 1) - 1) * PAGE_SIZE;
  const path = `table${queryOf({ ...filter, sort, descending, offset: `${offset}`, limit: `${PAGE_SIZE}` })}`;
  const { data, error } = usePolled(path, (signal) => getJson<Table>(path, signal));
  const selection = useSelection(queryOf(filter), data?.rows ?? []);
  const [problem, setProblem] = useState<string>();
  const allRows = async (): Promise<Row[]> =>
    (await getJson<Table>(`table${queryOf({ ...filter, limit: `${MOST_SELECTED}` })}`)).rows;
  const selectAll = (): void => {
    setProblem(undefined);
    allRows().then(
      (rows) => selection.set(rows, true),
      (failure: unknown) => setProblem(messageOf(failure)),
    );
  };
  const selected = selection.rows.length;
  return (
    <>
      <div class="heading">
        <h1>Units</h1>
        {data && <span class="quiet">{`${unitCount(data.total)}${data.loading ? ' so far, still reading' : ''}`}</span>}
      </div>
      <Filters params={params} tags={data?.tags ?? []} />
      <ActionBar units={selection.rows} onDone={selection.clear}>
        <span class="quiet">{selected > 0 ? `${count(selected)} selected` : 'Select units to act on them.'}</span>
        {data && selected > 0 && selected < Math.min(data.total, MOST_SELECTED) && (
          <button type="button" class="link" onClick={selectAll}>
            {data.total > MOST_SELECTED
              ? `Select the oldest ${count(MOST_SELECTED)}`
              : `Select all ${count(data.total)}`}
          </button>
        )}
        {selected > 0 && (
          <button type="button" class="link" onClick={selection.clear}>
            Clear
          </button>
        )}
      </ActionBar>
      {problem && <Pending error={problem} />}
      {!data && <Pending error={error} />}
      {data?.total === 0 && <p class="empty">{data.loading ? 'Loading…' : 'No units match.'}</p>}
      {data && data.total > 0 && <UnitTable table={data} params={params} selection={selection} />}
      {data && data.total > PAGE_SIZE && <Pages table={data} />}
    </>
  );
}

function Pages({ table: { offset, rows, total } }: { table: Table }): JSX.Element {
  const [page, last] = [Math.floor(offset / PAGE_SIZE) + 1, Math.ceil(total / PAGE_SIZE)];
  const button = (label: string, to: number): JSX.Element => (
    <button type="button" disabled={to === page} onClick={() => changeView({ page: to > 1 ? `${to}` : undefined })}>
      {label}
    </button>
  );
  return (
    <nav class="toolbar" aria-label="Pages">
      <span class="quiet">{`${count(offset + 1)}–${count(offset + rows.length)} of ${count(total)}`}</span>
      <span class="buttons push">
        {button('First', 1)}
        {button('Previous', Math.max(1, page - 1))}
        {button('Next', Math.min(last, page + 1))}
        {button('Last', last)}
      </span>
    </nav>
  );
}
