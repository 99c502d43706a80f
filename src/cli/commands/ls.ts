import { countStatuses, type Status } from '../../index.js';
import { badUsage } from '../exit.js';
import { layOut } from '../output/table.js';
import { labelOf, noteOf, safeLine, since, stateWord, summaryOf } from '../output/text.js';
import { filterOf, namesUnits, nothingToShow, type Selectors, select } from '../select.js';
import type { Session } from '../session.js';
import { wholeNumber } from '../values.js';

export interface ListOptions extends Selectors {
  quiet?: boolean;
  limit?: string;
  cursor?: string;
}

export async function ls(session: Session, names: string[], options: ListOptions): Promise<void> {
  const { out } = session;
  const master = await session.master();
  const page = { limit: wholeNumber('limit', options.limit), cursor: options.cursor };
  if (namesUnits(names, options) && (page.limit ?? page.cursor) !== undefined)
    badUsage('--limit and --cursor cannot go with names or --key.');
  const statuses = namesUnits(names, options)
    ? (await select(session, names, options)).map(({ status }) => status)
    : await master.statuses({ ...filterOf({ ...options, currentOnly: !options.all }), ...page });
  if (out.json || options.quiet) {
    for (const status of statuses) {
      out.status(status);
      await out.drained();
    }
    return;
  }
  if (statuses.length === 0) return out.say(nothingToShow(master.dir, options));
  const length = idLength(statuses);
  const hasOwners = statuses.some(({ owner }) => owner !== null);
  const rows = statuses.map((status) =>
    [
      status.id.slice(0, length),
      stateWord(status),
      status.updatedAt ? since(status.updatedAt) : '',
      ...(hasOwners ? [status.owner ?? ''] : []),
      status.tag ?? '',
      labelOf(status),
      noteOf(status),
    ].map(safeLine),
  );
  const columns = process.stdout.isTTY ? process.stdout.columns || 80 : Number.POSITIVE_INFINITY;
  const lines = layOut(
    [['ID', 'STATE', 'SINCE', ...(hasOwners ? ['OWNER'] : []), 'TAG', 'WHAT', 'NOTE'], ...rows],
    columns,
  );
  out.line(
    lines
      .map(([id, state = '', ...rest]) => [id, out.colour(state.trim(), state), ...rest].join('  ').trimEnd())
      .join('\n'),
  );
  out.say(`${summaryOf(countStatuses(statuses))}.`);
  if (statuses.length === page.limit) out.say(`For the next page, add --cursor ${statuses.at(-1)?.cursor}`);
}

function idLength(statuses: Status[]): number {
  return (
    [8, 11, 13].find((length) => new Set(statuses.map(({ id }) => id.slice(0, length))).size === statuses.length) ?? 36
  );
}
