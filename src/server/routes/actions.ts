// Changing a unit.
import * as v from 'valibot';
import { specSchema, statusSchema } from '../../api/schemas.js';
import { hasCode } from '../../errors.js';
import type { Resources, Status, Steps, WorkUnit } from '../../index.js';
import { Refusal } from '../errors.js';
import { LIMITS } from '../limits.js';
import { flag } from '../query.js';
import { type Route, route } from '../route.js';

const resources = v.optional(specSchema.entries.resources.wrapped);
const nothing = v.optional(v.strictObject({}), {});

function action<Body>(
  verb: string,
  summary: string,
  body: v.GenericSchema<unknown, Body>,
  act: (unit: WorkUnit, body: Body) => Promise<Status>,
): Route {
  return route({
    method: 'POST',
    path: `/v1/units/{name}/${verb}`,
    summary,
    body,
    answers: { 200: statusSchema },
    handle: async (call) => act(await call.unit(), call.body),
  });
}

/** A client may never answer. The request is in the journal, so it stands after the wait is given up. */
async function suspend(unit: WorkUnit, force: boolean | undefined): Promise<Status> {
  try {
    return await unit.suspend({ force, signal: AbortSignal.timeout(LIMITS.suspendMs) });
  } catch (error) {
    const status = hasCode(error, 'ABORTED') ? await unit.status() : undefined;
    if (status?.phase === 'suspending' || status?.state === 'suspended') return status;
    throw error;
  }
}

export const actionRoutes: Route[] = [
  action('cancel', 'End a unit.', nothing, (unit) => unit.cancel()),
  action(
    'suspend',
    'Ask a unit to stop. Its phase is `suspending` if the client has not answered within 5 s.',
    v.optional(v.strictObject({ force: v.optional(v.boolean()) }), {}),
    (unit, { force }) => suspend(unit, force),
  ),
  action('resume', 'Continue a suspended unit.', nothing, (unit) => unit.resume()),
  action('release', 'Let a held job run.', v.optional(v.strictObject({ resources }), {}), (unit, body) =>
    unit.release(body as { resources?: Resources }),
  ),
  action(
    'retry',
    'Start a failed, aborted or held unit over.',
    v.optional(v.strictObject({ resources, timeLimit: specSchema.entries.timeLimit }), {}),
    (unit, body) => unit.retry(body as { resources?: Resources; timeLimit?: Steps }),
  ),
  action('messages', "Send a message to a unit's client.", v.strictObject({ text: v.string() }), async (unit, body) => {
    await unit.send(body.text);
    return unit.status();
  }),
  route({
    method: 'DELETE',
    path: '/v1/units/{name}',
    summary: 'Remove a unit. One that is running or suspended, or has pending events, needs `force`.',
    query: v.strictObject({ force: flag }),
    answers: { 200: v.object({ ...statusSchema.entries, removed: v.literal(true) }) },
    async handle(call) {
      const unit = await call.unit();
      const status = await unit.status();
      if (!call.query.force) await checkRemovable(unit, status);
      await unit.destroy();
      return { ...status, removed: true };
    },
  }),
];

async function checkRemovable(unit: WorkUnit, { state }: Status): Promise<void> {
  if (state === 'running' || state === 'suspended' || state === 'unknown')
    throw new Refusal('WRONG_STATE', `The unit's state is ${state}. Add ?force=true to remove it all the same.`);
  if ((await unit.pending()).some(({ type }) => type !== 'aborted'))
    throw new Refusal('WRONG_STATE', 'The unit has events that nobody has acknowledged. Add ?force=true to remove it.');
}
