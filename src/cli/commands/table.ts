// Prints a row for each unit: its parameters, the fields of its outputs, and its outcome.
import path from 'node:path';
import { countStatuses, type Status } from '../../index.js';
import { chunks } from '../../support/collections.js';
import { paced, throwIfAborted } from '../../support/time.js';
import type { Output } from '../output/output.js';
import { plural, summaryOf } from '../output/text.js';
import { type Column, columnsOf } from '../results/columns.js';
import { csvHeader, csvLines, jsonLines } from '../results/formats.js';
import { inSweepOrder } from '../results/order.js';
import { checkExpected } from '../results/output-names.js';
import { type Row, RowReader } from '../results/rows.js';
import { filterOf, namesUnits, type Selectors, select } from '../select.js';
import type { Session } from '../session.js';

const ROWS_A_WRITE = 1000;

export async function table(
  session: Session,
  names: string[],
  options: Selectors & { read?: string[] },
): Promise<void> {
  const { out, signal } = session;
  session.endWithReader();
  const master = await session.master();
  const statuses: Status[] = namesUnits(names, options)
    ? (await select(session, names, options)).map(({ status }) => status)
    : await inSweepOrder(master, filterOf({ ...options, currentOnly: true }));
  if (statuses.length === 0) return out.say(`No units to show in ${master.dir}.`);

  const files = [...new Set(options.read?.map((name) => path.posix.normalize(name)))];
  const reader = new RowReader(files);
  const rows: Row[] = [];
  await paced(statuses, (status) => {
    throwIfAborted(signal);
    for (const row of reader.rowsOf(status)) rows.push(row);
  });
  for (const file of files) if (!reader.found.has(file)) await checkExpected(master, file, statuses);

  await print(out, columnsOf(rows, files), rows, signal);
  const counts = countStatuses(statuses);
  if (counts.ok < counts.total) out.say(`${summaryOf(counts)}.`);
  if (reader.incomplete > 0) out.say(`A file is missing or unreadable for ${plural(reader.incomplete, 'unit')}.`);
}

async function print(out: Output, columns: Column[], rows: Row[], signal: AbortSignal): Promise<void> {
  if (!out.json && process.stdout.isTTY)
    return out.line((await import('../results/aligned.js')).alignedLines(out, columns, rows));
  if (!out.json) out.line(csvHeader(columns));
  for (const some of chunks(rows, ROWS_A_WRITE)) {
    if (out.json) out.jsonText(jsonLines(columns, some));
    else out.line(csvLines(columns, some));
    await out.drained();
    throwIfAborted(signal);
  }
}
