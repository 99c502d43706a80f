// The journal that a batch of units shares. It is a row of numbered files, each created whole and exclusively, so of
// two racing writers one must read again. A file has a line for each entry: the unit's slot, its id, and JSON.
//
// Compacting copies the lines into the first file of the next generation, which is a directory. The last file of the
// old generation, the seal, names the copy and so commits it. No name is ever used twice.
import fs from 'node:fs';
import path from 'node:path';
import { nonce } from '../support/crypto.js';
import {
  createExclusive,
  listDir,
  lstat,
  readText,
  rename,
  renameUnlessTaken,
  revalidate,
  syncFile,
  unlessMissing,
} from '../support/files.js';
import { endMoment, Moment } from '../support/moment.js';
import { now } from '../support/time.js';

const CACHED_MS = 20;
const SEAL = '#sealed ';

/** How far a journal has been read. Two readers at one position have seen the same. */
export interface Position {
  generation: number;
  files: number;
}

export interface JournalListener {
  /** The lines that follow replace all earlier ones. */
  restart(): void;
  lines(text: string, file: string): void;
}

export class Journal {
  #generation = 0;
  #files = 0;
  #synced = 0;
  #askedAt = 0;
  readonly #moment = new Moment();
  /** The name of the next generation's directory, until it gets its number. */
  #sealedFor: string | undefined;

  constructor(
    readonly dir: string,
    private readonly listener: JournalListener,
  ) {}

  /** Makes an empty journal, unless there is one. */
  static create(dir: string, temporary: string): void {
    endMoment();
    fs.mkdirSync(temporary, 0o700);
    fs.mkdirSync(`${temporary}/1`, 0o700);
    if (renameUnlessTaken(temporary, dir)) syncFile(path.dirname(dir));
    else fs.rmSync(temporary, { recursive: true, force: true });
  }

  /** Whether nothing has been written since `position`. */
  static isAt(dir: string, { generation, files }: Position, askTheServer = true): boolean {
    const current = `${dir}/${generation}`;
    if (askTheServer && !revalidate(current)) return false;
    // In this order, because a compaction takes the next file away together with its directory.
    return !fs.existsSync(`${current}/${files + 1}`) && fs.existsSync(current);
  }

  /** The size and time of each file up to `position`. It changes if one is lost or edited, or emptied by a power cut. */
  static fingerprint(dir: string, { generation, files }: Position): string {
    const stats = Array.from({ length: files }, (_, n) => lstat(`${dir}/${generation}/${n + 1}`));
    return [generation, ...stats.map((file) => `${file?.size}@${file?.mtimeMs}`)].join(' ');
  }

  get position(): Position {
    return { generation: this.#generation, files: this.#files };
  }

  /**
   * Tells the listener of all that has been written since the last call. Unless it is `exact`, NFS may hide the last
   * few milliseconds of another host's writes.
   */
  read(exact = false): void {
    if (this.#moment.hasBeenSeen() && !exact) return;
    const askTheServer = exact || now() - this.#askedAt > CACHED_MS;
    if (askTheServer) this.#askedAt = now();
    while (this.#sealedFor || this.#generation === 0 || !Journal.isAt(this.dir, this.position, askTheServer)) {
      if (!this.#sealedFor && this.#generation > 0 && this.#readNext()) continue;
      const newest = Math.max(0, ...listDir(this.dir).map(Number).filter(Number.isInteger));
      if (newest <= this.#generation) return;
      [this.#generation, this.#files, this.#synced, this.#sealedFor] = [newest, 0, 0, undefined];
      this.listener.restart();
    }
  }

  /** The number of a file that is missing although later ones exist. */
  gap(): number | undefined {
    const last = Math.max(0, ...listDir(this.#current).map(Number).filter(Number.isInteger));
    this.read(true);
    return last > this.#files && !this.#sealedFor && lstat(`${this.#current}/${last}`) ? this.#files + 1 : undefined;
  }

  /** Writes the next file, without telling the listener. False if another process wrote first. */
  append(text: string): boolean {
    endMoment();
    if (this.#sealedFor) {
      this.#finishCompaction();
      return false;
    }
    const written = unlessMissing(() => createExclusive(`${this.#current}/${this.#files + 1}`, text));
    // The error of this call says that the journal is gone, as when the instance has been moved.
    if (written === undefined && !listDir(this.dir).some((name) => Number(name) > this.#generation))
      fs.statSync(this.#current);
    if (written) this.#files += 1;
    return written ?? false;
  }

  /** `text` must say all that the files read so far say. False if another process wrote first. */
  compact(text: string): boolean {
    if (this.#sealedFor) return this.append('');
    const name = `next.${this.#generation + 1}.${nonce()}`;
    const copy = `${this.dir}/${name}`;
    let sealed = false;
    try {
      fs.mkdirSync(copy, 0o700);
      fs.writeFileSync(`${copy}/1`, text);
      for (const entry of [`${copy}/1`, copy, this.dir]) syncFile(entry);
      sealed = this.append(`${SEAL}${name}\n`);
    } finally {
      if (!sealed) fs.rmSync(copy, { recursive: true, force: true });
    }
    if (!sealed) return false;
    this.#sealedFor = name;
    const generation = this.#generation + 1;
    this.#finishCompaction();
    [this.#generation, this.#files, this.#synced, this.#sealedFor] = [generation, 1, 1, undefined];
    return true;
  }

  /** What must be synced for all that has been read to survive a power cut. Call `done` when it is. */
  unsynced(): { files: string[]; done(): void } {
    const [generation, files] = [this.#generation, this.#files];
    const names = Array.from({ length: files - this.#synced }, (_, n) => `${this.#current}/${this.#synced + n + 1}`);
    const done = (): void => {
      if (generation === this.#generation) this.#synced = Math.max(this.#synced, files);
    };
    return { files: names.length > 0 ? [this.dir, ...names, this.#current] : [], done };
  }

  get #current(): string {
    return `${this.dir}/${this.#generation}`;
  }

  #readNext(): boolean {
    const file = `${this.#current}/${this.#files + 1}`;
    const text = readText(file);
    if (text === undefined) return false;
    this.#files += 1;
    if (text.startsWith(SEAL)) this.#sealedFor = path.basename(text.slice(SEAL.length).trim());
    else this.listener.lines(text, file);
    return true;
  }

  // Any writer does this, since the process that sealed may have died.
  #finishCompaction(): void {
    const next = this.#generation + 1;
    if (!rename(`${this.dir}/${this.#sealedFor}`, `${this.dir}/${next}`)) {
      if (!listDir(this.dir).some((name) => Number(name) >= next)) fs.statSync(`${this.dir}/${this.#sealedFor}`);
    }
    syncFile(this.dir);
    for (const name of listDir(this.dir)) {
      const [, prefix, number] = /^(next\.|old\.)?(\d+)/.exec(name) ?? [];
      if (!(Number(number) < next || (prefix && Number(number) === next))) continue;
      // The rename makes a slow writer fail, where it could otherwise take a number that has just been deleted.
      const doomed = `${this.dir}/${prefix ? name : `old.${name}`}`;
      if (!prefix) renameUnlessTaken(`${this.dir}/${name}`, doomed);
      fs.rmSync(doomed, { recursive: true, force: true, maxRetries: 3 });
    }
  }
}
