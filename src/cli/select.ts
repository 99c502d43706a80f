// Which units a command is about.
import { hasCode } from '../errors.js';
import { checkFilter, DcapiError, type Filter, matches, type Status, type WorkUnit } from '../index.js';
import { badUsage } from './exit.js';
import { expandDash } from './input.js';
import type { Session } from './session.js';

export interface Selectors {
  tag?: string;
  key?: string;
  state?: string[];
  failed?: boolean;
  all?: boolean;
}

export interface Selected {
  unit: WorkUnit;
  status: Status;
}

export function filterOf({ tag, key, state, failed }: Selectors): Filter {
  const states = state?.flatMap((list) => list.toLowerCase().split(','));
  // `ls` shows finished units as ok or failed, so people ask for those.
  if (states?.join() === 'ok') return { tag, key, state: 'finished', failed: false };
  if (states?.join() === 'failed') return { tag, key, state: 'finished', failed: true };
  return { tag, key, failed, state: states as Filter['state'] };
}

export function needSelection(verb: string, names: string[], selectors: Selectors): void {
  if (names.length > 0 || selectors.all || Object.values(filterOf(selectors)).some((value) => value !== undefined))
    return;
  badUsage(`Say which units to ${verb}: give their names, or --tag, --key, --state, --failed or --all.`);
}

/** The named units that pass the selectors, or without names all that do. A name that is not found is reported. */
export async function select(session: Session, names: string[], selectors: Selectors): Promise<Selected[]> {
  const master = await session.master();
  const filter = filterOf(selectors);
  checkFilter(filter);
  const found = new Map<string, Selected>();
  if (names.length === 0) {
    for (const unit of await master.list(filter)) {
      try {
        found.set(unit.id, { unit, status: await unit.status() });
      } catch (error) {
        if (!hasCode(error, 'NOT_FOUND')) session.report(error, unit);
      }
    }
  }
  for (const name of await expandDash(names, 'name')) {
    try {
      const unit = await master.get(name);
      const status = await unit.status();
      if (matches(filter, status)) found.set(unit.id, { unit, status });
    } catch (error) {
      session.report(error, { name });
    }
  }
  return [...found.values()];
}

/** For a command that is about one unit. */
export async function selectOne(
  session: Session,
  name: string | undefined,
  key: string | undefined,
): Promise<WorkUnit> {
  const master = await session.master();
  if (name !== undefined) return master.get(name);
  const [unit] = await master.list({
    key: key ?? badUsage('Say which unit: give its name or --key. `dcapi ls` lists them.'),
  });
  if (!unit) throw new DcapiError('NOT_FOUND', `No unit in ${master.dir} has the key ${JSON.stringify(key)}.`);
  return unit;
}
