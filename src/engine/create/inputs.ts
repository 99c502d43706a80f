// From an input as it was given to the form in which it is stored.
import fs from 'node:fs';
import path from 'node:path';
import { hasCode, hasErrno, messageOf } from '../../errors.js';
import { plainPath } from '../../model/paths.js';
import type { StoredInput } from '../../model/schema.js';
import { checkPath, type Input, quoted, refuse } from '../../model/spec.js';
import type { InstancePaths } from '../../storage/paths.js';

const URL_LIKE = /^[a-z][a-z0-9+.-]*:\/\//i;

export function planInput(paths: InstancePaths, name: string, input: Input, texts: Map<string, string>): StoredInput {
  const given = typeof input === 'string' ? { path: input } : input;
  if ('text' in given) {
    if (!given.text.isWellFormed()) refuse(`The text of ${quoted(name)} holds half of a surrogate pair.`);
    texts.set(name, given.text);
    return { name, mode: 'text' };
  }
  const source = 'url' in given ? given.url : given.path;
  if (source === '' || source.includes('\0'))
    refuse(`The input ${quoted(name)} has no usable path: ${quoted(source)}.`);
  if (!('url' in given) && !URL_LIKE.test(source))
    return {
      name,
      mode: given.mode ?? 'copy',
      source: paths.storedSource(source, path.resolve(source)),
      alsoAt: given.alsoAt && plainPath(given.alsoAt),
    };
  checkPath('The URL', source);
  if (!URL_LIKE.test(source) || /[,\s]|\/$/.test(source))
    refuse(`${quoted(source)} must be the URL of a file, with any comma or blank percent-encoded.`);
  return { name, mode: 'url', source };
}

export function checkReadable(what: string, source: string): fs.Stats {
  try {
    fs.accessSync(source, fs.constants.R_OK);
    const stats = fs.statSync(source);
    return stats.isFile() || stats.isDirectory()
      ? stats
      : refuse(`${what}, ${source}, is neither a file nor a directory.`);
  } catch (cause) {
    if (hasCode(cause, 'BAD_SPEC')) throw cause;
    return refuse(
      `${what}, ${source}, ${hasErrno(cause, 'ENOENT') ? 'does not exist' : `cannot be read: ${messageOf(cause)}`}.`,
      cause,
    );
  }
}
