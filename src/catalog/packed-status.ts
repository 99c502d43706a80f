// The statuses of a batch's units at rest, field by field and without paths, so that many are quick to parse. The units
// of a sweep agree in most fields, and a value that repeats to the end of its column is stored once.
import { STDERR, STDOUT } from '../box/names.js';
import { noUsage } from '../model/job-log.js';
import type { Result, Status } from '../model/status.js';
import type { InstancePaths } from '../storage/paths.js';
import type { UnitRecord } from './unit-record.js';

/** Raise it when the packing changes, or when `statusOf` gives another answer for the same journal. */
export const PACKING = 3;

type Flat = ReturnType<typeof flatten>;

/** It holds no object of a status, so any number of callers can share it. */
export interface PackedStatuses {
  fields: { [Field in keyof Flat]: Flat[Field][] };
  /** A column for each word. A shorter command has nulls. */
  command: (string | null)[][];
}

/** Each field without its tie to the state, so that one which is forgotten here fails to compile. */
type Loose<T> = { [Field in keyof T & string]: T[Field] };

/** Undefined unless the journal alone decides the unit's status. */
export function packableStatus(unit: UnitRecord): Status | undefined {
  if (unit.damage || unit.attempt || unit.history.hasMail || unit.history.restarted) return undefined;
  const status = unit.status();
  const { dir, result, progress, warnings } = status;
  if (result && Object.hasOwn(result.outputs, '__proto__')) return undefined;
  if (result && Object.keys(result.destinations).length > 0) return undefined;
  const hasUsualPaths = !result || (result.stdout === `${dir}/${STDOUT}` && result.stderr === `${dir}/${STDERR}`);
  return hasUsualPaths && progress === null && warnings.length === 0 ? status : undefined;
}

export function pack(statuses: Status[]): PackedStatuses {
  const rows = statuses.map(flatten);
  const names = Object.keys(rows[0] ?? {}) as (keyof Flat)[];
  const words = Math.max(0, ...statuses.map(({ command }) => command.length));
  return {
    fields: Object.fromEntries(names.map((name) => [name, shortened(rows.map((row) => row[name]))])),
    command: Array.from({ length: words }, (_, word) =>
      shortened(statuses.map(({ command }) => command[word] ?? null)),
    ),
  } as PackedStatuses;
}

export function ownerOf({ fields }: PackedStatuses, row: number): string | null {
  return at(fields.owner, row);
}

export function unpack(packed: PackedStatuses, row: number, paths: InstancePaths, cursor: string): Status {
  const { fields } = packed;
  const id = at(fields.id, row);
  const tag = at(fields.tag, row);
  const dir = paths.unit(id);
  const command: string[] = [];
  for (const column of packed.command) {
    const word = at(column, row);
    if (word === null) break;
    command.push(word);
  }
  return {
    name: paths.unitName(id, tag ?? undefined),
    id,
    key: at(fields.key, row),
    tag,
    owner: at(fields.owner, row),
    dir,
    command,
    meta: JSON.parse(at(fields.meta, row)),
    state: at(fields.state, row),
    phase: null,
    jobId: at(fields.jobId, row),
    attempt: at(fields.attempt, row),
    progress: null,
    hold: null,
    reason: at(fields.reason, row),
    result: at(fields.state, row) === 'finished' ? unpackResult(fields, row, dir) : null,
    superseded: at(fields.superseded, row),
    blocked: false,
    warnings: [],
    createdAt: at(fields.createdAt, row),
    updatedAt: at(fields.updatedAt, row),
    cursor,
  } satisfies Loose<Status> as Status;
}

function flatten(status: Status) {
  const { id, owner, key, tag, state, jobId, attempt, reason, superseded, createdAt, updatedAt, result } = status;
  const usage = result?.usage ?? noUsage();
  return {
    id,
    owner,
    key,
    tag,
    state,
    jobId,
    attempt,
    reason,
    superseded,
    createdAt,
    updatedAt,
    meta: JSON.stringify(status.meta),
    ok: result?.ok ?? false,
    exitCode: result?.exitCode ?? null,
    signal: result?.signal ?? null,
    outputs: Object.keys(result?.outputs ?? {}).join('\0'),
    missingOutputs: result?.missingOutputs.join('\0') ?? '',
    stderrTail: result?.stderrTail ?? null,
    cpuSeconds: usage.cpuSeconds,
    wallSeconds: usage.wallSeconds,
    peakMemoryMb: usage.peakMemoryMb,
    bytesSent: usage.bytesSent,
    bytesReceived: usage.bytesReceived,
    starts: usage.starts,
    host: usage.host,
  };
}

function unpackResult(fields: PackedStatuses['fields'], row: number, dir: string): Result {
  // This is several times as fast as `Object.fromEntries`, but cannot set `__proto__`.
  const outputs: Result['outputs'] = {};
  for (const name of namesIn(at(fields.outputs, row))) outputs[name] = `${dir}/${name}`;
  return {
    ok: at(fields.ok, row),
    exitCode: at(fields.exitCode, row),
    signal: at(fields.signal, row),
    outputs,
    destinations: {},
    missingOutputs: namesIn(at(fields.missingOutputs, row)),
    stdout: `${dir}/${STDOUT}`,
    stderr: `${dir}/${STDERR}`,
    stderrTail: at(fields.stderrTail, row),
    usage: {
      cpuSeconds: at(fields.cpuSeconds, row),
      wallSeconds: at(fields.wallSeconds, row),
      peakMemoryMb: at(fields.peakMemoryMb, row),
      bytesSent: at(fields.bytesSent, row),
      bytesReceived: at(fields.bytesReceived, row),
      starts: at(fields.starts, row),
      host: at(fields.host, row),
    },
  } satisfies Loose<Result> as Result;
}

function namesIn(joined: string): string[] {
  return joined.includes('\0') ? joined.split('\0') : joined ? [joined] : [];
}

function shortened<T>(column: T[]): T[] {
  return column.slice(0, column.findLastIndex((value) => value !== column.at(-1)) + 2);
}

function at<T>(column: T[], row: number): T {
  return column[row < column.length ? row : column.length - 1] as T;
}
