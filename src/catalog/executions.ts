// When, where and for how long the programs of recent units have run.
import type { Execution } from '../model/forecast/measure.js';
import { memberOf, schedulerId } from '../model/member.js';
import type { BackendName, Job, Usage } from '../model/schema.js';
import { isOk } from '../model/verdict.js';
import { readRunRecord, runRecordFile } from '../storage/run-record.js';
import { lstat } from '../support/files.js';
import type { Catalog } from './catalog.js';
import type { UnitRecord } from './unit-record.js';

export const SAMPLES = 500;
const BATCHES_SEARCHED = 400;
const BATCHES_READ = 6;

export interface Kind {
  tag: string | undefined;
  /** The source of the executable. */
  program: string;
}

export type PlacedExecution = Execution & { backend: BackendName };

/** Those of the newest finished units of this kind, or of any kind. */
export function recentExecutions(catalog: Catalog, kind?: Kind): PlacedExecution[] {
  const found: PlacedExecution[] = [];
  const size = catalog.size();
  for (let number = size, read = 0; number > Math.max(0, size - BATCHES_SEARCHED) && read < BATCHES_READ; number -= 1) {
    const { groups } = catalog.summary(number);
    if (!groups.some(({ tag, outcome }) => outcome === 'ok' && (!kind || tag === (kind.tag ?? null)))) continue;
    read += 1;
    for (const unit of catalog.batch(number).present().reverse()) {
      if (unit.damage || (kind && (unit.spec.tag !== kind.tag || unit.spec.executable.source !== kind.program)))
        continue;
      const execution = lastExecution(unit);
      if (execution && found.push(execution) === SAMPLES) return found;
    }
  }
  return found;
}

/** Undefined unless the unit has finished. */
export function lastExecution(unit: UnitRecord): PlacedExecution | undefined {
  const { job, verdict, usage, seconds, startedAt = 0, endedAt = 0 } = unit.history.attempts.at(-1) ?? {};
  if (!job || !usage || verdict?.state !== 'finished') return undefined;
  return executionOf(unit, job, { usage, seconds, startedAt, endedAt, ok: isOk(verdict) });
}

/** For a job whose end is in its log, as of the last `readLog`, and not yet in the journal. */
export function unjournaledExecution(unit: UnitRecord): PlacedExecution | undefined {
  const { end, usage, endedAt = 0 } = unit.log;
  const { job, startedAt = 0 } = unit.attempt ?? {};
  if (!job || end?.type !== 'exit') return undefined;
  const record = unit.member ? undefined : readRunRecord(runRecordFile(unit.paths, job.transfer), unit.history.files);
  return executionOf(unit, job, { usage, seconds: record?.seconds, startedAt, endedAt, ok: end.exitCode === 0 });
}

function executionOf(
  unit: UnitRecord,
  job: Job,
  facts: { usage: Usage; seconds: number | undefined; startedAt: number; endedAt: number; ok: boolean },
): PlacedExecution {
  const { usage, seconds, startedAt, endedAt, ok } = facts;
  const member = memberOf(job.id);
  return {
    backend: job.backend,
    job: member?.bundle ?? `${job.call} ${schedulerId(job.id)}`,
    member: member?.index,
    slot: job.backend === 'local' ? 'local' : (usage.host ?? ''),
    submittedAt: startedAt / 1000,
    endedAt: (member ? endedAt : exactEnd(unit, endedAt)) / 1000,
    seconds: seconds ?? usage.wallSeconds,
    wallSeconds: usage.wallSeconds,
    ok,
  };
}

/** The terminate event has whole seconds, but it is the last that is written to the log. */
function exactEnd({ paths }: UnitRecord, endedAt: number): number {
  const writtenAt = lstat(paths.named('CondorLog'))?.mtimeMs ?? 0;
  if (writtenAt >= endedAt && writtenAt < endedAt + 1500) return writtenAt;
  return endedAt % 1000 === 0 ? endedAt + 500 : endedAt;
}
