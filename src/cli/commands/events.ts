import type { UnitEvent } from '../../index.js';
import { safeLine } from '../output/text.js';
import { filterOf, namesUnits, type Selectors, select } from '../select.js';
import type { Session } from '../session.js';
import { watchOptions } from './watch.js';

export async function events(
  session: Session,
  names: string[],
  options: Selectors & { follow?: boolean },
): Promise<void> {
  const { out } = session;
  for await (const event of await eventsFor(session, names, options)) {
    if (out.json) out.object(event);
    else out.line(`${event.eventId}  ${event.type}  ${safeLine(summarize(event))}`);
    await out.drained();
  }
}

async function eventsFor(
  session: Session,
  names: string[],
  options: Selectors & { follow?: boolean },
): Promise<UnitEvent[] | AsyncIterable<UnitEvent>> {
  const master = await session.master();
  if (options.follow) {
    const watching = await watchOptions(session, names, options);
    return watching ? master.watchEvents(watching) : [];
  }
  if (!namesUnits(names, options)) return master.pending({ ...filterOf(options), signal: session.signal });
  return (await Promise.all((await select(session, names, options)).map(({ unit }) => unit.pending()))).flat();
}

function summarize(event: UnitEvent): string {
  switch (event.type) {
    case 'message':
      return event.text;
    case 'subresult':
      return event.label;
    case 'result':
      return event.result.ok ? 'ok' : 'failed';
    case 'held':
      return event.hold.reason;
    case 'aborted':
      return event.reason;
  }
}
