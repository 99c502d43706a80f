// Joins the parameters, outputs and outcomes of units into a table.
import path from 'node:path';
import type { Engine } from '../engine/engine.js';
import { DcapiError } from '../errors.js';
import { checkOptions, type Filter, matches } from '../model/filter.js';
import type { Status } from '../model/status.js';
import { inSweepOrder } from '../results/order.js';
import { checkExpected } from '../results/output-names.js';
import type { Table } from '../results/table.js';
import { TableBuilder } from '../results/table-builder.js';
import { paced, throwIfAborted } from '../support/time.js';
import type { TableOptions } from './types.js';
import { checkUnits } from './work-unit.js';

export function filterOf(options: TableOptions): Filter {
  checkOptions('option', options, ['read', 'units', 'signal', 'tag', 'owner', 'key', 'state', 'failed', 'superseded']);
  const { read, units, signal, ...filter } = options;
  return filter;
}

export async function makeTable(engine: Engine, filter: Filter, options: TableOptions): Promise<Table> {
  const { queries, catalog } = engine;
  const names = [options.read ?? []].flat();
  if (!names.every((name) => typeof name === 'string'))
    throw new DcapiError(
      'BAD_ARGUMENT',
      `read must be a file's name or a list of them, not ${JSON.stringify(options.read)}.`,
    );
  const builder = new TableBuilder([...new Set(names.map((name) => path.posix.normalize(name)))]);
  const isPresent = (status: Status): boolean => queries.isPresent(status);
  await paced(await statusesOf(engine, filter, options), (status) => {
    throwIfAborted(options.signal);
    builder.add(status, isPresent);
  });
  const table = builder.finish();
  for (const name of table.length > 0 ? builder.unknownFiles : []) {
    const statuses = [...(await statusesOf(engine, filter, options))].filter(isPresent);
    checkExpected(name, statuses, ({ id }) => catalog.find(id)?.spec.outputs ?? []);
  }
  return table;
}

/** Some of them may have lost their directories. */
async function statusesOf({ queries }: Engine, given: Filter, { units }: TableOptions): Promise<Iterable<Status>> {
  if (units !== undefined) {
    checkUnits(units);
    const statuses: Status[] = [];
    await queries.eachOf(
      units.map(({ id }) => id),
      given,
      (status) => statuses.push(status),
    );
    return statuses;
  }
  if (given.key !== undefined) return queries.statuses(given, (status) => status);
  const filter = { ...given, superseded: given.superseded ?? false };
  const { tag, owner } = filter;
  if ((await queries.countByTag({ tag, owner, superseded: true })).size === 0) return queries.unchecked(filter);
  const versions = await queries.statuses({ tag, owner }, (status) => status);
  return inSweepOrder(versions).filter((status) => matches(filter, status));
}
