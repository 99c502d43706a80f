// The filters of the library, as a query string.
import * as v from 'valibot';
import { PHASES, STATES } from '../api/schemas.js';
import type { Filter } from '../index.js';
import { Refusal } from './errors.js';

export const flag = v.optional(
  v.pipe(
    v.picklist(['true', 'false']),
    v.transform((text) => text === 'true'),
  ),
);

export const wholeNumber = v.optional(
  v.pipe(v.string(), v.regex(/^\d{1,9}$/, 'Expected a whole number'), v.transform(Number)),
);

const texts = v.union([v.string(), v.array(v.string())]);

export const selectors = {
  tag: v.optional(texts),
  key: v.optional(v.string()),
  owner: v.optional(v.pipe(v.string(), v.nonEmpty('It must not be empty'))),
};

export const filters = {
  ...selectors,
  state: v.optional(
    v.pipe(
      texts,
      v.description(`States or phases, with commas: ${[...STATES, ...PHASES].join(', ')}.`),
      v.transform((given) => [given].flat().flatMap((list) => list.split(',')) as Filter['state']),
    ),
  ),
  failed: flag,
  superseded: flag,
};

/** The operator may name any owner. An owner's filter or spec is always confined to that owner. */
export function confined<T extends { owner?: string | undefined }>(given: T, owner: string | undefined): T {
  if (owner === undefined) return given;
  if ((given.owner ?? owner) !== owner) throw new Refusal('FORBIDDEN', 'A request cannot name another owner.');
  return { ...given, owner };
}
