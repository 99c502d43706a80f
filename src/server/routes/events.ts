// Following, listing and acknowledging events.
import * as v from 'valibot';
import { eventSchema } from '../../api/schemas.js';
import { hasCode } from '../../errors.js';
import { Refusal } from '../errors.js';
import type { EventStreams } from '../event-stream.js';
import { LIMITS } from '../limits.js';
import { confined, selectors } from '../query.js';
import { type Call, type Route, route } from '../route.js';

export function eventRoutes(streams: EventStreams): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v1/events',
      summary: 'Stream the pending events and then each new one, as server-sent events whose data is an Event.',
      query: v.strictObject(selectors),
      answers: { 200: 'text/event-stream' },
      handle: (call) => streams.serve(call, confined(call.query, call.owner)),
    }),
    route({
      method: 'GET',
      path: '/v1/events/pending',
      summary: `List the events that nobody has acknowledged, of the oldest ${LIMITS.largestPage} units that may have any.`,
      query: v.strictObject(selectors),
      answers: { 200: v.object({ events: v.array(eventSchema) }) },
      handle: async ({ master, owner, query }) => ({
        events: await master.pending({ ...confined(query, owner), limit: LIMITS.largestPage }),
      }),
    }),
    route({
      method: 'POST',
      path: '/v1/events/ack',
      summary: 'Acknowledge events, so that they do not come again. Doing so twice is harmless.',
      body: v.strictObject({ eventIds: v.pipe(v.array(v.string()), v.maxLength(LIMITS.largestPage)) }),
      answers: { 200: v.object({ acknowledged: v.number() }) },
      async handle(call) {
        const { eventIds } = call.body;
        let refusal: unknown;
        // The id of a unit that has been removed must not keep the others pending.
        for (const eventId of eventIds) {
          try {
            await checkOwned(call, eventId);
            await call.master.ack(eventId);
          } catch (error) {
            refusal ??= error;
          }
        }
        if (refusal) throw refusal;
        return { acknowledged: eventIds.length };
      },
    }),
  ];
}

/** An event's id starts with its unit's. */
async function checkOwned({ master, owner }: Call, eventId: string): Promise<void> {
  if (owner === undefined) return;
  const [id = ''] = eventId.split('.');
  const unit = await master
    .get(id, { owner })
    .catch((error: unknown) => (hasCode(error, 'NOT_FOUND') ? undefined : Promise.reject(error)));
  // `get` also takes keys, and an owner can choose another's unit id as a key.
  if (unit?.id !== id) throw new Refusal('NOT_FOUND', `There is no event ${JSON.stringify(eventId.slice(0, 200))}.`);
}
