// Lists a directory that is an input.
import fs from 'node:fs';
import path from 'node:path';
import { hasErrno } from '../errors.js';
import { isCache } from '../model/work.js';
import { Pace } from '../support/time.js';

export interface TreeEntry {
  /** Starts with a dot, which by itself is the directory. */
  name: string;
  source: string;
  stats: fs.BigIntStats;
  /** The target of a link that stays a link. */
  link?: string;
  /** Part of a cache, which does not count towards the work. */
  cached: boolean;
}

/** Says what a directory's entries become. It is called for a parent before its children. */
export type TreeFilter = (dir: TreeEntry, names: string[]) => (entry: TreeEntry) => 'keep' | 'skip' | 'link';

const MOST_ENTRIES = 1_000_000;

/**
 * For a `copy`, a link that leads out of the tree is replaced by what it leads to, since a job could not follow it.
 * For a directory that is used `in place`, every link is followed and only what counts is listed, as launcher.sh does.
 */
export async function listTree(root: string, purpose: 'copy' | 'in place', filter?: TreeFilter): Promise<TreeEntry[]> {
  const entries: TreeEntry[] = [];
  const pace = new Pace();

  // `depth` counts from the nearest directory that was reached through a link.
  const visit = async (entry: TreeEntry, depth: number, above: string[]): Promise<void> => {
    if (entries.push(entry) > MOST_ENTRIES) throw new Error(`it holds more than ${MOST_ENTRIES} files`);
    const parents = [...above, identityOf(entry.stats)];
    const names = fs.readdirSync(entry.source).sort();
    const judge = filter?.(entry, names);
    for (const name of names) {
      const cached = entry.cached || isCache(name);
      // Python trusts a compiled file by its source's size and time, so a stale one could run in place of an edit.
      if (name === '__pycache__' || (cached && purpose === 'in place')) continue;
      const source = `${entry.source}/${name}`;
      const own = fs.lstatSync(source, { bigint: true });
      const child: TreeEntry = { name: `${entry.name}/${name}`, source, stats: own, cached };
      if (own.isSymbolicLink()) {
        const [text, target] = [fs.readlinkSync(source), targetOf(source)];
        const inside = purpose === 'copy' && !path.isAbsolute(text) && stepsUp(text) <= depth;
        if (target && !inside && !parents.includes(identityOf(target))) child.stats = target;
        else child.link = text;
      }
      const fate = judge?.(child);
      if (fate === 'skip') continue;
      if (fate === 'link') entries.push({ ...child, stats: own, link: source });
      else if (child.stats.isDirectory()) await visit(child, own.isSymbolicLink() ? 0 : depth + 1, parents);
      else if (child.stats.isFile() || child.link !== undefined) entries.push(child);
      else if (purpose === 'copy') throw new Error(`${source} is neither a file, a directory nor a link`);
      if (pace.due) await pace.turn();
    }
  };
  await visit({ name: '.', source: root, stats: fs.statSync(root, { bigint: true }), cached: false }, 0, []);
  return entries;
}

function identityOf({ dev, ino }: fs.BigIntStats): string {
  return `${dev}/${ino}`;
}

function stepsUp(link: string): number {
  return path
    .normalize(link)
    .split('/')
    .filter((step) => step === '..').length;
}

function targetOf(link: string): fs.BigIntStats | undefined {
  try {
    return fs.statSync(link, { bigint: true });
  } catch (error) {
    if (hasErrno(error, 'ENOENT', 'ENOTDIR', 'ELOOP')) return undefined;
    throw error;
  }
}
