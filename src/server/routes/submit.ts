// Uploading inputs, and creating units.
import * as v from 'valibot';
import { statusSchema } from '../../api/schemas.js';
import type { Input, Spec } from '../../index.js';
import { Refusal } from '../errors.js';
import { LIMITS } from '../limits.js';
import { confined } from '../query.js';
import { type Call, type Route, route } from '../route.js';
import { checkAllowed } from '../specs/policy.js';
import { type RequestInput, type RequestSpec, requestSpec } from '../specs/schema.js';
import type { Uploads } from '../uploads.js';

export function submitRoutes(uploads: Uploads): Route[] {
  return [
    route({
      method: 'POST',
      path: '/v1/units',
      summary: 'Create and submit units. All specs are checked first. The same keys again give the same units.',
      body: v.pipe(
        v.array(requestSpec, 'Expected an array of specs'),
        v.maxLength(LIMITS.specs, `A request may have ${LIMITS.specs} specs`),
      ),
      answers: { 200: v.object({ units: v.array(statusSchema) }) },
      async handle(call) {
        const specs = call.body.map((given, index) => {
          try {
            checkNothingDropped(given, (call.request.body as Partial<RequestSpec>[])[index]);
            return specOf(given, call, uploads);
          } catch (error) {
            throw error instanceof Refusal ? new Refusal(error.code, error.message, index) : error;
          }
        });
        const units = await call.master.submit(specs);
        return { units: await Promise.all(units.map((unit) => unit.status())) };
      },
    }),
    route({
      method: 'POST',
      path: '/v1/uploads',
      summary: 'Store the body, for use as the input `{"upload": …}` of any number of units.',
      body: 'bytes',
      answers: { 201: v.object({ upload: v.string(), bytes: v.number(), expiresAt: v.string() }) },
      async handle({ owner, request, reply }) {
        // The connection must outlive a refusal, to carry it.
        const body = request.raw.iterator({ destroyOnReturn: false });
        const upload = await uploads.add(owner, Number(request.headers['content-length'] ?? 0), body);
        reply.code(201);
        return upload;
      },
    }),
    route({
      method: 'DELETE',
      path: '/v1/uploads/{upload}',
      summary: 'Delete an upload before it expires. The units that use it keep their copy.',
      answers: { 200: v.object({ upload: v.string(), removed: v.literal(true) }) },
      async handle({ owner, parameter }) {
        uploads.remove(owner, parameter('upload'));
        return { upload: parameter('upload'), removed: true };
      },
    }),
  ];
}

function specOf(given: RequestSpec, { master, owner }: Call, uploads: Uploads): Spec {
  checkAllowed(given, master.config);
  const inputOf = (input: RequestInput): Input =>
    'upload' in input ? { path: uploads.pathOf(owner, input.upload) } : input;
  const { inputs, stdin } = given;
  return {
    ...confined(given, owner),
    inputs: Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, inputOf(input)])),
    stdin: typeof stdin === 'object' ? inputOf(stdin) : stdin,
  };
}

/** valibot's record silently drops names such as `constructor`, and the job would run without that input. */
function checkNothingDropped(checked: RequestSpec, sent: Partial<RequestSpec> | undefined): void {
  for (const field of ['env', 'inputs'] as const) {
    if (Array.isArray(sent?.[field])) throw new Refusal('BAD_SPEC', `Bad ${field}: Expected an object of names.`);
    const dropped = Object.keys(sent?.[field] ?? {}).find((name) => !Object.hasOwn(checked[field], name));
    if (dropped !== undefined) throw new Refusal('BAD_SPEC', `A request cannot use the name ${dropped} in ${field}.`);
  }
}
