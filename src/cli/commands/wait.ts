import { DcapiError } from '../../index.js';
import { type Selectors, select } from '../select.js';
import type { Session } from '../session.js';
import { settle } from '../settle.js';

export async function wait(
  session: Session,
  names: string[],
  options: Selectors & { collect?: string },
): Promise<void> {
  const units = (await select(session, names, options)).map(({ unit }) => unit);
  const { tag, key } = options;
  // A script must not take a misspelt tag for work that succeeded.
  if (
    units.length === 0 &&
    (tag ?? key) !== undefined &&
    (await (await session.master()).counts({ tag, key })).total === 0
  ) {
    throw new DcapiError(
      'NOT_FOUND',
      `No unit has the ${key === undefined ? `tag ${JSON.stringify(tag)}` : `key ${JSON.stringify(key)}`}.`,
    );
  }
  await settle(session, units, { collect: options.collect, repeatable: !names.includes('-') });
}
