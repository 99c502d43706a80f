import { useMemo, useReducer } from 'preact/hooks';
import type { Row } from '../../server/page/schemas.js';

export interface Selection {
  rows: Row[];
  has(row: Row): boolean;
  set(rows: Row[], selected: boolean): void;
  clear(): void;
}

/** It lasts from page to page. A new filter empties it, so that no action reaches units that the filter hides. */
export function useSelection(filter: string, shown: Row[]): Selection {
  const byId = useMemo(() => new Map<string, Row>(), [filter]);
  const [, redraw] = useReducer<number, void>((changes) => changes + 1, 0);
  for (const row of shown) if (byId.has(row.id)) byId.set(row.id, row);
  return {
    rows: [...byId.values()],
    has: ({ id }) => byId.has(id),
    set(rows, selected) {
      for (const row of rows) {
        if (selected) byId.set(row.id, row);
        else byId.delete(row.id);
      }
      redraw();
    },
    clear() {
      byId.clear();
      redraw();
    },
  };
}
