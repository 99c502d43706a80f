// Opens a file of a unit whose job may be swapping its files and folders for links at this very moment.
import { constants } from 'node:fs';
import fs, { type FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { hasErrno } from '../../errors.js';
import { Refusal } from '../errors.js';

// Without O_NONBLOCK, opening a FIFO would wait for a writer.
const FLAGS = constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK | constants.O_NOCTTY;

/** `mayServe` gets the file's path from the instance's directory, with all links resolved. */
export async function openInside(
  instanceDir: string,
  file: string,
  mayServe: (steps: string[]) => boolean,
): Promise<FileHandle> {
  const root = await fs.realpath(instanceDir);
  const resolved = await fs.realpath(file).then(
    (real) => path.relative(root, real),
    // The walk then tells a missing file from a dangling link, which must not show what exists elsewhere.
    () => path.relative(instanceDir, file),
  );
  const steps = resolved.split('/');
  if (!mayServe(steps)) throw forbidden();
  const handle = await walk(root, steps);
  if ((await handle.stat()).isFile()) return handle;
  await handle.close();
  throw new Refusal('NOT_FOUND', 'That is not a regular file.');
}

/** Node has no openat. A path through /proc/self/fd does the same: each step starts in the folder that is open. */
async function walk(root: string, steps: string[]): Promise<FileHandle> {
  let handle = await fs.open(root, FLAGS);
  for (const step of steps) {
    const folder = handle;
    try {
      handle = await fs.open(`/proc/self/fd/${folder.fd}/${step}`, FLAGS);
    } catch (error) {
      if (hasErrno(error, 'ELOOP', 'EACCES')) throw forbidden();
      throw hasErrno(error, 'ENOENT', 'ENOTDIR', 'ENXIO', 'ENAMETOOLONG') ? noSuchFile() : error;
    } finally {
      await folder.close();
    }
  }
  return handle;
}

export function forbidden(): Refusal {
  return new Refusal('FORBIDDEN', "That path leads out of the unit, or to a file that is not the job's own.");
}

export function noSuchFile(): Refusal {
  return new Refusal('NOT_FOUND', 'The unit has no such file.');
}
