// Uploading inputs, and creating units.
import * as v from 'valibot';
import { statusSchema } from '../../api/schemas.js';
import { hasCode } from '../../errors.js';
import { DcapiError, type Input, type Spec, type WorkUnit } from '../../index.js';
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
        const specs: Spec[] = [];
        const found = new Map<number, WorkUnit>();
        for (const [index, given] of call.body.entries()) {
          try {
            checkNothingDropped(given, (call.request.body as Partial<RequestSpec>[])[index]);
            specs.push(specOf(given, call, uploads));
          } catch (error) {
            if (!(error instanceof Refusal)) throw error;
            const unit = error.code === 'NOT_FOUND' && (await madeEarlier(given, call));
            if (!unit) throw new Refusal(error.code, error.message, index);
            found.set(index, unit);
          }
        }
        const places = [...call.body.keys()].filter((index) => !found.has(index));
        const units = await call.master.submit(specs).catch((error: unknown) => {
          if (!hasCode(error, 'BAD_SPEC', 'KEY_CONFLICT')) throw error;
          // A request cannot ask for a rerun.
          const message = error.message
            .replace(/^Spec \d+: /, '')
            .replace(', destroy that unit, or ask for a rerun', ', or remove that unit');
          throw new DcapiError(error.code, message, { unit: error.unit, index: places[error.index ?? 0] });
        });
        for (const [n, unit] of units.entries()) found.set(places[n] ?? n, unit);
        return { units: await Promise.all([...found].sort(([a], [b]) => a - b).map(([, unit]) => unit.status())) };
      },
    }),
    route({
      method: 'POST',
      path: '/v1/uploads',
      summary: 'Store the body, for use as the input `{"upload": …}` of any number of units.',
      body: 'bytes',
      answers: { 201: v.object({ upload: v.string(), bytes: v.number(), expiresAt: v.string() }) },
      async handle({ owner, request, reply }) {
        if (/^multipart\//i.test(request.headers['content-type'] ?? ''))
          throw new Refusal(
            'BAD_ARGUMENT',
            "Send the file's bytes as the body, as curl --data-binary does, and not as a form.",
          );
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

/** The upload of a request that is sent again may have expired, while its unit has a copy. */
async function madeEarlier(given: RequestSpec, { master, owner }: Call): Promise<WorkUnit | undefined> {
  if (given.key === undefined) return undefined;
  const [unit] = await master.list({ key: given.key, owner: confined(given, owner).owner ?? null });
  const inputs = [...Object.values(given.inputs), given.stdin].flatMap((input) =>
    typeof input === 'object' && 'upload' in input ? input.upload : [],
  );
  const details = await unit?.details();
  const hasThem = inputs.every((upload) => details?.inputs.some(({ source }) => source?.endsWith(`/${upload}`)));
  const isSame = (await unit?.status())?.command.slice(1).join('\n') === given.args.join('\n');
  return hasThem && isSame ? unit : undefined;
}

function specOf(given: RequestSpec, { master, owner }: Call, uploads: Uploads): Spec {
  checkAllowed(given, master.config);
  const inputOf = (input: RequestInput): Input =>
    'upload' in input ? { path: uploads.pathOf(owner, input.upload) } : input;
  const { inputs, stdin } = given;
  return {
    ...confined(given, owner),
    outsideLinks: false,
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
