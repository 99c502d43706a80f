// Looks in the current directory for what a job could not find.
import fs from 'node:fs';
import path from 'node:path';
import ignore from 'ignore';
import type { Status } from '../../index.js';

const SCRIPT_BYTES = 2 ** 16;

/** The relative path that a job's path stands for. Undefined if it leads out of the job's directory. */
export function relativeToJob(file: string, { dir, result }: Status): string | undefined {
  const home = [result && path.dirname(result.stdout), dir].find((each) => each && file.startsWith(`${each}/`));
  // HTCondor's sandboxes are named dir_PID, and newer versions put the job into scratch below that.
  const inside = home ? file.slice(home.length + 1) : file.replace(/^\/.*\/dir_\d+\/(?:scratch\/)?/, '');
  const relative = path.normalize(inside);
  return /^(?:\/|\.\.(?:\/|$)|\.\/?$)/.test(relative) ? undefined : relative;
}

/** The directories in which an interpreter looks for the user's modules: here, in src, and beside the script. */
export function moduleDirectories({ command }: Status): string[] {
  const scripts = command.filter((word) => /\.(?:py|[cm]?js|sh|R)$/.test(word) && !path.isAbsolute(word));
  // A program with a relative path is known only by its base name.
  const homes = scripts.flatMap((script) =>
    exists(script) ? [path.dirname(script)] : namesIn('.').filter((dir) => exists(path.join(dir, script))),
  );
  return [...new Set(['.', ...homes, 'src'])];
}

export function exists(file: string): boolean {
  return fs.existsSync(file);
}

/** A folder of data may have the name of a package that is not installed. */
export function holdsPython(dir: string): boolean {
  return namesIn(dir).some((name) => name.endsWith('.py'));
}

export function isScriptWithCrlf(file: string): boolean {
  const text = smallText(file);
  return (text.startsWith('#!') || /\.(?:ba)?sh$/.test(file)) && text.includes('\r\n');
}

/** By the .gitignore files from `root` down to the file. */
export function isIgnored(file: string, root: string): boolean {
  const parts = file.split('/');
  const suffix = exists(path.join(root, file, '/')) ? '/' : '';
  let ignored = false;
  for (const depth of parts.keys()) {
    const rules = ignore({ ignorecase: false }).add(smallText(path.join(root, ...parts.slice(0, depth), '.gitignore')));
    const verdict = rules.test(parts.slice(depth).join('/') + suffix);
    ignored = verdict.ignored || (ignored && !verdict.unignored);
  }
  return ignored;
}

function namesIn(dir: string): string[] {
  try {
    return fs.readdirSync(dir);
  } catch {
    return [];
  }
}

/** Empty unless the file is small and regular: the name comes from a job, and reading a pipe would never end. */
function smallText(file: string): string {
  try {
    const stats = fs.statSync(file);
    return stats.isFile() && stats.size <= SCRIPT_BYTES ? fs.readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}
