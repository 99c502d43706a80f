// Reads what a job that has ended left in its unit's directory.
import { lettersSaying } from '../box/box.js';
import { listDir, readEnd, stat } from '../support/files.js';
import type { Attempt } from './history.js';
import { takeReturned } from './inbox.js';
import { isReserved, type UnitPaths } from './paths.js';
import { isUntouched } from './stage.js';
import { filesOf } from './status.js';
import type { StoredSpec } from './stored.js';
import type { LeftBehind } from './verdict.js';

const STDERR_TAIL_BYTES = 2048;

export function leftBehind(spec: StoredSpec, paths: UnitPaths, attempt: Attempt, failed: boolean): LeftBehind {
  // A listing makes an NFS client drop what it remembers about files that were not there.
  const names = listDir(paths.dir);
  if (attempt.job?.transfer) takeReturned(paths, attempt.number);
  const written = (name: string): boolean =>
    stat(paths.file(name)) !== undefined &&
    !(spec.inputs.some((input) => input.name === name) && isUntouched(paths.file(name)));
  const missing = spec.outputs.filter((name) => !written(name));
  const { stderr } = filesOf(attempt, { paths, archived: [] });
  return {
    acknowledged: lettersSaying(paths.named('SystemMessageBox'), 'acknowledge', 'suspending').length > 0,
    outputs: spec.adopted ? jobFiles(spec, paths, names) : spec.outputs.filter((name) => !missing.includes(name)),
    missing,
    stderrTail: failed || missing.length > 0 ? readEnd(stderr, STDERR_TAIL_BYTES) : undefined,
  };
}

/** The inputs and outputs of a unit of the C master, as far as they can be told: all that is not ours. */
export function jobFiles(spec: StoredSpec, paths: UnitPaths, names: string[] = listDir(paths.dir)): string[] {
  return names.filter((name) => !isReserved(name, paths.layout) && name !== spec.executable.name).sort();
}
