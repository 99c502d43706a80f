// The shapes of what we keep on disk. Everything read back is checked against them, here and nowhere else.
import * as v from 'valibot';
import { DcapiError, messageOf } from '../errors.js';

export const FORMAT = 2;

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

/** Rising limits, in MB and in seconds. */
const steps = v.optional(v.object({ memory: v.array(number), time: v.array(number) }));

/** How many units may share a job. */
const bundle = v.optional(v.union([number, v.literal('auto')]));

const input = v.object({
  name: text,
  mode: v.picklist(['copy', 'link', 'move', 'text', 'url']),
  /** A source inside the working directory is kept relative to it, so that a project can be moved or copied. */
  source: optionalText,
  /** A second place for it in the job's directory. */
  alsoAt: optionalText,
});

/** A file that the work depends on. */
const file = v.object({
  /** `program` also covers an interpreter and the script that it is given. It and `argument` are named by their paths. */
  use: v.picklist([
    'copy',
    'project',
    'config',
    'link',
    'program',
    'argument',
    // The snapshot lists the units to wait for, and the digest stands for their results.
    'upstream',
    // The copy of those results for `gather`.
    'gathered',
  ]),
  name: text,
  /** Of the content. Missing if the file is not checked. */
  digest: optionalText,
  /** Missing for files that are used in place, and for those of an imported unit until its next attempt. */
  snapshot: optionalText,
  /** The size and times that go with the digest. */
  stamp: optionalText,
  size: optionalNumber,
});

/** What one execution saw of a file that an argument names. */
const argumentUse = v.object({
  name: text,
  /** At the start. */
  digest: text,
  change: v.picklist(['none', 'created', 'appended', 'rewritten']),
  /** The size and modification time at the end. */
  after: text,
});

export const specEntries = {
  id: text,
  /** Tells this unit from an earlier, destroyed one with the same key. */
  nonce: text,
  createdAt: number,
  tag: optionalText,
  key: optionalText,
  meta: v.optional(v.unknown()),
  client: optionalText,
  /** With `name`, a snapshot of `source` under that name runs. Without it, `source` runs in place. */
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
};

const placement = v.object({
  directory: optionalText,
  reads: v.optional(v.array(text)),
  stdout: optionalText,
  stderr: optionalText,
  newFiles: optionalText,
  evenIfFailed: v.optional(v.boolean()),
  submitFile: v.optional(v.object({ path: text, id: text })),
});

const spec = v.object({
  ...specEntries,
  owner: optionalText,
  outsideLinks: v.optional(v.boolean()),
  steps,
  bundle,
  umask: number,
  project: v.optional(v.object({ source: text, exclude: v.array(text) })),
  checkpoint: v.optional(v.object({ files: v.array(text), exitCode: optionalNumber, signal: optionalText })),
  /** A URL, or a path that is kept like the source of an input. */
  container: optionalText,
  /** An output's name, and a URL or a path. These paths and those of `placement` are kept like the source of an input. */
  destinations: v.optional(pairs),
  placement: v.optional(placement),
  after: v.optional(v.array(text)),
  gather: optionalText,
  files: v.array(file),
  /** The same for all versions of one piece of work. Only units with a key have one. */
  row: optionalText,
  /** Set for a unit of the C master, with the names that its submit file had for %I and %O. */
  adopted: v.optional(v.object({ inputs: v.array(text), outputs: v.array(text) })),
});

/** What can change without making it other work. */
const limits = v.object({
  resources,
  priority: optionalNumber,
  retries: number,
  timeLimit: optionalNumber,
  steps,
  bundle,
});

export const usage = v.object({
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
    /** Why the result cannot be used, although the program may have exited with 0. */
    fault: optionalText,
    stderrTail: optionalText,
  }),
  v.object({
    state: v.literal('aborted'),
    cause: v.picklist([
      'cancelled',
      'removed',
      'site policy',
      'rejected',
      'time limit',
      'vanished',
      'changed',
      'copied',
      'moved',
      'outgrown',
      'unbundled',
    ]),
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
  /** The instance's directory at the time, which tells a copy of it from the original. */
  home: v.optional(v.object({ path: text, inode: optionalText })),
  /** Whether the launcher runs it. An imported job runs by itself. */
  launched: v.optional(v.boolean()),
  /** Whether it has a periodic_release of its own. */
  releases: v.optional(v.boolean()),
  /** Set when a template sends them elsewhere. */
  stdout: optionalText,
  stderr: optionalText,
});

const of = { at: number, attempt: number };
const entry = v.variant('type', [
  v.object({ type: v.literal('created'), at: number, spec }),
  /** A directory that was found, but could not be imported. */
  v.object({ type: v.literal('damaged'), at: number, tag: optionalText, reason: text }),
  v.object({
    type: v.literal('submit'),
    ...of,
    cause: v.picklist(['submit', 'resume', 'retry', 'retries']),
    call: optionalText,
  }),
  /** The upstream units are ok, and the attempt runs with these results of theirs. */
  v.object({
    type: v.literal('proceed'),
    ...of,
    digest: text,
    gathered: v.optional(v.object({ name: text, snapshot: text })),
  }),
  v.object({ type: v.literal('withdrawn'), ...of }),
  v.object({ type: v.literal('queued'), ...of, job }),
  /** The unit's bundle has not started it, so the attempt needs another job. */
  v.object({ type: v.literal('requeued'), ...of, alone: v.optional(v.boolean()) }),
  v.object({ type: v.literal('cancel'), ...of }),
  /** The job's periodic_release will not lift this hold. */
  v.object({ type: v.literal('stays'), ...of, hold: text }),
  v.object({ type: v.literal('suspend'), ...of, force: v.boolean() }),
  v.object({ type: v.literal('observed'), ...of, events: number, executing: v.boolean(), hold: v.optional(hold) }),
  v.object({
    type: v.literal('ended'),
    ...of,
    verdict,
    usage: v.optional(usage),
    holds: v.optional(v.array(hold)),
    arguments: v.optional(v.array(argumentUse)),
    /** How long the program ran in the last execution. */
    seconds: optionalNumber,
    /** The job has left no box, and so neither progress nor a message that was refused. */
    boxless: v.optional(v.boolean()),
    /** When the job ended, if that was before the entry was written. */
    endedAt: optionalNumber,
    /** Opens the next attempt. A free one does not count against `retries`. */
    again: v.optional(v.picklist(['retry', 'free'])),
    /** The next attempt's, if it moves up a step. */
    limits: v.optional(limits),
  }),
  v.object({ type: v.literal('ack'), at: number, event: text }),
  /** Whether messages or subresults may be waiting, so that units without any need no look into their boxes. */
  v.object({ type: v.literal('mail'), at: number, waiting: v.boolean() }),
  v.object({ type: v.literal('limits'), at: number, limits, raised: v.optional(v.boolean()) }),
  v.object({ type: v.literal('files'), at: number, files: v.array(file) }),
  v.object({ type: v.literal('superseded'), at: number, superseded: v.boolean() }),
  v.object({ type: v.literal('destroyed'), at: number, leaveFiles: v.boolean() }),
  /** The directory of a destroyed unit is out of the way, so its id is free again. */
  v.object({ type: v.literal('cleared'), at: number }),
]);

export type StoredSpec = v.InferOutput<typeof spec>;
export type StoredInput = v.InferOutput<typeof input>;
export type StoredResources = v.InferOutput<typeof resources>;
export type UnitFile = v.InferOutput<typeof file>;
export type ArgumentUse = v.InferOutput<typeof argumentUse>;
export type Limits = v.InferOutput<typeof limits>;
export type Usage = v.InferOutput<typeof usage>;
export type Hold = v.InferOutput<typeof hold>;
export type Verdict = v.InferOutput<typeof verdict>;
export type Job = v.InferOutput<typeof job>;
export type BackendName = Job['backend'];
export type Entry = v.InferOutput<typeof entry>;
export type NewEntry = Entry extends infer E ? (E extends Entry ? Omit<E, 'at'> : never) : never;
export type Cause = Extract<Entry, { type: 'submit' }>['cause'];

/** Checks data from disk. `where` names it in the error. */
export function parseStored<T>(schema: v.GenericSchema<unknown, T>, json: string, where: string): T {
  try {
    return v.parse(schema, JSON.parse(json));
  } catch (cause) {
    throw new DcapiError('DAMAGED', `${where} is damaged: ${messageOf(cause)}`, { cause });
  }
}

export function parseEntry(json: string, where: string): Entry {
  return parseStored(entry, json, where);
}
