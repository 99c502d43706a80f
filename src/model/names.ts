// The names in a unit's directory that are dcapi's own. Those that clients know are in box/names.ts.
import { CLIENT_CONFIG, checkpointName, DEFAULT_LAYOUT, type Layout, STDERR, STDOUT } from '../box/names.js';

export const OURS = '.dcapi';
export const ATTEMPTS = '_dcapi_attempts';
export const STDIN = '_dcapi_stdin.txt';
export const SERIALIZED = 'dc_serialized.txt';
/** The start of the name of the folder that a job's last file transfer brings. */
export const RETURNED = '_dcapi_returned';
/** The launcher's record, when it has been transferred. */
export const RUN_RECORD = '_dcapi_run';
/** The relay's copy of the checkpoint and the unfinished outputs, which goes out again after an eviction. */
export const CARRY = '_dcapi_carry';
/** The files that changed in a shared directory while the job ran there, each after its size and time. */
export const WRITTEN = '_dcapi_written';
export const PLAN = '_dcapi_plan';

export const UNIT_ID = /^[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}$/;
export const ID_LENGTH = 36;

export function layoutOf(renamed: Partial<Layout>): Layout {
  return Object.keys(renamed).length > 0 ? { ...DEFAULT_LAYOUT, ...renamed } : DEFAULT_LAYOUT;
}

/** The names that an input or output cannot have. */
export function isReserved(name: string, layout: Layout): boolean {
  return name.startsWith('_dcapi_') || name.startsWith('_condor_') || name === OURS || ownNames(layout).includes(name);
}

export function ownNames(layout: Layout): string[] {
  const { CheckpointFile: _stem, ...whole } = layout;
  const checkpoints = [checkpointName(layout, 'creating'), checkpointName(layout, 'finished')];
  return [...Object.values(whole), ...checkpoints, CLIENT_CONFIG, STDOUT, STDERR, SERIALIZED];
}
