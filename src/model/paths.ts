// Paths inside a job's directory, and globs for them.

/** Without the `./` and the last slash that people type. */
export function plainPath(name: string): string {
  return name.includes('/')
    ? name
        .replace(/^(\.\/+)+/, '')
        .replace(/\/(\.?\/)+/g, '/')
        .replace(/(.)\/$/, '$1')
    : name;
}

export function isGlob(name: string): boolean {
  return /[*?]|\[!?[\w.-]+\]/.test(name);
}

export function isInside(name: string, folder: string): boolean {
  return name.startsWith(`${folder}/`);
}

/** A shell has no `**`, so the rest of such a glob is tried in every folder below `deepIn`. */
export function splitGlob(glob: string): { deepIn: string | undefined; pattern: string } {
  const steps = glob.split('/');
  const deep = steps.indexOf('**');
  if (deep < 0) return { deepIn: undefined, pattern: glob };
  return { deepIn: ['.', ...steps.slice(0, deep)].join('/'), pattern: steps.slice(deep + 1).join('/') || '*' };
}
