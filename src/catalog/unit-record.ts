import fs from 'node:fs';
import path from 'node:path';
import { PROGRESS } from '../box/names.js';
import { DcapiError, hasCode, isSystemError, messageOf } from '../errors.js';
import { type Attempt, applyEntry, type History, newHistory, openAttempt } from '../model/history.js';
import { applyEvent, emptyJobLog, type JobLog } from '../model/job-log.js';
import { memberOf } from '../model/member.js';
import { ATTEMPTS } from '../model/names.js';
import { type Entry, type Job, parseEntry, type StoredSpec } from '../model/schema.js';
import { type Status, statusOf, unknownStatus } from '../model/status.js';
import type { UpstreamProgress } from '../model/upstream.js';
import type { Work } from '../model/work.js';
import type { Bundle } from '../storage/bundles.js';
import { refusals } from '../storage/inbox.js';
import { UnitPaths } from '../storage/paths.js';
import { lstat, readEnd, revalidate } from '../support/files.js';
import { UserLogReader } from '../userlog/reader.js';
import type { Batch } from './batch.js';

const GONE = /^\{"type":"(cleared|destroyed)"/;

type Fate = 'present' | 'destroyed' | 'cleared';

function fateAfter(lastType: string | undefined): Fate {
  return lastType === 'cleared' || lastType === 'destroyed' ? lastType : 'present';
}

/**
 * One unit as its journal and its job's log show it. It only reads. `spec`, `history` and all that comes from them throw
 * `DAMAGED` for a unit that cannot be read.
 */
export class UnitRecord implements Work {
  /** The JSON of its entries. There are none once a compaction has dropped the unit. */
  readonly lines: string[] = [];
  /** Of the open attempt's job, as of the last `readLog`. */
  log: JobLog = emptyJobLog();
  #parsed = 0;
  #fate: Fate | undefined;
  #state: { spec: StoredSpec; history: History; paths: UnitPaths } | undefined;
  #damage: string | undefined;
  #reading: { job: Job; reader: UserLogReader } | undefined;
  #member: { job: Job; bundle: Bundle; index: number } | undefined;

  constructor(
    readonly batch: Batch,
    readonly slot: number,
    readonly id: string,
  ) {}

  get spec(): StoredSpec {
    return this.#healthy().spec;
  }

  get history(): History {
    return this.#healthy().history;
  }

  get paths(): UnitPaths {
    return this.#healthy().paths;
  }

  get attempt(): Attempt | undefined {
    return openAttempt(this.history);
  }

  /** Where it is, if the open attempt's job is a bundle. */
  get member(): { bundle: Bundle; index: number } | undefined {
    const job = this.attempt?.job;
    if (this.#member?.job === job) return this.#member;
    const place = memberOf(job?.id);
    this.#member = job && place && { job, bundle: this.batch.instance.bundles.get(place.bundle), index: place.index };
    return this.#member;
  }

  get started(): boolean {
    return this.attempt !== undefined && this.log.usage.starts > 0;
  }

  get damage(): string | undefined {
    this.#parse();
    return this.batch.damage ?? this.#damage;
  }

  get dir(): string {
    return this.batch.instance.paths.unit(this.id);
  }

  get tag(): string | undefined {
    this.#parse();
    return this.#state ? this.#state.spec.tag : salvage(this.lines[0], 'tag');
  }

  get owner(): string | undefined {
    this.#parse();
    return this.#state?.spec.owner;
  }

  /** Does not parse the unit. `row` is the spec's last field, so nothing in `meta` can be taken for it. */
  get row(): string | undefined {
    return /"row":"(\w+)"\}\}$/.exec(this.lines[0]?.slice(-50) ?? '')?.[1];
  }

  get name(): string {
    return this.batch.instance.paths.unitName(this.id, this.tag);
  }

  /** Tells this unit from every other that has had its id, and orders all units by age. */
  get cursor(): string {
    return `${this.batch.number}:${this.slot}`;
  }

  get isCleared(): boolean {
    return this.#currentFate() === 'cleared';
  }

  get isDestroyed(): boolean {
    return this.#currentFate() !== 'present';
  }

  get leavesFiles(): boolean {
    return this.isDestroyed && (this.lines.at(-1)?.includes('"leaveFiles":true') ?? false);
  }

  /** A unit whose directory has been deleted by hand is gone. One that has had no job may not have its directory yet. */
  get lostItsDirectory(): boolean {
    if (this.damage || fs.existsSync(this.dir) || !this.history.attempts.some(({ job }) => job)) return false;
    return !(revalidate(path.dirname(this.dir)) && lstat(this.dir));
  }

  /** For when the journal is read anew. */
  forgetLines(): void {
    this.lines.length = 0;
    this.#fate = undefined;
  }

  accept(json: string, entry?: Entry): void {
    this.#fate = entry && fateAfter(entry.type);
    if (this.lines.push(json) !== this.#parsed + 1 || !entry) return;
    this.#parsed += 1;
    this.#apply(entry);
  }

  /** Reads the journal's new entries. Throws `NOT_FOUND` if the unit has been destroyed. */
  refresh(): this {
    reading(this, () => this.batch.refresh());
    if (this.isDestroyed) throw notFound(this.name);
    return this;
  }

  /** Reads the new events of the open attempt's job. */
  readLog(): void {
    const job = this.attempt?.job;
    const { member } = this;
    if (!job || member) this.#reading = undefined;
    if (member) {
      const { bundle, index } = member;
      if (!bundle.log.isOver(index) || this.log.isParked) reading(this, () => bundle.refresh(bundle.freshMs));
      this.log = bundle.log.logOf(index, bundle.carrier);
    } else if (job) {
      if (this.#reading?.job !== job) {
        this.#reading = { job, reader: new UserLogReader(this.paths.named('CondorLog'), job.logStart) };
        this.log = emptyJobLog();
      }
      const { reader } = this.#reading;
      for (const event of reading(this, () => reader.read(() => (this.log = emptyJobLog()))))
        applyEvent(this.log, job.id, event);
    } else if (this.log.events > 0 || this.log.end) this.log = emptyJobLog();
  }

  /** As of the last `refresh` and `readLog`. */
  status(upstream?: UpstreamProgress): Status {
    const { name, dir, cursor, paths, spec, history, log, attempt } = this;
    const started = history.attempts.length > 1 || log.usage.starts > 0 || history.attempts[0]?.verdict;
    const hasBoxes = started && !history.attempts.at(-1)?.boxless;
    return reading(this, () =>
      statusOf({
        name,
        dir,
        cursor,
        spec,
        history,
        log,
        upstream,
        callActive: !attempt?.job && this.batch.instance.calls.isActive(attempt?.call),
        progress: hasBoxes ? readProgress(paths.named('SystemMessageBox')) : null,
        warnings: hasBoxes ? refusals(paths) : [],
        dirOf: (each) => this.dirOf(each),
      }),
    );
  }

  statusAsUnknown(reason: string): Status {
    const { name, id, dir, cursor, tag = null, owner = null } = this;
    const key = (this.#state ? this.#state.spec.key : salvage(this.lines[0], 'key')) ?? null;
    return unknownStatus({ name, id, key, tag, owner, dir, cursor }, reason);
  }

  /** Where an attempt's files are. They move when the next attempt is prepared, even if that one is then withdrawn. */
  dirOf({ number }: Attempt): string {
    const { paths, history } = this;
    if (!history.restarted) return paths.dir;
    // The first is a link to the second, which a job may have deleted.
    return [`${paths.file(ATTEMPTS)}/${number}`, `${paths.attempts}/${number}`].find((dir) => lstat(dir)) ?? paths.dir;
  }

  #currentFate(): Fate {
    this.#fate ??= fateAfter(this.lines.length === 0 ? 'cleared' : GONE.exec(this.lines.at(-1) ?? '')?.[1]);
    return this.#fate;
  }

  #healthy(): { spec: StoredSpec; history: History; paths: UnitPaths } {
    const { damage } = this;
    if (this.#state && !damage) return this.#state;
    throw this.isCleared ? notFound(this.name) : new DcapiError('DAMAGED', damage ?? '', { unit: this.name });
  }

  #parse(): void {
    for (; this.#parsed < this.lines.length && !this.#damage; this.#parsed += 1) {
      try {
        this.#apply(
          parseEntry(this.lines[this.#parsed] ?? '', `The entry for ${this.dir} in ${this.batch.journal.dir}`),
        );
      } catch (error) {
        this.#damage = messageOf(error);
      }
    }
  }

  #apply(entry: Entry): void {
    if (this.#state) applyEntry(this.#state.history, entry);
    else if (entry.type === 'created') {
      const { spec } = entry;
      this.#state = { spec, history: newHistory(spec), paths: new UnitPaths(this.dir, spec.layout) };
    } else
      this.#damage = entry.type === 'damaged' ? entry.reason : `${this.batch.journal.dir} has no spec for ${this.dir}`;
  }
}

/** So that a unit whose spec is damaged can still be reported under its whole name. */
function salvage(json: string | undefined, field: 'tag' | 'key'): string | undefined {
  try {
    return JSON.parse(new RegExp(`"${field}":("(?:[^"\\\\]|\\\\.)*")`).exec(json ?? '')?.[1] ?? '') as string;
  } catch {
    return undefined;
  }
}

function readProgress(box: string): number | null {
  const fraction = lstat(box)?.isDirectory() ? Number.parseFloat(readEnd(`${box}/${PROGRESS}`, 64) ?? '') : Number.NaN;
  return fraction >= 0 && fraction <= 1 ? fraction : null;
}

export function notFound(name: string): DcapiError {
  return new DcapiError('NOT_FOUND', `There is no unit ${name}. It may have been destroyed.`, { unit: name });
}

function reading<T>(unit: UnitRecord, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    if (!isSystemError(cause) && !hasCode(cause, 'BAD_LOG')) throw cause;
    throw new DcapiError('DAMAGED', `The unit cannot be read: ${messageOf(cause)}`, { cause, unit: unit.name });
  }
}
