// A route is described once. The same schemas check its requests and go into the OpenAPI document.
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import * as v from 'valibot';
import type { Master, WorkUnit } from '../index.js';
import { ownerOf } from './access.js';
import { Refusal } from './errors.js';

export interface Call<Query = unknown, Body = unknown> {
  master: Master;
  /** Undefined for the operator. */
  owner: string | undefined;
  query: Query;
  body: Body;
  request: FastifyRequest;
  reply: FastifyReply;
  /** A part of the route's path, by its name there. */
  parameter(name: string): string;
  /** The unit that `{name}` stands for, if the caller may see it. */
  unit(): Promise<WorkUnit>;
}

export interface Route<Query = unknown, Body = unknown> {
  method: 'GET' | 'POST' | 'DELETE';
  /** As OpenAPI writes it. `{path}` takes slashes too. */
  path: string;
  summary: string;
  query?: v.GenericSchema<unknown, Query>;
  /** With `bytes`, the handler reads the request itself. */
  body?: v.GenericSchema<unknown, Body> | 'bytes';
  /** By HTTP status: the schema of the JSON, or another media type. */
  answers: Record<number, v.GenericSchema | string>;
  handle(call: Call<Query, Body>): Promise<unknown>;
}

export function route<Query, Body>(definition: Route<Query, Body>): Route {
  return definition;
}

const NO_QUERY = v.strictObject({});

export function registerRoute(
  app: FastifyInstance,
  master: Master,
  { method, path, query, body, handle }: Route,
): void {
  void app.register(async (scope) => {
    // Scripts often leave out the content type, or send curl's default.
    scope.removeAllContentTypeParsers();
    if (body === 'bytes') scope.addContentTypeParser('*', (_request, _stream, done) => done(null));
    else scope.addContentTypeParser('*', { parseAs: 'string' }, async (_: unknown, text: string) => parseJson(text));
    scope.route({
      method,
      url: path.replace('{path}', '*').replace(/\{(\w+)\}/g, ':$1'),
      config: { servesOwners: true },
      handler(request, reply) {
        const owner = ownerOf(request);
        const parameter = (name: string): string =>
          (request.params as Record<string, string>)[name === 'path' ? '*' : name] ?? '';
        return handle({
          master,
          owner,
          query: parse(query ?? NO_QUERY, { ...(request.query as object) }, 'query'),
          body: typeof body === 'object' ? parse(body, request.body, 'body') : undefined,
          request,
          reply,
          parameter,
          unit: () => master.get(parameter('name'), { owner }),
        });
      },
    });
  });
}

function parseJson(text: string): unknown {
  try {
    return text === '' ? undefined : JSON.parse(text);
  } catch {
    throw new Refusal('BAD_ARGUMENT', 'The body is not JSON.');
  }
}

function parse(schema: v.GenericSchema, value: unknown, what: 'query' | 'body'): unknown {
  const { success, output, issues } = v.safeParse(schema, value, { abortEarly: true });
  if (success) return output;
  const [issue] = issues;
  const steps = issue.path?.map(({ key }) => key) ?? [];
  // The only body that is an array is that of specs.
  const index = typeof steps[0] === 'number' ? (steps.shift() as number) : undefined;
  const [code, subject] = index === undefined ? (['BAD_ARGUMENT', what] as const) : (['BAD_SPEC', 'spec'] as const);
  const field = steps.join('.').slice(0, 200);
  if (issue.expected === 'never') throw new Refusal(code, `A request's ${subject} cannot have ${field}.`, index);
  throw new Refusal(code, `Bad ${field || subject}: ${issue.message.slice(0, 300)}.`, index);
}
