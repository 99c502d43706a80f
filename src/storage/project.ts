// Lists the files of a project: what git would keep, without what dcapi itself has put there.
import fs from 'node:fs';
import path from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { DEFAULT_LAYOUT } from '../box/names.js';
import { isReserved } from '../model/names.js';
import { refuse } from '../model/spec.js';
import { lstat, readText } from '../support/files.js';
import { listTree, type TreeEntry, type TreeFilter } from './file-tree.js';

const MOST_FILES = 50_000;
const MOST_BYTES = 2 ** 30;
const COLLECTED = '.dcapi-collected';

interface Rules {
  /** The path of the directory that the rules are about, from the one that has the file, with a slash at its end. */
  prefix: string;
  patterns: Ignore;
}

export async function listProject(root: string, exclude: string[]): Promise<TreeEntry[]> {
  const excluded = new Set(exclude);
  const streams = [1, 2].flatMap(identityOfStream);
  const rulesOf = new Map<string, Rules[]>([['.', rulesAbove(root)]]);
  const sizes = new Sizes(root);

  const filter: TreeFilter = (dir, names) => {
    const own = names.includes('.gitignore') ? readRules(`${dir.source}/.gitignore`, '') : [];
    const rules = [...(rulesOf.get(dir.name) ?? []), ...own];
    if (names.includes(COLLECTED))
      for (const place of collectedPlaces(dir.source)) excluded.add(`${dir.source}/${place}`);
    return ({ name: relative, source, stats, link, cached }) => {
      const name = path.basename(relative);
      const isDirectory = stats.isDirectory();
      const isOurs = name.startsWith('.dcapi-') || (dir.name === '.' && isReserved(name, DEFAULT_LAYOUT));
      if (cached || isOurs || name === '.git' || name === 'nohup.out' || excluded.has(source)) return 'skip';
      // A virtual environment works only where it was made.
      if (isDirectory && lstat(`${source}/pyvenv.cfg`)) return 'link';
      // This command's own output may be going into the project.
      if (isIgnored(rules, isDirectory ? `${name}/` : name) || streams.includes(`${stats.dev}/${stats.ino}`))
        return 'skip';
      if (isDirectory)
        rulesOf.set(
          relative,
          rules.map(({ prefix, patterns }) => ({ prefix: `${prefix}${name}/`, patterns })),
        );
      else if (link === undefined && !stats.isFile()) return 'skip';
      sizes.add(relative, isDirectory ? 0 : Number(stats.size));
      return 'keep';
    };
  };
  const entries = await listTree(root, 'copy', filter);
  sizes.check();
  const inUse = new Set(entries.map(({ name }) => path.dirname(name)));
  const isOnlyResults = ({ name, source, stats }: TreeEntry): boolean =>
    stats.isDirectory() && !inUse.has(name) && lstat(`${source}/${COLLECTED}`) !== undefined;
  // The job's directory exists already, and keeps its own mode.
  return entries.slice(1).filter((entry) => !isOnlyResults(entry));
}

function identityOfStream(fd: number): string[] {
  try {
    const stats = fs.fstatSync(fd, { bigint: true });
    return stats.isFile() ? [`${stats.dev}/${stats.ino}`] : [];
  } catch {
    return [];
  }
}

function readRules(file: string, prefix: string): Rules[] {
  const text = readText(file);
  return text ? [{ prefix, patterns: ignore({ ignorecase: false }).add(text) }] : [];
}

/** A project that is part of a repository also follows the rules above it, unless they leave out all of it. */
function rulesAbove(root: string): Rules[] {
  const rules: Rules[] = [];
  for (let dir = root; ; dir = path.dirname(dir)) {
    const prefix = dir === root ? '' : `${path.relative(dir, root)}/`;
    if (dir !== root) rules.unshift(...readRules(`${dir}/.gitignore`, prefix));
    if (lstat(`${dir}/.git`)) {
      const all = [...readRules(`${dir}/.git/info/exclude`, prefix), ...rules];
      return all.filter((each) => each.prefix === '' || !each.patterns.ignores(each.prefix));
    }
    if (dir === path.dirname(dir)) return [];
  }
}

/** As in git, the nearest file that has something to say decides. */
function isIgnored(rules: Rules[], name: string): boolean {
  for (let index = rules.length - 1; index >= 0; index -= 1) {
    const { prefix, patterns } = rules[index] as Rules;
    const result = ignore.isPathValid(prefix + name) ? patterns.test(prefix + name) : undefined;
    if (result?.ignored || result?.unignored) return result.ignored;
  }
  return false;
}

/** What `--collect` has put into a folder, by its record. */
function collectedPlaces(dir: string): string[] {
  const lists = readText(`${dir}/${COLLECTED}/rows.jsonl`)?.matchAll(/"places":(\[(?:"(?:[^"\\]|\\.)*",?)*\])/g) ?? [];
  return [...lists].flatMap(([, list = '[]']) => JSON.parse(list) as string[]);
}

class Sizes {
  readonly #parts = new Map<string, { files: number; bytes: number }>();
  #files = 0;
  #bytes = 0;

  constructor(private readonly root: string) {}

  add(name: string, bytes: number): void {
    const top = name.split('/')[1] ?? '';
    const part = this.#parts.get(top) ?? { files: 0, bytes: 0 };
    this.#parts.set(top, part);
    part.files += 1;
    part.bytes += bytes;
    this.#files += 1;
    this.#bytes += bytes;
    // Listing is quick, so a tree that is only heavy is listed to its end, to find its biggest parts.
    if (this.#files > MOST_FILES) this.check();
  }

  check(): void {
    if (this.#files <= MOST_FILES && this.#bytes <= MOST_BYTES) return;
    const weight = ({ files, bytes }: { files: number; bytes: number }): number =>
      files / MOST_FILES + bytes / MOST_BYTES;
    const biggest = [...this.#parts]
      .sort(([, a], [, b]) => weight(b) - weight(a))
      .slice(0, 3)
      .map(
        ([name, { files, bytes }]) =>
          `${name} (${files} ${files === 1 ? 'file' : 'files'}, ${Math.ceil(bytes / 2 ** 20)} MB)`,
      );
    const limit = this.#files > MOST_FILES ? `${MOST_FILES} files` : '1 GiB';
    refuse(
      `The project ${this.root} has more than ${limit}, and each job would get a copy. Its biggest parts are ${biggest.join(', ')}. List what jobs do not need in .gitignore, and give large data with --link.`,
    );
  }
}
