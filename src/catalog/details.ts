// The long form of a unit's status: what it was created with, and each of its attempts.
import { schedulerId } from '../model/member.js';
import type { BackendName, Cause, Hold, StoredInput, StoredResources, StoredSpec, Usage } from '../model/schema.js';
import { filesOf, type State } from '../model/status.js';
import { isOk, reasonOf } from '../model/verdict.js';
import type { UnitRecord } from './unit-record.js';

export interface AttemptDetails {
  number: number;
  cause: Cause;
  state: State;
  ok: boolean;
  reason: string | null;
  jobId: string | null;
  backend: BackendName | null;
  /** Whether its files are transferred, for want of a shared file system. */
  transfer: boolean;
  startedAt: string;
  endedAt: string | null;
  holds: Hold[];
  usage: Usage | null;
  /** Where its outputs are now. */
  dir: string;
  /** Paths, or null if the attempt has had no job. */
  stdout: string | null;
  stderr: string | null;
}

export interface Details {
  inputs: StoredInput[];
  outputs: string[];
  /** The project's directory. */
  project: string | null;
  checkpoint: NonNullable<StoredSpec['checkpoint']> | null;
  /** The tags that it runs after. */
  after: string[];
  gather: string | null;
  resources: StoredResources;
  retries: number;
  timeLimit: number | null;
  attempts: AttemptDetails[];
}

export function detailsOf(record: UnitRecord): Details {
  const { spec, history, log } = record;
  const attempts = history.attempts.map((attempt): AttemptDetails => {
    const { number, cause, verdict, job, endedAt } = attempt;
    const { dir, stdout, stderr } = filesOf(attempt, record);
    return {
      number,
      cause,
      state: verdict?.state ?? 'running',
      ok: isOk(verdict),
      reason: reasonOf(verdict),
      jobId: job ? schedulerId(job.id) : null,
      backend: job?.backend ?? null,
      transfer: job?.transfer ?? false,
      startedAt: new Date(attempt.startedAt).toISOString(),
      endedAt: endedAt ? new Date(endedAt).toISOString() : null,
      holds: verdict ? (attempt.holds ?? []) : log.holds,
      usage: verdict ? (attempt.usage ?? null) : log.usage,
      dir,
      stdout: job ? stdout : null,
      stderr: job ? stderr : null,
    };
  });
  const { resources, retries, timeLimit = null } = history.limits;
  const inputs = spec.inputs.map((input) =>
    input.source && input.mode !== 'url'
      ? { ...input, source: record.batch.instance.paths.source(input.source) }
      : input,
  );
  return structuredClone({
    inputs,
    outputs: spec.outputs,
    project: spec.project ? record.batch.instance.paths.source(spec.project.source) : null,
    checkpoint: spec.checkpoint ?? null,
    after: spec.after ?? [],
    gather: spec.gather ?? null,
    resources,
    retries,
    timeLimit,
    attempts,
  });
}
