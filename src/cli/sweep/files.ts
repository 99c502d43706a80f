// Finds the files of `--each-file`.
import fs from 'node:fs';
import path from 'node:path';
import { glob, isDynamicPattern } from 'tinyglobby';
import { OURS } from '../../model/names.js';
import { throwIfAborted } from '../../support/time.js';
import { STATE_DIR } from '../collect/paths.js';
import { badUsage } from '../exit.js';
import { plural } from '../output/text.js';
import type { SweepContext } from './sources.js';

/** Sorted by code unit, so that the order is the same in every locale. */
export async function matchFiles(
  pattern: string,
  command: string[],
  project: string | undefined,
  { signal, warn }: SweepContext,
): Promise<string[]> {
  if (pattern === '') badUsage("--each-file takes a pattern such as 'data/*.txt', not an empty text.");
  refuseExpanded(pattern, command);
  let found = await filesIn('.', pattern, signal);
  const triesProject =
    found.length === 0 &&
    project !== undefined &&
    !path.isAbsolute(pattern) &&
    statOf(project)?.isDirectory() &&
    path.relative('.', project) !== '';
  // The paths stay relative, since an absolute one would be used in place.
  const root = triesProject ? path.relative('.', project) : '.';
  if (triesProject) found = (await filesIn(root, pattern, signal)).map((file) => path.join(root, file));
  throwIfAborted(signal);
  const candidates = found.filter((file) => !path.dirname(file).split('/').some(isOurs));
  const isCollected = collectedTest(pattern, root);
  const files = candidates.filter((file) => !isCollected(path.dirname(path.resolve(file))));
  const skipped = candidates.length - files.length;
  if (skipped > 0)
    warn(
      `--each-file left out ${plural(skipped, 'file')} in collected folders. To use such a folder, start the pattern with it.`,
    );
  if (files.length > 0) return files.sort();
  const hint = statOf(pattern)?.isDirectory()
    ? ` For the files in that folder, write '${path.join(pattern, '*')}'.`
    : '';
  const places = triesProject ? `${process.cwd()} or in the project` : process.cwd();
  return badUsage(`--each-file: no file matches '${pattern}' in ${places}.${hint}`);
}

async function filesIn(dir: string, pattern: string, signal: AbortSignal | undefined): Promise<string[]> {
  // A name such as `a[1].txt` means that file, if there is one.
  if (statOf(path.resolve(dir, pattern))?.isFile()) return [path.normalize(pattern)];
  return glob(pattern, {
    cwd: path.resolve(dir),
    absolute: path.isAbsolute(pattern),
    expandDirectories: false,
    ignore: [`**/${OURS}/**`, `**/${OURS}-*/**`],
    ...(signal && { signal }),
  });
}

function isOurs(folder: string): boolean {
  return folder === OURS || folder.startsWith(`${OURS}-`);
}

/** Tells whether a wildcard has led into collected results. They would become new rows each time the sweep runs. */
function collectedTest(pattern: string, root: string): (dir: string) => boolean {
  let base = path.dirname(pattern);
  while (isDynamicPattern(base) && base !== path.dirname(base)) base = path.dirname(base);
  const named = path.join(path.resolve(root, base), '/');
  const known = new Map<string, boolean>();
  const isCollected = (dir: string): boolean => {
    if (named.startsWith(path.join(dir, '/'))) return false;
    const answer = known.get(dir) ?? (fs.existsSync(path.join(dir, STATE_DIR)) || isCollected(path.dirname(dir)));
    known.set(dir, answer);
    return answer;
  };
  return isCollected;
}

/** After a shell has expanded the pattern, the second match stands where the program should be. */
function refuseExpanded(first: string, [second = '', ...rest]: string[]): void {
  const stats = statOf(first) && statOf(second);
  if (!stats) return;
  const isAlike = path.extname(first) === path.extname(second);
  const isProgram = stats.isFile() && (stats.mode & 0o111) !== 0;
  const isFollowed = rest.includes('--');
  if (isProgram ? isAlike && isFollowed : isFollowed || (isAlike && stats.isFile())) {
    const example = path.join(path.dirname(first), `*${path.extname(first)}`);
    badUsage(
      `The shell seems to have expanded the pattern of --each-file to ${first}, ${second} and so on. Put it in quotes, as in --each-file '${example}'.`,
    );
  }
}

/** Undefined for any text that is not a path, even one that is too long for a name. */
function statOf(text: string): fs.Stats | undefined {
  return fs.existsSync(text) ? fs.statSync(text) : undefined;
}
