import type { WatchOptions } from '../../index.js';
import { labelOf, noteOf, safeLine, shortId, stateWord } from '../output/text.js';
import { checkKey, filterOf, type Selectors, select } from '../select.js';
import type { Session } from '../session.js';

/** Undefined if names were given and none was found. */
export async function watchOptions(
  session: Session,
  names: string[],
  selectors: Selectors,
): Promise<WatchOptions | undefined> {
  await checkKey(session, selectors);
  const units = names.length > 0 ? (await select(session, names, {})).map(({ unit }) => unit) : undefined;
  session.endWithReader();
  return units?.length === 0 ? undefined : { ...filterOf(selectors), units, signal: session.signal };
}

export async function watch(session: Session, names: string[], selectors: Selectors): Promise<void> {
  const { out } = session;
  const options = await watchOptions(session, names, selectors);
  for await (const status of options ? (await session.master()).watch(options) : []) {
    const [state, rest] = [stateWord(status), [labelOf(status).slice(0, 40), noteOf(status)].map(safeLine).join('  ')];
    if (out.json) out.object(status);
    else
      out.line(
        `${new Date().toTimeString().slice(0, 8)}  ${shortId(status)}  ${out.colour(state, state.padEnd(10))}  ${rest}`.trimEnd(),
      );
    await out.drained();
  }
}
