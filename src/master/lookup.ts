// Finds units by name or by filter.
import { DcapiError } from '../errors.js';
import { didYouMean } from '../support/near-miss.js';
import { paced } from '../support/time.js';
import { idOfKey } from '../workunit/keys.js';
import { ID_LENGTH, UNIT_ID } from '../workunit/paths.js';
import type { Context } from './context.js';
import { type Filter, matches } from './filter.js';
import { type Sighting, sight } from './sight.js';

/** Takes a whole name, an id, or the start of either if only one unit has it. */
export function findByName(context: Context, name: string): Sighting {
  const { instance } = context;
  if (typeof name !== 'string')
    throw new DcapiError('BAD_ARGUMENT', `Expected the name of a unit, got ${typeof name}.`);
  const stem = instance.paths.unitName('');
  const start = (name.startsWith(stem) ? name.slice(stem.length) : name).split('_')[0]?.trim().toLowerCase() ?? '';
  const found: Sighting[] = [];
  for (const id of UNIT_ID.test(start) ? [start] : start ? instance.ids(start) : []) {
    const sighting = sight(context, id, { tolerant: true });
    if (sighting && found.push(sighting) > 1) {
      const examples = found.map(({ status }) => status.id).join(' and ');
      throw new DcapiError(
        'BAD_ARGUMENT',
        `${JSON.stringify(name)} is the start of several units' ids, such as ${examples}. Give more of it.`,
      );
    }
  }
  if (found[0]) return found[0];
  const starts = [...instance.ids()]
    .map((id) => id.slice(0, Math.min(start.length, ID_LENGTH)))
    .filter((each) => each !== start);
  const keyed = sight(context, idOfKey(instance.paths.instance, name), { tolerant: true });
  const hint = keyed ? ` That is the key of ${keyed.status.id}.` : start.length >= 4 ? didYouMean(start, starts) : '';
  throw new DcapiError('NOT_FOUND', `There is no unit ${JSON.stringify(name)} in ${instance.paths.dir}.${hint}`, {
    unit: name,
  });
}

/** What `take` makes of each unit that passes the filter, oldest first. */
export async function collect<T>(context: Context, filter: Filter, take: (sighting: Sighting) => T): Promise<T[]> {
  const { instance } = context;
  const found: { createdAt: number; value: T }[] = [];
  await paced(filter.key === undefined ? instance.ids() : [idOfKey(instance.paths.instance, filter.key)], (id) => {
    const sighting = sight(context, id, { tag: filter.tag, tolerant: true });
    if (sighting && matches(filter, sighting.status))
      found.push({ createdAt: sighting.record?.spec.createdAt ?? 0, value: take(sighting) });
  });
  return found.sort((a, b) => a.createdAt - b.createdAt).map(({ value }) => value);
}
