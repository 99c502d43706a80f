// The status of a unit at rest, without its field names and paths, so that many are quick to parse.
import { STDERR, STDOUT } from '../box/names.js';
import type { Result, Status } from '../model/status.js';
import type { InstancePaths } from '../storage/paths.js';
import type { UnitRecord } from './unit-record.js';

/** Raise it when the packing changes, or when `statusOf` gives another answer for the same journal. */
export const PACKING = 2;

export type PackedStatus = ReturnType<typeof packStatus>;

/** Each field without its tie to the state, so that one which is forgotten here fails to compile. */
type Loose<T> = { [Field in keyof T & string]: T[Field] };

/** Undefined unless the journal alone decides the unit's status. */
export function pack(unit: UnitRecord): PackedStatus | undefined {
  if (unit.damage || unit.attempt || unit.history.hasMail || unit.history.restarted) return undefined;
  const status = unit.status();
  const { dir, result, progress, warnings } = status;
  if (result && Object.hasOwn(result.outputs, '__proto__')) return undefined;
  if (result && Object.keys(result.destinations).length > 0) return undefined;
  const hasUsualPaths = !result || (result.stdout === `${dir}/${STDOUT}` && result.stderr === `${dir}/${STDERR}`);
  return hasUsualPaths && progress === null && warnings.length === 0 ? packStatus(status) : undefined;
}

export function ownerOf(packed: PackedStatus): string | null {
  return packed[1];
}

export function unpack(packed: PackedStatus, paths: InstancePaths, cursor: string): Status {
  const [id, owner, key, tag, command, meta, state, jobId, attempt, reason, result, superseded, createdAt, updatedAt] =
    packed;
  const dir = paths.unit(id);
  return {
    name: paths.unitName(id, tag ?? undefined),
    id,
    key,
    tag,
    owner,
    dir,
    command,
    meta,
    state,
    phase: null,
    jobId,
    attempt,
    progress: null,
    hold: null,
    reason,
    result: result && unpackResult(result, dir),
    superseded,
    blocked: false,
    warnings: [],
    createdAt,
    updatedAt,
    cursor,
  } satisfies Loose<Status> as Status;
}

function packStatus(status: Status) {
  const { id, owner, key, tag, command, meta, state, jobId, attempt, reason, superseded, createdAt, updatedAt } =
    status;
  const result = status.result && packResult(status.result);
  return [
    id,
    owner,
    key,
    tag,
    command,
    meta,
    state,
    jobId,
    attempt,
    reason,
    result,
    superseded,
    createdAt,
    updatedAt,
  ] as const;
}

function packResult({ ok, exitCode, signal, outputs, missingOutputs, stderrTail, usage }: Result) {
  return [ok, exitCode, signal, Object.keys(outputs), missingOutputs, stderrTail, usage] as const;
}

function unpackResult(packed: ReturnType<typeof packResult>, dir: string): Result {
  const [ok, exitCode, signal, outputs, missingOutputs, stderrTail, usage] = packed;
  // This is several times as fast as `Object.fromEntries`, but cannot set `__proto__`.
  const paths: Result['outputs'] = {};
  for (const name of outputs) paths[name] = `${dir}/${name}`;
  return {
    ok,
    exitCode,
    signal,
    outputs: paths,
    destinations: {},
    missingOutputs,
    stdout: `${dir}/${STDOUT}`,
    stderr: `${dir}/${STDERR}`,
    stderrTail,
    usage,
  } satisfies Loose<Result> as Result;
}
