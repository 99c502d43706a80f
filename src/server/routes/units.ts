// Reading units.
import * as v from 'valibot';
import { detailsSchema, statusSchema, summarySchema } from '../../api/schemas.js';
import type { WorkUnit } from '../../index.js';
import { Refusal } from '../errors.js';
import { LIMITS } from '../limits.js';
import { confined, filters, wholeNumber } from '../query.js';
import { type Route, route } from '../route.js';

const why = v.object({ text: v.string(), advice: v.nullable(v.string()), hopeless: v.boolean() });

/** Only the operator's explanation may draw on the server's own files. */
export type Explain = (unit: WorkUnit, forOperator: boolean) => Promise<v.InferOutput<typeof why>>;

export function unitRoutes(explain: Explain): Route[] {
  return [
    route({
      method: 'GET',
      path: '/v1/units',
      summary: 'List units, oldest first. `next` is the cursor of the next page, or null.',
      query: v.strictObject({ ...filters, limit: wholeNumber, cursor: v.optional(v.string()) }),
      answers: { 200: v.object({ units: v.array(statusSchema), next: v.nullable(v.string()) }) },
      async handle({ master, owner, query }) {
        const { limit = LIMITS.defaultPage } = query;
        if (limit > LIMITS.largestPage)
          throw new Refusal('BAD_ARGUMENT', `A page has at most ${LIMITS.largestPage} units.`);
        const found = await master.statuses({ ...confined(query, owner), limit: limit + 1 });
        const units = found.slice(0, limit);
        return { units, next: (found.length > limit && units.at(-1)?.cursor) || null };
      },
    }),
    route({
      method: 'GET',
      path: '/v1/summary',
      summary: 'Count units by state and phase, in all and for each tag.',
      query: v.strictObject(filters),
      answers: { 200: summarySchema },
      handle: ({ master, owner, query }) => master.summary(confined(query, owner)),
    }),
    route({
      method: 'GET',
      path: '/v1/units/{name}',
      summary: "Get a unit's status and details, by its name, id or key.",
      answers: { 200: v.object({ ...statusSchema.entries, ...v.partial(detailsSchema).entries }) },
      async handle(call) {
        const unit = await call.unit();
        const status = await unit.status();
        return status.state === 'unknown' ? status : { ...status, ...(await unit.details()) };
      },
    }),
    route({
      method: 'GET',
      path: '/v1/units/{name}/why',
      summary: 'Explain why a unit has failed or is not moving.',
      answers: { 200: v.object({ ...statusSchema.entries, why }) },
      async handle(call) {
        const unit = await call.unit();
        return { ...(await unit.status()), why: await explain(unit, call.owner === undefined) };
      },
    }),
  ];
}
