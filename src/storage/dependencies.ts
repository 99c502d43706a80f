// Finds the files that a spec's work depends on, and reads what they hold now.
import fs from 'node:fs';
import path from 'node:path';
import which from 'which';
import { pathsInArguments, scriptOf } from '../model/argument-files.js';
import { belongsToImage, imageFileName } from '../model/container.js';
import { pathsInDirectory } from '../model/placement.js';
import type { StoredSpec, UnitFile } from '../model/schema.js';
import { ABSENT, isSystemPath } from '../model/work.js';
import { exactStat, listDir, openToRead } from '../support/files.js';
import { type Digests, sizeAndTime, stampOf } from './digests.js';
import { imageFileOf } from './images.js';
import type { InstancePaths } from './paths.js';
import { type SnapshotSource, sourceFromPath, sourceFromProject } from './snapshot-sources.js';

/** A larger file that an argument names counts by its size and time. launcher.sh has the same figure. */
const LARGEST_HASHED = 2 ** 28;
const MOST_HASHED_FILES = 10_000;
/** The digest of a system's interpreter, whose upgrade is no reason to compute everything again. */
const SYSTEM = 'system';

export interface Dependency {
  use: UnitFile['use'];
  name: string;
  /** Absolute. */
  source: string;
  /** Only its place counts. */
  byPlace?: boolean;
  /** For a project: the absolute paths that it leaves out. */
  exclude?: string[];
}

export interface Inspected {
  file: UnitFile;
  source?: SnapshotSource;
}

type Command = Pick<
  StoredSpec,
  'executable' | 'args' | 'env' | 'inherited' | 'inputs' | 'project' | 'placement' | 'container'
>;

export function searchPath({ env, inherited }: Pick<Command, 'env' | 'inherited'>): string {
  const [own, ours] = [env.find(isPath)?.[1], inherited.find(isPath)?.[1]];
  return own !== undefined && ours !== undefined ? `${own}:${ours}` : (own ?? ours ?? '');
}

function isPath([name]: readonly [string, string]): boolean {
  return name === 'PATH';
}

/** The first line of a file, if it starts with #!. */
export function shebangOf(file: string): string | undefined {
  const buffer = Buffer.alloc(256);
  let fd: number | undefined;
  try {
    fd = openToRead(file);
    const start = fd === undefined ? '' : buffer.toString('utf8', 0, fs.readSync(fd, buffer));
    return /^#!([^\n]*)/.exec(start)?.[1];
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

/** It reads each file once, so all the specs that it is asked about see one version of it. */
export class Inspector {
  readonly #seen = new Map<string, Promise<Omit<UnitFile, 'use' | 'name'> & { source?: SnapshotSource }>>();
  readonly #programs = new Map<string, Dependency[]>();

  constructor(
    private readonly paths: InstancePaths,
    private readonly digests: Digests,
  ) {}

  /** All but the texts and the client's config. */
  dependenciesOf(command: Command): Dependency[] {
    const { executable, args, inputs, container } = command;
    const all = container === undefined ? [...this.#ofProgram(command)] : this.#ofImage(command, container);
    for (const { name, mode, source = '' } of inputs) {
      if (mode === 'text' || mode === 'url') continue;
      all.push({ use: mode === 'link' ? 'link' : 'copy', name, source: this.paths.source(source) });
    }
    if (command.project) {
      const source = this.paths.source(command.project.source);
      const linked = inputs.flatMap(({ mode, source = '' }) =>
        mode === 'link' && tryStat(this.paths.source(source))?.isDirectory() ? source : [],
      );
      const exclude = [...command.project.exclude, ...linked].map((each) => this.paths.source(each));
      all.push({ use: 'project', name: '.', source, exclude });
    }
    // Whether a script is the image's or is mounted from this host shows only when the job runs.
    const script = container === undefined ? scriptOf(executable.source, args) : undefined;
    for (const file of new Set([
      ...pathsInArguments(args),
      ...pathsInDirectory(command, this.paths.workingDirectory),
    ])) {
      if (container !== undefined && belongsToImage(file)) continue;
      const stats = tryStat(file);
      if (stats && !stats.isFile()) continue;
      all.push({ use: stats && file === script ? 'program' : 'argument', name: file, source: file });
    }
    return all;
  }

  /** Only a unit with a key is ever reused, so for the others `keyed` is false, and nothing costly is read. */
  async inspect({ use, name, source, byPlace, exclude = [] }: Dependency, keyed: boolean): Promise<Inspected> {
    if (byPlace) return { file: { use, name, digest: SYSTEM } };
    const memo = `${use} ${keyed} ${source}\0${exclude.join('\0')}`;
    const reading = this.#seen.get(memo) ?? this.#read(use, source, keyed, exclude);
    this.#seen.set(memo, reading);
    const { source: snapshot, ...state } = await reading;
    return { file: { use, name, ...state }, source: snapshot };
  }

  async #read(
    use: UnitFile['use'],
    file: string,
    keyed: boolean,
    exclude: string[],
  ): Promise<Omit<UnitFile, 'use' | 'name'> & { source?: SnapshotSource }> {
    if (use === 'copy' || use === 'project') {
      const source = await (use === 'copy'
        ? sourceFromPath(this.digests, file)
        : sourceFromProject(this.digests, file, exclude));
      return { digest: source.digest, snapshot: source.id, source };
    }
    if (use === 'argument') {
      const stats = tryStat(file);
      if (!stats?.isFile()) return { digest: ABSENT, stamp: ABSENT };
      const size = Number(stats.size);
      const byStamp = { digest: sizeAndTime(stats), stamp: stampOf(stats) };
      return {
        ...(size > LARGEST_HASHED ? byStamp : await this.digests.inPlace(file, stats).catch(() => byStamp)),
        size,
      };
    }
    const stats = fs.statSync(file, { bigint: true });
    return keyed || isSmall(file) ? this.digests.inPlace(file, stats) : {};
  }

  /** The image stands for the programs and interpreters in it. */
  #ofImage({ executable: { name, source } }: Command, container: string): Dependency[] {
    const found: Dependency[] = name ? [{ use: 'copy', name, source: this.paths.source(source) }] : [];
    const image = imageFileOf(container, (stored) => this.paths.source(stored));
    return image ? [...found, { use: 'program', name: imageFileName(container), source: image }] : found;
  }

  #ofProgram(command: Command): Dependency[] {
    const { name } = command.executable;
    const [source, dirs] = [this.paths.source(command.executable.source), searchPath(command)];
    const memo = `${name}\0${source}\0${dirs}`;
    let found = this.#programs.get(memo);
    if (found) return found;
    found = [name ? { use: 'copy', name, source } : inPlace(source)];
    const [first = '', ...rest] = shebangOf(source)?.trim().split(/\s+/) ?? [];
    const asked = path.basename(first) === 'env' ? rest.find((word) => !/^-|=/.test(word)) : first;
    const interpreter = asked && which.sync(asked, { path: dirs, nothrow: true });
    if (interpreter) found.push({ ...inPlace(path.resolve(interpreter)), byPlace: isSystemPath(interpreter) });
    this.#programs.set(memo, found);
    return found;
  }
}

function isSmall(root: string): boolean {
  const pending = [root];
  let [entries, bytes] = [0, 0];
  for (let entry = pending.pop(); entry; entry = pending.pop()) {
    const stats = tryStat(entry);
    const names = stats?.isDirectory() ? listDir(entry) : [];
    entries += names.length;
    bytes += Number(stats?.size ?? 0);
    if (entries > MOST_HASHED_FILES || bytes > LARGEST_HASHED) return false;
    for (const name of names) pending.push(`${entry}/${name}`);
  }
  return true;
}

// /bin and /usr/bin are one directory on most systems, and the order of PATH must not matter.
function inPlace(source: string): Dependency {
  const name = isSystemPath(source) ? source.replace(/^\/(?=s?bin\/)/, '/usr/') : source;
  return { use: 'program', name, source };
}

// An argument only looks like a path, so it may be too long, or lead where we may not look.
function tryStat(file: string): fs.BigIntStats | undefined {
  try {
    return exactStat(file);
  } catch {
    return undefined;
  }
}
