// The shapes of what we keep on disk. Everything read back is checked against them, here and nowhere else.
import * as v from 'valibot';
import { DcapiError, messageOf } from '../errors.js';

export const FORMAT = 1;

const text = v.string();
const number = v.number();
const optionalText = v.optional(text);
const optionalNumber = v.optional(number);
// Pairs rather than objects, since `__proto__` is a fine name for a file or a variable.
const pairs = v.array(v.tuple([text, text]));

const resources = v.object({
  cpus: optionalNumber,
  memoryMb: optionalNumber,
  diskKb: optionalNumber,
  gpus: optionalNumber,
});

const input = v.object({
  name: text,
  mode: v.picklist(['copy', 'link', 'move', 'text', 'url']),
  source: optionalText,
});

const spec = v.object({
  format: v.literal(FORMAT),
  id: text,
  /** Tells this unit from an earlier, destroyed one with the same key. */
  nonce: text,
  createdAt: number,
  tag: optionalText,
  key: optionalText,
  meta: v.optional(v.unknown()),
  client: optionalText,
  /** With `name`, a snapshot of `source` under that name runs; without, `source` runs in place. */
  executable: v.object({ source: text, name: optionalText }),
  args: v.array(text),
  env: pairs,
  inherited: pairs,
  stdin: optionalText,
  inputs: v.array(input),
  outputs: v.array(text),
  priority: optionalNumber,
  resources,
  retries: number,
  timeLimit: optionalNumber,
  condor: pairs,
  layout: v.record(text, text),
  /** With a key: a hash of the spec, and one of each file's content. */
  fingerprint: optionalText,
  digests: pairs,
  /** Made by the C master, which saves no lists of inputs and outputs. */
  adopted: v.optional(v.boolean()),
});

const usage = v.object({
  cpuSeconds: number,
  wallSeconds: number,
  peakMemoryMb: number,
  bytesSent: number,
  bytesReceived: number,
  starts: number,
  host: v.nullable(text),
});

const hold = v.object({ reason: text, code: number, subcode: number, byUser: v.boolean() });

const verdict = v.variant('state', [
  v.object({
    state: v.literal('finished'),
    exitCode: v.nullable(number),
    signal: v.nullable(number),
    outputs: v.array(text),
    missing: v.array(text),
    stderrTail: optionalText,
  }),
  v.object({
    state: v.literal('aborted'),
    cause: v.picklist(['cancelled', 'removed', 'rejected', 'time limit', 'vanished']),
    reason: text,
  }),
  v.object({ state: v.literal('suspended'), evicted: v.boolean() }),
]);

const job = v.object({
  id: text,
  backend: v.picklist(['condor', 'local']),
  /** The schedd or host. Unknown for a job of the C master, which also has no `call`. */
  place: optionalText,
  call: optionalText,
  /** Where this job's events begin, if the log was not empty. */
  logStart: v.optional(v.object({ inode: number, offset: number })),
  transfer: v.optional(v.boolean()),
  /** Set when a template sends them elsewhere. */
  stdout: optionalText,
  stderr: optionalText,
});

const of = { at: number, attempt: number };
const entry = v.variant('type', [
  v.object({
    type: v.literal('submit'),
    ...of,
    cause: v.picklist(['submit', 'resume', 'retry', 'retries']),
    call: optionalText,
  }),
  v.object({ type: v.literal('withdrawn'), ...of }),
  v.object({ type: v.literal('queued'), ...of, job }),
  v.object({ type: v.literal('cancel'), ...of }),
  v.object({ type: v.literal('suspend'), ...of, force: v.boolean() }),
  v.object({ type: v.literal('observed'), ...of, events: number, executing: v.boolean(), hold: v.optional(hold) }),
  v.object({
    type: v.literal('ended'),
    ...of,
    verdict,
    usage: v.optional(usage),
    holds: v.optional(v.array(hold)),
    again: v.optional(v.boolean()),
  }),
  v.object({ type: v.literal('ack'), at: number, event: text }),
  v.object({ type: v.literal('resources'), at: number, resources }),
  v.object({ type: v.literal('refreshed'), at: number, nonce: text, digests: pairs }),
  v.object({ type: v.literal('destroyed'), at: number, leaveFiles: v.boolean() }),
]);

export type StoredSpec = v.InferOutput<typeof spec>;
export type StoredInput = v.InferOutput<typeof input>;
export type StoredResources = v.InferOutput<typeof resources>;
export type Usage = v.InferOutput<typeof usage>;
export type Hold = v.InferOutput<typeof hold>;
export type Verdict = v.InferOutput<typeof verdict>;
export type Job = v.InferOutput<typeof job>;
export type BackendName = Job['backend'];
export type Entry = v.InferOutput<typeof entry>;
export type NewEntry = Entry extends infer E ? (E extends Entry ? Omit<E, 'at'> : never) : never;
export type Cause = Extract<Entry, { type: 'submit' }>['cause'];

export function parseStored<T>(schema: v.GenericSchema<unknown, T>, json: string, file: string): T {
  try {
    return v.parse(schema, JSON.parse(json));
  } catch (cause) {
    const format = Number(/^\{"format":(\d+)/.exec(json)?.[1]);
    const why = format > FORMAT ? `has format ${format}, which needs a newer dcapi` : `is damaged: ${messageOf(cause)}`;
    throw new DcapiError('DAMAGED', `${file} ${why}`, { cause });
  }
}

export function parseSpec(json: string, file: string): StoredSpec {
  return parseStored(spec, json, file);
}

export function parseEntry(json: string, file: string): Entry {
  return parseStored(entry, json, file);
}
