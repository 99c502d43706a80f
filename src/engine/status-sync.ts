// Brings a unit's journal up to date with its job's log: the first process to see that a job has ended writes the verdict.
import { clear } from '../box/box.js';
import { notFound, type UnitRecord } from '../catalog/unit-record.js';
import { hasCode, messageOf } from '../errors.js';
import type { Attempt } from '../model/history.js';
import type { JobEnd, JobLog } from '../model/job-log.js';
import type { Job, NewEntry, Usage } from '../model/schema.js';
import type { Status } from '../model/status.js';
import type { UpstreamProgress } from '../model/upstream.js';
import { endAttempt, isOk } from '../model/verdict.js';
import { hasMail } from '../storage/inbox.js';
import type { Instance } from '../storage/instance.js';
import { stat } from '../support/files.js';
import { type JournalWriter, writingTo } from './journal-writer.js';
import { leftBehind, tidyAfterEnd } from './left-behind.js';
import { placeAtEnd } from './placing/place.js';

// How long after a job's end a file that it should have left may still show up, as it can over NFS.
const SECOND_LOOK_MS = 2000;

export interface UnitSnapshot {
  unit: UnitRecord;
  /** `unknown` if the unit is damaged, and then little else of `unit` can be used. */
  status: Status;
}

interface Ending {
  unit: UnitRecord;
  attempt: Attempt;
  job: Job | undefined;
  log: JobLog;
  end: JobEnd;
  left: ReturnType<typeof leftBehind>;
}

export class StatusSync {
  /** Tells how far the upstream units of a waiting unit have got. */
  upstreamOf: (unit: UnitRecord) => UpstreamProgress | undefined = () => undefined;

  constructor(
    private readonly instance: Instance,
    private readonly writer: JournalWriter,
  ) {}

  /** The status now. Throws `NOT_FOUND` once the unit is destroyed, or else `DAMAGED` or `STORAGE`. */
  syncStatus(unit: UnitRecord): Status {
    if (unit.refresh().lostItsDirectory) throw notFound(unit.name);
    for (;;) {
      const ending = this.#endingOf(unit);
      if (!ending) return unit.status(unit.attempt?.waiting ? this.upstreamOf(unit) : undefined);
      // Members end in quick succession, and one write for all of them costs no more than that for one.
      const others = unit.member
        ? unit.batch.present().filter((other) => other !== unit && hasLeftItsBundle(other))
        : [];
      this.#write([ending, ...this.#endingsOf(others)]);
      unit.refresh();
    }
  }

  /**
   * Writes the verdicts of many units at once, before `load` would write each by itself. It leaves errors to `load`.
   * `onSuccess` gets each unit that has now succeeded, for which `load` would find nothing more to read.
   */
  syncAll(units: Iterable<UnitRecord>, onSuccess?: (snapshot: UnitSnapshot) => void): void {
    const endings = this.#endingsOf(units);
    for (const unit of quietly(() => this.#write(endings)) ?? []) {
      if (!onSuccess || !isOk(unit.history.attempts.at(-1)?.verdict)) continue;
      unit.readLog();
      const status = quietly(() => unit.status());
      if (status) onSuccess({ unit, status });
    }
  }

  /** As `syncStatus`, for callers that a damaged or destroyed unit must not upset. `tolerant` also covers a full disk. */
  load(unit: UnitRecord | undefined, tolerant = false): UnitSnapshot | undefined {
    try {
      return unit && { unit, status: this.syncStatus(unit) };
    } catch (error) {
      if (hasCode(error, 'NOT_FOUND')) return undefined;
      if (!unit || !(hasCode(error, 'DAMAGED') || (tolerant && hasCode(error, 'STORAGE')))) throw error;
      return { unit, status: unit.statusAsUnknown(messageOf(error)) };
    }
  }

  /** Whether the unit waits in a bundle for its first start, so that nothing in its directory bears on its status. */
  isQueuedMember(unit: UnitRecord): boolean {
    try {
      if (unit.refresh().damage || !unit.member) return false;
      unit.readLog();
      const { attempt, log } = unit;
      if (attempt?.number !== 1 || attempt.observed || this.#endInACopy(unit, attempt)) return false;
      return !log.end && !log.hold && log.usage.starts === 0;
    } catch {
      return false;
    }
  }

  /** Journals the end of a job whose log does not tell of it. */
  endWithoutEvent(unit: UnitRecord, attempt: Attempt, end: JobEnd, usage?: Usage): void {
    if (this.syncStatus(unit).state !== 'running' || unit.attempt !== attempt || unit.log.end) return;
    if (usage) unit.log.usage = usage;
    this.#write([this.#inspect(unit, attempt, end)]);
  }

  #endInACopy(unit: UnitRecord, { job }: Attempt): JobEnd | undefined {
    if (!job?.home || this.instance.relocation(job.home, unit.id) !== 'copied') return undefined;
    return { type: 'copied', home: job.home.path };
  }

  #endingsOf(units: Iterable<UnitRecord>): Ending[] {
    const endings: Ending[] = [];
    for (const unit of units) {
      const ending = !unit.isDestroyed && !unit.damage && unit.attempt?.job && quietly(() => this.#endingOf(unit));
      if (ending) endings.push(ending);
    }
    return endings;
  }

  /** Undefined unless the open attempt's job has ended, and all that it left can be seen. */
  #endingOf(unit: UnitRecord): Ending | undefined {
    unit.readLog();
    const { attempt } = unit;
    const end = attempt && (unit.log.end ?? this.#endInACopy(unit, attempt));
    if (!attempt || !end) return undefined;
    const ending = this.#inspect(unit, attempt, end);
    const { acknowledged, complete } = ending.left;
    if (!succeeded(end) || acknowledged || (complete && !attempt.suspend)) return ending;
    const age = Date.now() - (stat(unit.member?.bundle.eventsFile ?? unit.paths.named('CondorLog'))?.mtimeMs ?? 0);
    return Math.abs(age) < SECOND_LOOK_MS ? undefined : ending;
  }

  #inspect(unit: UnitRecord, attempt: Attempt, end: JobEnd): Ending {
    return {
      unit,
      attempt,
      job: attempt.job,
      end,
      log: unit.log,
      left: writingTo(unit, () => leftBehind(unit, attempt, succeeded(end))),
    };
  }

  #write(endings: Ending[]): UnitRecord[] {
    // This comes first, so that a result is never on offer before its files are in their places.
    for (const { unit, attempt, end, left } of endings) {
      if (end.type === 'exit' && unit.history.placesFiles && unit.refresh().attempt === attempt)
        left.fault = placeAtEnd(unit, attempt, end.exitCode, left) ?? left.fault;
    }
    const byUnit = new Map(endings.map((ending) => [ending.unit, ending]));
    const written = this.writer.updateAll(byUnit.keys(), (unit): NewEntry[] => {
      const { attempt, job, log, end, left } = byUnit.get(unit) as Ending;
      if (unit.attempt !== attempt || attempt.job !== job) return [];
      const waiting = !left.boxless && hasMail(unit.paths);
      const mail: NewEntry[] = waiting === unit.history.hasMail ? [] : [{ type: 'mail', waiting }];
      return [...mail, endAttempt(unit.history, attempt, log, end, left)];
    });
    for (const unit of written) {
      const { attempt } = byUnit.get(unit) as Ending;
      writingTo(unit, () => {
        // A command that the client never read must not reach a later attempt.
        if (attempt.suspend) clear(unit.paths.named('SystemMessageBox'), 'command');
        if (!unit.attempt && attempt.verdict?.state !== 'suspended') tidyAfterEnd(unit, attempt);
      });
    }
    return written;
  }
}

function quietly<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}

function hasLeftItsBundle(unit: UnitRecord): boolean {
  const member = unit.damage ? undefined : unit.member;
  return member?.bundle.log.isOver(member.index) ?? false;
}

function succeeded(end: JobEnd): boolean {
  return end.type === 'exit' && end.exitCode === 0;
}
