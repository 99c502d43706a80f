import { expandDash } from '../input.js';
import type { Session } from '../session.js';

export async function ack(session: Session, ids: string[]): Promise<void> {
  const master = await session.master();
  for (const eventId of await expandDash(ids, 'eventId', session.signal)) {
    try {
      await master.ack(eventId);
      if (session.out.json) session.out.object({ eventId, acknowledged: true });
    } catch (error) {
      session.report(error, { eventId });
    }
  }
}
