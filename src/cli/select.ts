// Which units a command is about.
import { hasCode } from '../errors.js';
import { checkFilter, DcapiError, type Filter, matches, type Status, type WorkUnit } from '../index.js';
import { badUsage } from './exit.js';
import { expandDash } from './input.js';
import type { Session } from './session.js';

export interface Selectors {
  tag?: string[];
  owner?: string;
  key?: string;
  state?: string[];
  failed?: boolean;
  superseded?: boolean;
  all?: boolean;
  /** Leaves out the rows that have a newer version, unless they are named. */
  currentOnly?: boolean;
}

export interface Selected {
  unit: WorkUnit;
  status: Status;
}

export function filterOf({ tag, owner, key, state, failed, superseded, currentOnly }: Selectors): Filter {
  const which = { tag, owner, key, superseded: superseded || (currentOnly && key === undefined ? false : undefined) };
  const states = state?.flatMap((list) => list.toLowerCase().split(','));
  if (failed && states?.join() === 'ok') badUsage('--failed and --state ok contradict each other.');
  // `ls` shows finished units as ok or failed, so people ask for those.
  if (states?.join() === 'ok') return { ...which, state: 'finished', failed: false };
  if (states?.join() === 'failed') return { ...which, state: 'finished', failed: true };
  return { ...which, failed, state: states as Filter['state'] };
}

export function needSelection(verb: string, names: string[], selectors: Selectors): void {
  if (
    names.length > 0 ||
    selectors.all ||
    Object.values(filterOf({ ...selectors, currentOnly: false })).some((value) => value !== undefined)
  )
    return;
  badUsage(`Say which units to ${verb}: give their names, or --tag, --key, --state, --failed or --all.`);
}

export function nothingToShow(dir: string, { tag }: Selectors): string {
  return `No units to show in ${dir}${tag ? ` with the tag ${tag.map((each) => JSON.stringify(each)).join(' or ')}` : ''}.`;
}

/** A key names one unit, just as a name does. */
export function namesUnits(names: string[], { key }: Selectors): boolean {
  return names.length > 0 || key !== undefined;
}

/** The named units that pass the selectors, or without names all that do. A name that is not found is reported. */
export async function select(session: Session, names: string[], selectors: Selectors): Promise<Selected[]> {
  const master = await session.master();
  const filter = filterOf(selectors);
  checkFilter(filter);
  await checkKey(session, selectors);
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
  for (const name of await expandDash(names, 'name', session.signal)) {
    try {
      const unit = await unitNamed(session, name, selectors.owner);
      const status = await unit.status();
      if (matches({ ...filter, superseded: selectors.superseded }, status)) found.set(unit.id, { unit, status });
    } catch (error) {
      session.report(error, { name });
    }
  }
  return [...found.values()];
}

/** Throws if there is nothing to choose from, so that a script cannot take a typo for work that succeeded. */
export async function selectToWaitFor(session: Session, names: string[], selectors: Selectors): Promise<Selected[]> {
  const { tag, owner, key, superseded } = selectors;
  const filter = filterOf(selectors);
  checkFilter(filter);
  // That no unit is in some state is an answer, not a mistake.
  const candidates = await select(session, names, { tag, owner, key, superseded, currentOnly: true });
  const tags = new Set(candidates.map(({ status }) => status.tag));
  const unknown = namesUnits(names, selectors) ? undefined : tag?.find((each) => !tags.has(each));
  if (unknown !== undefined)
    throw new DcapiError('NOT_FOUND', `Nothing to wait for. No unit has the tag ${JSON.stringify(unknown)}.`);
  if (candidates.length > 0) return candidates.filter(({ status }) => matches(filter, status));
  throw new DcapiError('NOT_FOUND', `Nothing to wait for. ${whyNone(names, selectors, (await session.master()).dir)}`);
}

function whyNone(names: string[], { tag, owner, key }: Selectors, dir: string): string {
  if (names.length > 0 && (tag ?? key) !== undefined) return 'No unit was named that has that tag or key.';
  if (names.length > 0) return names.includes('-') ? 'Standard input named no unit.' : 'No such unit was found.';
  if (tag === undefined && owner !== undefined) return `No unit has the owner ${JSON.stringify(owner)}.`;
  if (tag === undefined) return `There are no units in ${dir}.`;
  return `No unit has the tag ${JSON.stringify(tag.join())}${key === undefined ? '' : ` and the key ${JSON.stringify(key)}`}.`;
}

/** For a command that is about one unit. */
export async function selectOne(
  session: Session,
  name: string | undefined,
  { key, owner }: Selectors,
): Promise<WorkUnit> {
  if (name !== undefined && key !== undefined) badUsage('Give a name or --key, not both.');
  if (name !== undefined) return unitNamed(session, name, owner);
  return unitWithKey(session, key ?? badUsage('Say which unit: give its name or --key. `dcapi ls` lists them.'), owner);
}

/** Throws if `--key` names no unit. */
export async function checkKey(session: Session, { key, owner }: Selectors): Promise<void> {
  if (key !== undefined) await unitWithKey(session, key, owner);
}

/** The library takes no start of an id from an owner, but whoever runs the command may see all units anyway. */
async function unitNamed(session: Session, name: string, owner: string | undefined): Promise<WorkUnit> {
  const master = await session.master();
  if (owner === undefined) return master.get(name);
  return master.get(name, { owner }).catch(async () => master.get((await master.get(name)).id, { owner }));
}

async function unitWithKey(session: Session, key: string, owner: string | undefined): Promise<WorkUnit> {
  const master = await session.master();
  const [unit] = await master.list({ key, owner });
  if (!unit) throw new DcapiError('NOT_FOUND', `No unit in ${master.dir} has the key ${JSON.stringify(key)}.`);
  return unit;
}
