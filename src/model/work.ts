// The one definition of "the same work". Two units do the same work if their commands are equal, and so is the content
// of their files. Resources, time limit, retries and priority are left out, because they do not change a result.
import path from 'node:path';
import { CLIENT_CONFIG } from '../box/names.js';
import { hashOf } from '../support/crypto.js';
import { isSameArgument } from './argument-files.js';
import type { History } from './history.js';
import type { StoredSpec, UnitFile } from './schema.js';
import { parseSnapshotId } from './snapshot-id.js';

/** Files that tools make beside a project's own. launcher.sh has the same list. */
const CACHE = /^(__pycache__|\..*_cache|\.ipynb_checkpoints|\.DS_Store|\.#.*|\..*\.sw[op]|\.nfs.*)$/s;
const LIMIT_COMMAND = /^(request_?(cpus|memory|disk|gpus)|prio(rity)?)$/i;
const PERIODIC_COMMAND = /^\+?periodic/i;

/** The digest of a file that does not exist. */
export const ABSENT = 'absent';

/** A unit that exists. */
export interface Work {
  spec: StoredSpec;
  history: History;
  /** Whether the job of its open attempt has begun to execute. */
  started: boolean;
}

export function isCache(name: string): boolean {
  return CACHE.test(name);
}

/** Whether the file belongs to the operating system, of which each execute host has its own build. */
export function isSystemPath(file: string): boolean {
  return /^\/(usr\/(?!local\/)|s?bin\/|lib(64)?\/)/.test(file);
}

/** How much a client logs does not change its result. */
export function configDigest(text: string): string {
  return hashOf(text.replace(/^LogLevel = .*\n/, ''));
}

/** How a file of the work is called in messages. */
export function displayName(name: string): string {
  if (name === '.') return 'the project';
  return name === CLIENT_CONFIG ? "the client's config" : name;
}

/** A name-based UUID of version 8 (RFC 9562). */
export function idOfKey(instance: string, key: string, owner?: string | null): string {
  // An instance's name has no NUL, and neither has an owner's.
  const hex = hashOf(owner ? `\0${owner}\0${instance}/${key}` : `${instance}/${key}`);
  const variant = '89ab'[Number.parseInt(hex.charAt(16), 16) % 4];
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

export function sortedByName<T extends readonly [string, ...unknown[]]>(pairs: T[]): T[] {
  return pairs.length < 2 ? pairs : pairs.toSorted(([a], [b]) => (a < b ? -1 : 1));
}

/** JSON in which the order of an object's fields does not matter. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, inner: unknown) =>
    inner && typeof inner === 'object' && !Array.isArray(inner)
      ? Object.fromEntries(sortedByName(Object.entries(inner)))
      : inner,
  );
}

/** A submit file's `periodic_*` commands do not change a result, and often hold a random delay. */
function isPolicy({ placement }: StoredSpec, command: string): boolean {
  return placement?.submitFile !== undefined && PERIODIC_COMMAND.test(command);
}

export function policyOf(spec: StoredSpec): string {
  return JSON.stringify(sortedByName(spec.condor.filter(([command]) => isPolicy(spec, command))));
}

/** What was typed, by the spec's field names. Where a file came from is left out, since only its content matters. */
function commandOf(spec: StoredSpec): Record<string, unknown> {
  const { name, source } = spec.executable;
  const inputs = spec.inputs.map(({ name, mode, source, alsoAt }) => {
    const text = mode === 'text' ? spec.files.find((file) => file.name === name)?.digest : undefined;
    // A second place that only repeats where the file came from says nothing new.
    const places = alsoAt && !source?.endsWith(alsoAt) ? [alsoAt] : [];
    return [name, mode, mode === 'url' ? source : text, ...places] as const;
  });
  return {
    executable: name ? `./${name}` : path.basename(source),
    args: spec.args,
    env: sortedByName(spec.env),
    inputs: sortedByName(inputs),
    stdin: spec.stdin,
    outputs: spec.outputs.toSorted(),
    client: spec.client,
    condor: sortedByName(spec.condor.filter(([command]) => !LIMIT_COMMAND.test(command) && !isPolicy(spec, command))),
    project: spec.project && true,
    checkpoint: spec.checkpoint,
    container: spec.container,
    destinations: spec.destinations,
    placement: spec.placement,
    after: spec.after,
    gather: spec.gather,
    // The same work under other labels is another unit, or it could not be found by them.
    tag: spec.tag,
    owner: spec.owner,
    meta: canonicalJson(spec.meta),
  };
}

/** Equal for two specs that differ only in their limits, and in their files' content and sources. */
export function commandHash(spec: StoredSpec): string {
  return commandHashesLike(spec)(spec);
}

/** Gives `commandHash` for the specs that differ from this one only as the rows of a sweep do. */
export function commandHashesLike(first: StoredSpec): (spec: StoredSpec) => string {
  const command = commandOf(first);
  return ({ args, meta }) => {
    command.args = args;
    command.meta = canonicalJson(meta);
    return hashOf(JSON.stringify(command));
  };
}

/**
 * Equal for all versions of one row of a sweep: the same command on the same paths, whatever the files hold.
 * `written` is the executable as it was given, so that another find on PATH is another version of the same row.
 */
export function rowOf(spec: StoredSpec, command: string, written: string | undefined): string {
  const sources = sortedByName(spec.inputs.map(({ name, source }) => [name, source] as const));
  return hashOf(
    JSON.stringify([
      command,
      written?.includes('/') === false ? written : spec.executable.source,
      sources,
      ...(spec.project ? [spec.project.source] : []),
    ]),
  );
}

/** Equal for two lists of files with the same content. The files that arguments name need a closer look. */
export function contentOf(files: UnitFile[]): string {
  return files
    .filter(({ use }) => use !== 'argument' && use !== 'gathered')
    .map(({ use, name, digest }) => `${use} ${digest} ${name}`)
    .sort()
    .join('\n');
}

/** What a key is made from, if no unit does this work yet. */
export function workHash(spec: StoredSpec, command: string): string {
  const named = spec.files.filter(({ use }) => use === 'argument').map(({ digest }) => digest);
  return hashOf(`${command}\n${contentOf(spec.files)}\n${named.join()}`);
}

/** The first field in which two commands differ. */
export function differingField(asked: StoredSpec, stored: StoredSpec): string | undefined {
  const [one, other] = [commandOf(asked), commandOf(stored)];
  return Object.keys(one).find((field) => JSON.stringify(one[field]) !== JSON.stringify(other[field]));
}

function canRun(snapshot: string): boolean {
  return (Number.parseInt(parseSnapshotId(snapshot).mode, 8) & 0o100) !== 0;
}

/** The names of the files whose content is not what the unit runs with. `written` are the paths that jobs write. */
export function changedFiles(asked: UnitFile[], unit: Work, written: ReadonlySet<string>): string[] {
  const stored = new Map(unit.history.files.map((file) => [`${file.use} ${file.name}`, file]));
  const isSame = (file: UnitFile): boolean => {
    if (file.use === 'argument') return written.has(file.name) || isSameArgument(file, unit);
    // The source of a moved input is gone once its unit exists.
    if (file.digest === undefined) return true;
    const { digest, snapshot } = stored.get(`${file.use} ${file.name}`) ?? {};
    return digest === file.digest && (!snapshot || !file.snapshot || canRun(snapshot) === canRun(file.snapshot));
  };
  return asked.filter((file) => !isSame(file)).map(({ name }) => displayName(name));
}
