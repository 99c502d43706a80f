// The shapes of the public API as valibot schemas, for those who take them from outside or describe them.
import * as v from 'valibot';
import type { AttemptDetails, Details } from '../catalog/details.js';
import type { UnitEvent } from '../engine/events/events.js';
import type { Counts } from '../model/counts.js';
import { usage } from '../model/schema.js';
import { PHASES, type Result, STATES, type Status } from '../model/status.js';

export { specSchema } from '../model/spec.js';
export { PHASES, STATES };

/** Fails to compile when a type gains or loses a field. */
type FieldsOf<T> = Record<T extends unknown ? keyof T : never, v.GenericSchema>;

const [text, number, flag] = [v.string(), v.number(), v.boolean()];
const maybeText = v.nullable(text);
const maybeNumber = v.nullable(number);
const paths = v.record(text, text);
const hold = v.object({ reason: text, code: number, subcode: number, byUser: flag, passing: v.optional(flag) });

const result = v.object({
  ok: flag,
  exitCode: maybeNumber,
  signal: maybeNumber,
  outputs: paths,
  destinations: paths,
  missingOutputs: v.array(text),
  stdout: text,
  stderr: text,
  stderrTail: maybeText,
  usage,
} satisfies FieldsOf<Result>);

export const statusSchema = v.object({
  name: text,
  id: text,
  key: maybeText,
  tag: maybeText,
  owner: maybeText,
  dir: text,
  command: v.array(text),
  meta: v.unknown(),
  state: v.picklist(STATES),
  phase: v.nullable(v.picklist(PHASES)),
  attempt: number,
  jobId: maybeText,
  progress: maybeNumber,
  hold: v.nullable(hold),
  reason: maybeText,
  result: v.nullable(result),
  blocked: flag,
  superseded: flag,
  cursor: text,
  warnings: v.array(text),
  createdAt: maybeText,
  updatedAt: maybeText,
} satisfies FieldsOf<Status>);

const attempt = v.object({
  number,
  cause: text,
  state: v.picklist(STATES),
  ok: flag,
  reason: maybeText,
  jobId: maybeText,
  backend: maybeText,
  transfer: flag,
  startedAt: text,
  endedAt: maybeText,
  holds: v.array(hold),
  usage: v.nullable(usage),
  dir: text,
  stdout: maybeText,
  stderr: maybeText,
} satisfies FieldsOf<AttemptDetails>);

export const detailsSchema = v.object({
  inputs: v.array(v.object({ name: text, mode: text })),
  outputs: v.array(text),
  project: maybeText,
  checkpoint: v.nullable(v.object({ files: v.array(text) })),
  after: v.array(text),
  gather: maybeText,
  resources: v.record(text, number),
  retries: number,
  timeLimit: maybeNumber,
  attempts: v.array(attempt),
} satisfies FieldsOf<Details>);

const COUNTED: (keyof Counts)[] = ['total', ...STATES, ...PHASES, 'ok', 'failed'];
const counts = v.entriesFromList(COUNTED, number);

export const summarySchema = v.object({ ...counts, tags: v.array(v.object({ tag: maybeText, ...counts })) });

export const eventSchema = v.object({
  eventId: text,
  type: v.picklist(['message', 'subresult', 'result', 'held', 'aborted']),
  name: text,
  key: maybeText,
  tag: maybeText,
  owner: maybeText,
  text: v.optional(text),
  base64: v.optional(maybeText),
  label: v.optional(text),
  path: v.optional(text),
  result: v.optional(result),
  hold: v.optional(hold),
  reason: v.optional(text),
} satisfies FieldsOf<UnitEvent>);
