import { clear } from '../box/box.js';
import { PROGRESS } from '../box/names.js';
import { asStorageError, DcapiError, hasCode, isSystemError, messageOf } from '../errors.js';
import { listDir, lstat, readEnd, readText, stat } from '../support/files.js';
import { UserLogReader } from '../userlog/reader.js';
import { type Attempt, type History, openAttempt } from './history.js';
import { refusals } from './inbox.js';
import type { Instance } from './instance.js';
import { applyEvent, emptyJobLog, type JobEnd, type JobLog } from './job-log.js';
import { Journal } from './journal.js';
import { leftBehind } from './left-behind.js';
import { adopt } from './legacy/adopt.js';
import { ATTEMPTS, UnitPaths } from './paths.js';
import { type Facts, type Status, statusOf } from './status.js';
import { type NewEntry, parseSpec, type StoredResources, type StoredSpec, type Usage } from './stored.js';
import { endAttempt } from './verdict.js';

// How long after a job's end a file that it should have left may still show up, as it can over NFS.
const SECOND_LOOK_MS = 2000;

/** One unit's directory, read incrementally. Methods throw `NOT_FOUND` once it is destroyed, or else `DAMAGED` or `STORAGE`. */
export class UnitRecord {
  readonly id: string;
  readonly name: string;
  readonly paths: UnitPaths;
  /** Of the open attempt's job, as of the last look. */
  log: JobLog = emptyJobLog();
  readonly #journal: Journal;
  #birth: string | undefined;
  #ownFiles: string[] = [];
  #reading: { attempt: Attempt; reader: UserLogReader } | undefined;

  constructor(
    readonly instance: Instance,
    readonly spec: StoredSpec,
  ) {
    this.id = spec.id;
    this.name = instance.paths.unitName(spec.id, spec.tag);
    this.paths = new UnitPaths(instance.paths.unit(spec.id), spec.layout);
    this.#journal = new Journal(this.paths);
  }

  /** Reads the spec only, taking the unit over if it is the C master's. */
  static open(instance: Instance, id: string): UnitRecord {
    const paths = new UnitPaths(instance.paths.unit(id));
    const file = paths.own('spec.json');
    return reading(instance.paths.unitName(id), () => {
      let json = readText(file);
      if (json === undefined && adopt(instance, id)) json = readText(file);
      if (json === undefined && !lstat(paths.dir)) throw notFound(instance.paths.unitName(id));
      // The unit may have appeared since the first look.
      json ??= readText(file);
      if (json === undefined)
        throw new DcapiError('DAMAGED', `${paths.dir} has neither a spec nor a dc_serialized.txt`);
      const spec = parseSpec(json, file);
      if (spec.id !== id) throw new DcapiError('DAMAGED', `${file} is the spec of another unit`);
      return new UnitRecord(instance, spec);
    });
  }

  get history(): History {
    return this.#journal.history;
  }

  get attempt(): Attempt | undefined {
    return openAttempt(this.history);
  }

  /** Those of the spec, and what a release has asked for since. */
  get resources(): StoredResources {
    return { ...this.spec.resources, ...this.history.resources };
  }

  /** Of each snapshot and copy that the unit has had, by name, the latest last. */
  get digests(): [string, string][] {
    return [this.spec, ...this.history.refreshes].flatMap((each) => each.digests);
  }

  /** Reads the journal's new entries. */
  refresh(): this {
    reading(this.name, () => {
      try {
        this.#ownFiles = this.#journal.read();
      } finally {
        this.#checkIdentity();
      }
    });
    if (this.history.destroyed) throw notFound(this.name);
    return this;
  }

  // A key can be used again once its unit is destroyed, and then names the same directory.
  #checkIdentity(): void {
    const file = this.paths.own('spec.json');
    const stats = lstat(file);
    if (!stats)
      throw lstat(this.paths.dir) && !lstat(file)
        ? new DcapiError('DAMAGED', `${file} is missing`)
        : notFound(this.name);
    const birth = `${stats.ino}/${stats.mtimeMs}`;
    if (
      this.#birth !== undefined &&
      this.#birth !== birth &&
      parseSpec(readText(file) ?? '', file).nonce !== this.spec.nonce
    ) {
      throw notFound(this.name);
    }
    this.#birth = birth;
  }

  /** Appends the entry that `decide` gives for the latest history, if any. It is asked again after a lost race. */
  update(decide: (history: History) => NewEntry | undefined): boolean {
    for (;;) {
      const entry = decide(this.refresh().history);
      if (!entry) return false;
      if (this.#append(entry)) return true;
    }
  }

  /** As `update`, but first goes by the history as last read: if that is out of date, the append loses its race. */
  updateSoon(decide: (history: History) => NewEntry | undefined): boolean {
    const entry = !this.history.destroyed && decide(this.history);
    if (entry) reading(this.name, () => this.#checkIdentity());
    return (entry && this.#append(entry)) || this.update(decide);
  }

  #append(entry: NewEntry): boolean {
    return this.writing(() => this.#journal.append(entry, this.instance.owners.temporary()));
  }

  /** Runs a change to the unit's files, telling a unit that has just been destroyed from a disk that fails. */
  writing<T>(change: () => T): T {
    try {
      return change();
    } catch (error) {
      throw isSystemError(error) && !lstat(this.paths.dir) ? notFound(this.name) : asStorageError(error);
    }
  }

  /** The status now. The first to see that a job has ended journals the verdict. */
  look(): Status {
    for (;;) {
      const attempt = this.refresh().attempt;
      reading(this.name, () => this.#readLog(attempt));
      if (!attempt || !this.log.end || this.#end(attempt, this.log.end, true) === 'too soon') break;
    }
    return statusOf(reading(this.name, () => this.#facts()));
  }

  /** Journals the end of a job whose log does not tell of it. */
  endWithoutEvent(number: number, end: JobEnd, usage?: Usage): void {
    while (this.look().state === 'running' && this.attempt?.number === number && !this.log.end) {
      if (usage) this.log.usage = usage;
      this.#end(this.attempt, end, false);
    }
  }

  #end(attempt: Attempt, end: JobEnd, patient: boolean): 'too soon' | 'look again' {
    const clean = end.type === 'exit' && end.exitCode === 0;
    const left = this.writing(() => leftBehind(this.spec, this.paths, attempt, !clean));
    if (patient && clean && !left.acknowledged && (left.missing.length > 0 || attempt.suspend)) {
      const age = Date.now() - (stat(this.paths.named('CondorLog'))?.mtimeMs ?? 0);
      if (Math.abs(age) < SECOND_LOOK_MS) return 'too soon';
    }
    // A command that the client never read must not reach a later attempt.
    if (this.#append(endAttempt(this.spec, this.history, attempt, this.log, end, left)) && attempt.suspend) {
      this.writing(() => clear(this.paths.named('SystemMessageBox'), 'command'));
    }
    return 'look again';
  }

  #readLog(attempt: Attempt | undefined): void {
    const file = this.paths.named('CondorLog');
    if (!attempt?.job) {
      if (this.#reading) [this.#reading, this.log] = [undefined, emptyJobLog()];
      if (
        this.#journal.length === 0 &&
        !this.spec.adopted &&
        stat(file)?.size &&
        this.refresh().#journal.length === 0
      ) {
        throw new DcapiError(
          'DAMAGED',
          `The journal is empty although ${file} tells of a job, which may have been submitted by hand`,
        );
      }
      return;
    }
    if (this.#reading?.attempt !== attempt) {
      this.#reading = { attempt, reader: new UserLogReader(file, attempt.job.logStart) };
      this.log = emptyJobLog();
    }
    const events = this.#reading.reader.read(() => {
      this.log = emptyJobLog();
    });
    for (const event of events) applyEvent(this.log, attempt.job.id, event);
  }

  #facts(): Facts {
    const { name, paths, spec, history, log, attempt } = this;
    const started = history.attempts.length > 1 || log.usage.starts > 0 || history.attempts[0]?.verdict;
    return {
      name,
      paths,
      spec,
      history,
      log,
      callActive: !attempt?.job && this.instance.calls.isActive(attempt?.call),
      progress: started ? readProgress(paths.named('SystemMessageBox')) : null,
      warnings: this.#ownFiles.includes('refused') ? refusals(paths) : [],
      archived: history.restarted ? listDir(paths.file(ATTEMPTS)).map(Number) : [],
    };
  }
}

function readProgress(box: string): number | null {
  const fraction = lstat(box)?.isDirectory() ? Number.parseFloat(readEnd(`${box}/${PROGRESS}`, 64) ?? '') : Number.NaN;
  return fraction >= 0 && fraction <= 1 ? fraction : null;
}

export function notFound(name: string): DcapiError {
  return new DcapiError('NOT_FOUND', `There is no unit ${name}; it may have been destroyed.`, { unit: name });
}

function reading<T>(unit: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    if (!isSystemError(cause) && !hasCode(cause, 'BAD_LOG')) throw cause;
    throw new DcapiError('DAMAGED', `The unit cannot be read: ${messageOf(cause)}`, { cause, unit });
  }
}
