// The checks of a spec that need no file system.
import os from 'node:os';
import * as v from 'valibot';
import { type Layout, plainNameFault } from '../box/names.js';
import { DcapiError } from '../errors.js';
import { didYouMean } from '../support/near-miss.js';
import { parseDuration, parseSize } from '../support/values.js';
import { LARGEST_BUNDLE } from './bundle-sizes.js';
import { isReserved } from './names.js';
import { isUrl } from './placement.js';
import type { StoredResources } from './schema.js';
import type { Steps } from './spec-types.js';

export type { Checkpoint, Input, Placement, Resources, Spec, Steps } from './spec-types.js';

export const LIMITS = {
  textBytes: 131_000,
  commandBytes: 2 ** 20,
  labelBytes: 4096,
  metaBytes: 2 ** 20,
  files: 10_000,
};

/** All that a job gets of the master's environment. */
export function inheritedVariables(): [string, string][] {
  return ['PATH', 'HOME'].flatMap((name) => {
    const value = process.env[name];
    return value === undefined ? [] : [[name, value]];
  });
}

export function currentUmask(): number {
  return process.umask();
}

export function refuse(why: string, cause?: unknown): never {
  throw new DcapiError('BAD_SPEC', why, { cause });
}

export function quoted(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 100)}…${text.slice(-100)}` : text);
}

const BUNDLE_SIZES = `Expected auto, or a whole number from 1 to ${LARGEST_BUNDLE}`;
const integer = (least: number) =>
  v.optional(v.pipe(v.number(), v.integer(), v.minValue(least), v.maxValue(2 ** 31 - 1)));
const amount = v.optional(v.union([v.number(), v.string()]));
const steps = v.optional(v.union([v.number(), v.string(), v.array(v.union([v.number(), v.string()]))]));
const isPlainObject = (value: unknown): boolean => Object.prototype.toString.call(value) === '[object Object]';
// valibot's own record drops keys such as `constructor`.
const entriesOf = <T>(value: v.GenericSchema<unknown, T>) =>
  v.optional(
    v.pipe(
      v.custom<Record<string, unknown>>(isPlainObject, 'Expected an object of names and values'),
      v.transform((record) => new Map(Object.entries(record))),
      v.map(v.string(), value),
      v.transform((map) => [...map]),
    ),
    {},
  );

const input = v.union(
  [
    v.string(),
    v.strictObject({
      path: v.string(),
      mode: v.optional(v.picklist(['copy', 'link', 'move'])),
      alsoAt: v.optional(v.string()),
    }),
    v.strictObject({ text: v.string() }),
    v.strictObject({ url: v.string() }),
  ],
  "Expected a path, { path, mode: 'copy' | 'link' | 'move' }, { text } or { url }",
);
const resources = v.strictObject({ cpus: integer(1), memory: steps, disk: amount, gpus: integer(0) });
const checkpoint = v.strictObject({
  files: v.pipe(
    v.array(v.string(), 'Name the files that the program saves'),
    v.nonEmpty('Name the files that the program saves'),
  ),
  exitCode: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(255))),
  signal: amount,
});

const place = v.optional(v.pipe(v.string(), v.nonEmpty('It must not be empty')));
const placement = v.strictObject({
  directory: place,
  reads: v.optional(v.array(v.string())),
  stdout: place,
  stderr: place,
  newFiles: place,
  evenIfFailed: v.optional(v.boolean()),
  submitFile: v.optional(v.strictObject({ path: v.string(), id: v.string() })),
});

const spec = v.strictObject({
  executable: v.optional(v.string()),
  client: v.optional(v.string()),
  args: v.optional(v.array(v.string()), []),
  env: entriesOf(v.string()),
  project: v.optional(
    v.union(
      [v.string(), v.strictObject({ path: v.string(), exclude: v.optional(v.array(v.string())) })],
      'Expected a path, or { path, exclude }',
    ),
  ),
  checkpoint: v.optional(checkpoint),
  container: v.optional(v.string()),
  stdin: v.optional(input),
  inputs: entriesOf(input),
  outputs: v.optional(v.array(v.string()), []),
  destinations: entriesOf(v.pipe(v.string(), v.nonEmpty('Expected a URL or a path'))),
  placement: v.optional(placement),
  after: v.optional(v.union([v.string(), v.array(v.string())], 'Expected a tag, or a list of tags')),
  gather: v.optional(v.string()),
  tag: v.optional(v.string()),
  outsideLinks: v.optional(v.boolean()),
  owner: v.optional(v.pipe(v.string(), v.nonEmpty('It must not be empty'))),
  key: v.optional(v.pipe(v.string(), v.nonEmpty('It must not be empty'))),
  meta: v.optional(v.unknown()),
  priority: integer(1 - 2 ** 31),
  resources: v.optional(resources, {}),
  retries: integer(0),
  timeLimit: steps,
  bundle: v.optional(
    v.union(
      [
        v.literal('auto'),
        v.pipe(
          v.number(),
          v.check((size) => Number.isInteger(size) && size >= 1 && size <= LARGEST_BUNDLE, BUNDLE_SIZES),
        ),
      ],
      BUNDLE_SIZES,
    ),
  ),
  condor: entriesOf(v.union([v.string(), v.number(), v.boolean()])),
});

export { spec as specSchema };
export type CheckedSpec = v.InferOutput<typeof spec>;

function parse<T>(schema: v.GenericSchema<unknown, T>, value: unknown, what: string): T {
  const { success, output, issues } = v.safeParse(schema, value, { abortEarly: true });
  if (success) return output as T;
  const issue = issues[0];
  const field = v.getDotPath(issue);
  if (issue.expected !== 'never') return refuse(`Bad ${field ?? what}: ${issue.message}.`);
  const known = Object.keys({ ...spec.entries, ...resources.entries, ...checkpoint.entries, ...placement.entries });
  return refuse(`A ${what} has no field ${field}.${didYouMean(field?.split('.').at(-1) ?? '', known)}`);
}

/** The fields in which the rows of a sweep mostly differ. */
export const ROW_FIELDS = ['args', 'meta', 'key'] as const;
const row = v.object(v.pick(spec, ROW_FIELDS).entries);

/** For a spec that is like one that has been checked, except in `ROW_FIELDS`. */
export function checkRow(value: unknown, like: CheckedSpec): Pick<CheckedSpec, (typeof ROW_FIELDS)[number]> {
  const { args, meta, key } = parse(row, value, 'spec');
  checkCommand(args, like.env);
  checkKey(key);
  return { args, meta: checkMeta(meta), key };
}

export function checkSpec(value: unknown): CheckedSpec {
  const checked = parse(spec, value, 'spec');
  const { args, env, inputs, outputs } = checked;
  if (checked.executable === undefined && checked.client === undefined)
    refuse('A spec needs an executable or a client.');
  if (inputs.length + outputs.length > LIMITS.files)
    refuse(`A unit may have ${LIMITS.files} inputs and outputs. Name a directory instead.`);
  checkCommand(args, env);
  for (const field of ['tag', 'owner', 'client', 'executable'] as const)
    checkText(`The ${field}`, checked[field] ?? '', LIMITS.labelBytes);
  checkKey(checked.key);
  // Among new files, a path only renames one if it appears.
  const sent = checked.destinations.flatMap(([name, to]) => (isUrl(to) || !checked.placement?.newFiles ? name : []));
  return { ...checked, outputs: [...outputs, ...sent], meta: checkMeta(checked.meta) };
}

function checkCommand(args: string[], env: [string, string][]): void {
  let bytes = 0;
  for (const [index, arg] of args.entries()) bytes += checkText(`Argument ${index + 1}`, arg, LIMITS.textBytes) + 8;
  for (const [name, text] of env) {
    if (!/^[A-Za-z_][\w.-]*$/.test(name))
      refuse(`${quoted(name)} cannot be the name of a variable: use letters, digits and _.`);
    if (/^_(CONDOR|DCAPI)_/.test(name)) refuse(`The variable ${name} belongs to the scheduler.`);
    bytes += checkText(`The variable ${name}`, `${name}=${text}`, LIMITS.textBytes);
  }
  if (bytes > LIMITS.commandBytes)
    refuse(`Arguments and variables have ${bytes} bytes; the limit is 1 MiB. Use an input.`);
}

function checkKey(key: string | undefined): void {
  if (key && (Buffer.byteLength(key) > LIMITS.labelBytes || !key.isWellFormed())) {
    refuse(`The key must be well-formed text of at most ${LIMITS.labelBytes} bytes.`);
  }
}

/** Returns the size in bytes. */
export function checkText(what: string, text: string, limit: number): number {
  if (/[\r\n]/.test(text))
    refuse(`${what} holds a line break, which HTCondor cannot carry: ${quoted(text)}. Put it in an input.`);
  if (text.includes('\0')) refuse(`${what} holds a NUL character, which no program can receive.`);
  if (!text.isWellFormed()) refuse(`${what} holds half of a surrogate pair, which is not UTF-8 text.`);
  const bytes = Buffer.byteLength(text);
  return bytes > limit ? refuse(`${what} has ${bytes} bytes; the limit is ${limit}.`) : bytes;
}

/** A submit file has no quoting for paths. */
export function checkPath(what: string, text: string): void {
  checkText(what, text, LIMITS.labelBytes);
  if (/^\s|[\s\\]$/.test(text))
    refuse(`${what} ${quoted(text)} starts or ends with a blank or backslash, which HTCondor would drop.`);
  if (/\$\$|\$\(DOLLAR\)/i.test(text))
    refuse(`${what} ${quoted(text)} holds $$ or $(DOLLAR), which HTCondor would expand.`);
}

const SANDBOX_FILES = ['.job.ad', '.machine.ad', '.update.ad', '.chirp.config', 'condor_exec.exe'];

export function checkLogicalName(what: string, name: string, layout: Layout): void {
  const steps = name.split('/');
  const leaves = name.startsWith('/') || steps.includes('..');
  const fault = leaves ? 'that leads out of the directory' : steps.map(plainNameFault).find(Boolean);
  if (fault) refuse(`${what} cannot be named ${quoted(name)}: ${fault}. Use a path inside the job's directory.`);
  if (steps.filter((step) => step === '**').length > 1)
    refuse(`${what} ${quoted(name)} has ** twice. One is enough for any depth.`);
  checkPath(`${what}'s name`, name);
  if (name.includes(','))
    refuse(`${what} cannot be named ${quoted(name)}: a comma would split HTCondor's list of files.`);
  if (isReserved(steps[0] ?? '', layout) || SANDBOX_FILES.includes(name)) {
    refuse(`${what} cannot be named ${quoted(name)}: that name is reserved for a file of dcapi or HTCondor.`);
  }
}

export function checkResources(value: unknown): StoredResources {
  const { cpus, memory, disk, gpus } = parse(resources, value, 'resources object');
  const size = (what: string, given: Steps | undefined, unit: number): number | undefined => {
    if (given === undefined) return undefined;
    const bytes = parseSize(String(given), unit) ?? 0;
    return bytes > 0 && bytes < 2 ** 53
      ? Math.ceil(bytes / unit)
      : refuse(`Bad ${what} ${quoted(String(given))}: expected a size such as 512MB or 2GB.`);
  };
  const all = { cpus, memoryMb: size('memory', memory, 2 ** 20), diskKb: size('disk', disk, 2 ** 10), gpus };
  return Object.fromEntries(Object.entries(all).filter(([, amount]) => amount !== undefined));
}

/** The name without SIG, as `kill -s` takes it. */
export function checkSignal(given: string | number | undefined): string | undefined {
  if (given === undefined) return undefined;
  const wanted = String(given).trim().toUpperCase().replace(/^SIG/, '');
  const name = Object.entries(os.constants.signals).find(
    ([each, number]) => each === `SIG${wanted}` || String(number) === wanted,
  )?.[0];
  if (name && name !== 'SIGKILL' && name !== 'SIGSTOP') return name.slice(3);
  return refuse(
    `Bad checkpoint signal ${quoted(String(given))}: expected one that a program can handle, such as SIGUSR1.`,
  );
}

export function checkTimeLimit(given: number | string | undefined): number | undefined {
  if (given === undefined) return undefined;
  return (
    parseDuration(String(given)) ||
    refuse(`Bad timeLimit ${quoted(String(given))}: expected a time above zero, such as 90, 30min or 2h.`)
  );
}

function checkMeta(meta: unknown): unknown {
  let json: string | undefined;
  try {
    json = JSON.stringify(meta);
  } catch (cause) {
    refuse('meta cannot be written as JSON: it holds a BigInt or refers to itself.', cause);
  }
  if (json && Buffer.byteLength(json) > LIMITS.metaBytes)
    refuse('meta is larger than 1 MiB. Put the data in an input.');
  return json === undefined ? undefined : JSON.parse(json);
}
