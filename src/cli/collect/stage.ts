// Copies a row's outputs into the work directory, from where renames put them in place.
import fs from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { hasErrno } from '../../errors.js';
import { Pace, throwIfAborted } from '../../support/time.js';
import { type BytePath, bytePath, fingerprint, join, lstat, makeDirs, namesIn, toBuffer } from './files.js';
import type { ResultsPaths } from './paths.js';
import { type Entry, isInside } from './record.js';
import { ancestorsOf } from './rows.js';

/** A larger file is copied in pieces of this size, so that Ctrl-C need not wait for it. */
const PIECE = 2 ** 23;

export class Stager {
  readonly #pace = new Pace();
  #files: Entry['files'] = [];

  /** `wanted` takes a path that starts with the output's name. */
  constructor(
    private readonly paths: ResultsPaths,
    private readonly signal: AbortSignal,
    private readonly wanted: (name: BytePath) => boolean = () => true,
  ) {}

  /** Returns every file and directory, by the path that it will have in the results folder. */
  async stage(sources: ReadonlyMap<string, string>, folder: string | null): Promise<Entry['files']> {
    const odd = [...sources.keys()].find((name) => !isInside(name));
    if (odd !== undefined) throw new Error(`${JSON.stringify(odd)} is not a plain relative path`);
    this.#files = [];
    if (folder === null) {
      for (const [index, [name, source]] of [...sources].entries())
        await this.#copy(bytePath(source), this.paths.incoming(index), bytePath(name), []);
      return this.#files;
    }
    const root = this.paths.incoming(0);
    makeDirs(root);
    for (const dir of new Set([...sources.keys()].flatMap(ancestorsOf).map(bytePath))) {
      makeDirs(join(root, dir));
      this.#note(join(root, dir), dir);
    }
    for (const [name, source] of sources)
      await this.#copy(bytePath(source), join(root, bytePath(name)), bytePath(name), []);
    const top = bytePath(folder);
    const inside = this.#files.map(([name, print]): [string, string] => [`${top}/${name}`, print]);
    return [[top, fingerprint(root) ?? ''], ...inside];
  }

  /** Links are followed, because what they point to goes away with the unit. */
  async #copy(source: BytePath, target: BytePath, name: BytePath, parents: string[]): Promise<void> {
    if (this.#pace.due) await this.#pace.turn();
    throwIfAborted(this.signal);
    const [from, to] = [toBuffer(source), toBuffer(target)];
    const stats = statSource(source, name);
    if (stats.isDirectory()) {
      const real = fs.realpathSync.native(from, 'latin1');
      if (parents.includes(real)) refuse(name, 'is a link to a directory that contains it');
      if (real === fs.realpathSync.native(this.paths.state, 'latin1')) refuse(name, 'leads into the results folder');
      fs.mkdirSync(to);
      for (const child of namesIn(source).filter((each) => this.wanted(join(name, each))))
        await this.#copy(join(source, child), join(target, child), join(name, child), [...parents, real]);
      fs.chmodSync(to, stats.mode);
    } else if (!stats.isFile()) refuse(name, `is a ${stats.isFIFO() ? 'FIFO' : 'socket or device'}, not a file`);
    // Without this flag Node truncates the new file, which makes ext4 write it to disk at once.
    else if (stats.size <= PIECE) fs.copyFileSync(from, to, fs.constants.COPYFILE_EXCL);
    else {
      const reader = fs.createReadStream(from, { highWaterMark: PIECE });
      await pipeline(reader, fs.createWriteStream(to, { mode: 0o600 }), { signal: this.signal });
      fs.chmodSync(to, stats.mode);
    }
    // Node takes a negative number for "now", but not a numeric string.
    fs.utimesSync(to, `${stats.atimeMs / 1000}`, `${stats.mtimeMs / 1000}`);
    this.#note(target, name);
  }

  #note(staged: BytePath, name: BytePath): void {
    this.#files.push([name, fingerprint(staged) ?? '']);
  }
}

function statSource(source: BytePath, name: BytePath): fs.Stats {
  try {
    return fs.statSync(toBuffer(source));
  } catch (error) {
    if (!hasErrno(error, 'ENOENT', 'ENOTDIR', 'ELOOP')) throw error;
    return refuse(
      name,
      lstat(source)
        ? 'is a dangling link'
        : "is no longer in the unit's directory. To compute it again, remove the unit with `dcapi rm --force` and repeat the run",
    );
  }
}

function refuse(name: BytePath, problem: string): never {
  throw new Error(`${JSON.stringify(toBuffer(name).toString())} ${problem}`);
}
