// Prints a row for each unit: its parameters, the fields of its outputs, and its outcome.
import type { Table } from '../../index.js';
import { chunks } from '../../support/collections.js';
import { throwIfAborted } from '../../support/time.js';
import type { Output } from '../output/output.js';
import { plural, summaryOf } from '../output/text.js';
import { filterOf, namesUnits, nothingToShow, type Selectors, select } from '../select.js';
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
  const which = namesUnits(names, options)
    ? { units: (await select(session, names, options)).map(({ unit }) => unit) }
    : filterOf(options);
  const results = await master.table({ ...which, read: options.read, signal });
  const { counts, incomplete } = results;
  if (counts.total === 0) return out.say(nothingToShow(master.dir, options));
  await print(out, results, signal);
  if (counts.ok < counts.total) out.say(`${summaryOf(counts)}.`);
  if (incomplete > 0) out.say(`A file is missing or unreadable for ${plural(incomplete, 'unit')}.`);
}

async function print(out: Output, results: Table, signal: AbortSignal): Promise<void> {
  if (!out.json && process.stdout.isTTY)
    return out.line((await import('../output/aligned-results.js')).alignedLines(out, results));
  for (const some of chunks(out.json ? results.jsonLines() : results.csv(), ROWS_A_WRITE)) {
    if (out.json) out.jsonText(some.join('\n'));
    else out.line(some.join('\n'));
    await out.drained();
    throwIfAborted(signal);
  }
}
