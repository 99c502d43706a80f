// The part of a spec that a request may give. A field that is not listed here is refused, so a new one starts out closed.
import * as v from 'valibot';
import { specSchema } from '../../api/schemas.js';

const input = v.union(
  [v.strictObject({ text: v.string() }), v.strictObject({ upload: v.string() })],
  'Expected { text } or { upload }. A request cannot name a path or a URL',
);

export const requestSpec = v.strictObject(
  {
    client: v.string(),
    env: v.optional(v.record(v.string(), v.string()), {}),
    inputs: v.optional(v.record(v.string(), input), {}),
    stdin: v.optional(v.union([v.string(), input], "Expected an input's name, { text } or { upload }")),
    ...v.pick(specSchema, [
      'args',
      'outputs',
      'checkpoint',
      'after',
      'gather',
      'tag',
      'owner',
      'key',
      'meta',
      'priority',
      'resources',
      'retries',
      'timeLimit',
      'bundle',
    ]).entries,
  },
  'Expected an object that names a `client` of the config. A request cannot give a program of its own',
);

export type RequestSpec = v.InferOutput<typeof requestSpec>;
export type RequestInput = v.InferOutput<typeof input>;
