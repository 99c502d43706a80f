// The OpenAPI document, made from the routes' own schemas.
import { type JsonSchema, toJsonSchema } from '@valibot/to-json-schema';
import * as v from 'valibot';
import { eventSchema, statusSchema } from '../../api/schemas.js';
import { HTTP_STATUS } from '../errors.js';
import { type Route, route } from '../route.js';
import { requestSpec } from '../specs/schema.js';

const errorSchema = v.object({
  error: v.object({ code: v.picklist(Object.keys(HTTP_STATUS)), message: v.string(), index: v.optional(v.number()) }),
});
const NAMED: Record<string, v.GenericSchema> = {
  Spec: requestSpec,
  Status: statusSchema,
  Event: eventSchema,
  Error: errorSchema,
};
const OWNER = {
  name: 'Dcapi-Owner',
  in: 'header',
  description: "The portal's user. Without it, the request is the operator's, and sees all units.",
  schema: { type: 'string', minLength: 1 },
};

export function openApiRoute(others: Route[]): Route {
  let document: object | undefined;
  const self: Route = route({
    method: 'GET',
    path: '/v1/openapi.json',
    summary: 'Get this document.',
    answers: { 200: v.looseObject({}) },
    handle: async () => (document ??= documentOf([...others, self])),
  });
  return self;
}

function documentOf(routes: Route[]): object {
  const paths: Record<string, object> = {};
  for (const each of routes) paths[each.path] = { ...paths[each.path], [each.method.toLowerCase()]: operationOf(each) };
  return {
    openapi: '3.1.0',
    info: { title: 'dcapi', version: '1' },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: Object.fromEntries(Object.entries(NAMED).map(([name, schema]) => [name, convert(schema, name)])),
    },
  };
}

function operationOf({ path, summary, query, body, answers }: Route): object {
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
    name,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const inQuery = Object.entries((query && convert(query).properties) ?? {}).map(([name, schema]) => ({
    name,
    in: 'query',
    schema,
  }));
  const responses = Object.entries({ ...answers, default: errorSchema }).map(([status, answer]) => [
    status,
    { description: status === 'default' ? 'An error.' : 'Success.', content: contentOf(answer) },
  ]);
  const requestBody = body && {
    required: body === 'bytes' || body.type !== 'optional',
    content: contentOf(body === 'bytes' ? 'application/octet-stream' : body),
  };
  return { summary, parameters: [...inPath, ...inQuery, OWNER], requestBody, responses: Object.fromEntries(responses) };
}

function contentOf(kind: v.GenericSchema | string): object {
  return typeof kind === 'string' ? { [kind]: {} } : { 'application/json': { schema: convert(kind) } };
}

/** `defining` is the name that is being written out, and so must not become a reference to itself. */
function convert(schema: v.GenericSchema, defining?: string): JsonSchema {
  const { $schema: _dialect, ...converted } = toJsonSchema(schema, {
    target: 'draft-2020-12',
    typeMode: 'input',
    // JSON Schema has no words for a check that is a function.
    ignoreActions: ['check'],
    overrideSchema({ valibotSchema }) {
      const name = Object.keys(NAMED).find((each) => NAMED[each] === valibotSchema && each !== defining);
      return name ? { $ref: `#/components/schemas/${name}` } : undefined;
    },
  });
  return converted;
}
