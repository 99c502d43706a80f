// Reads what a job that has ended left in its unit's directory, and tidies up after the verdict.
import fs from 'node:fs';
import path from 'node:path';
import { CLIENT_CONFIG } from '../box/names.js';
import type { UnitRecord } from '../catalog/unit-record.js';
import type { Attempt } from '../model/history.js';
import { memberOf } from '../model/member.js';
import { CARRY } from '../model/names.js';
import { isGlob } from '../model/paths.js';
import { filesOf } from '../model/status.js';
import type { LeftBehind } from '../model/verdict.js';
import { jobFiles } from '../storage/legacy/c-unit.js';
import { followMark } from '../storage/live-logs.js';
import { isUnwrittenInput } from '../storage/migrations/format-1.js';
import { hasAcknowledgedSuspend } from '../storage/outbox.js';
import { takeFromParcel } from '../storage/parcels.js';
import { takeFromOldHome, takeReturned, transferLeftovers } from '../storage/returned-files.js';
import { type RunRecord, readRunRecord, routineRecord, runRecordFile } from '../storage/run-record.js';
import { lstat, readEnd, removeIfEmpty, revalidate, unlink } from '../support/files.js';

const STDERR_TAIL_BYTES = 2048;
const NO_RECORD = 'its end could not be recorded, so its output may be cut short. The disk or quota may have been full';

/** `complete` is false if something that a job which succeeded should have left has not shown up. */
export function leftBehind(unit: UnitRecord, attempt: Attempt, succeeded: boolean): LeftBehind & { complete: boolean } {
  const { spec, paths, history } = unit;
  const { launched, home } = attempt.job ?? {};
  const { member } = unit;
  const hasArrived = !member || takeFromParcel(unit.batch.instance.owners, member.bundle, member.index, paths);
  const transfer = attempt.job?.transfer && !member;
  if (home && home.path !== unit.batch.instance.home.path) takeFromOldHome(paths, home.path);
  const read = (): RunRecord | undefined =>
    launched ? readRunRecord(runRecordFile(paths, transfer), history.files) : undefined;
  // An NFS client may remember that a name was missing, but a name that it finds is there.
  const seconds = hasArrived ? member?.bundle.log.routineSeconds(member.index) : undefined;
  let record = seconds === undefined ? member && read() : routineRecord(seconds);
  if (!record) revalidate(path.dirname(paths.dir));
  if (!record?.boxless || spec.outputs.length > 0 || spec.placement) revalidate(paths.dir);
  record ??= read();
  if (transfer) takeReturned(paths, attempt.number, record?.returned);

  const reported = new Set(record?.missing);
  const isWritten = (name: string): boolean =>
    !reported.has(name) && lstat(paths.file(name)) !== undefined && (launched || !isUnwrittenInput(spec, paths, name));
  const matches = record?.outputs.filter((name) => !name.split('/').includes('..')) ?? [];
  const hasMatches = record !== undefined && (spec.outputs.some(isGlob) || spec.placement?.newFiles !== undefined);
  const declared = hasMatches ? [...new Set([...matches, ...reported])] : spec.outputs;
  const expected = declared.filter((name) => !record?.away.includes(name));
  const missing = expected.filter((name) => !isWritten(name));
  const unrecorded = Boolean(launched) && !record;
  const fault = record?.fault ?? (succeeded && unrecorded ? NO_RECORD : undefined);
  const failed = !succeeded || missing.length > 0 || fault !== undefined;
  return {
    complete: !unrecorded && (fault !== undefined || missing.every((name) => reported.has(name))),
    boxless: record?.boxless,
    acknowledged: !record?.boxless && hasAcknowledgedSuspend(paths),
    outputs: spec.adopted ? jobFiles(paths, spec.executable.name) : expected.filter(isWritten),
    missing,
    fault,
    changed: record?.changed,
    seconds: record?.seconds,
    arguments: record?.arguments.length ? record.arguments : undefined,
    stderrTail: failed
      ? readEnd(filesOf(attempt, { dir: paths.dir, dirOf: () => paths.dir }).stderr, STDERR_TAIL_BYTES)
      : undefined,
  };
}

/** Every entry counts against a quota, so a unit that has ended keeps only what somebody may want to read. */
export function tidyAfterEnd({ paths, spec, history }: UnitRecord, attempt: Attempt): void {
  // A member seldom has a record, and deleting its config would cost a tenth of a short one's time.
  if (!attempt.job?.launched || spec.adopted || memberOf(attempt.job.id)) return;
  unlink(paths.file(CLIENT_CONFIG));
  const keepCarry = attempt.verdict?.state !== 'finished';
  if (spec.checkpoint && !keepCarry) fs.rmSync(paths.file(CARRY), { recursive: true, force: true });
  if (!attempt.job.transfer) return;
  unlink(followMark(paths));
  for (const entry of transferLeftovers(paths, attempt.number, keepCarry))
    fs.rmSync(entry, { recursive: true, force: true });
  const boxes = (['MasterMessageBox', 'SystemMessageBox', 'ClientMessageBox', 'SubresultBox'] as const).map((key) =>
    paths.named(key),
  );
  for (const dir of history.hasMail ? [] : [...boxes, paths.ours]) removeIfEmpty(dir);
}
