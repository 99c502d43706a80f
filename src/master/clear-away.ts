import { asStorageError, hasErrno } from '../errors.js';
import { lstat, readText, rename } from '../support/files.js';
import { type Lease, takeLease } from '../workunit/lease.js';
import { nonce } from '../workunit/owner.js';
import { UnitPaths } from '../workunit/paths.js';
import type { UnitRecord } from '../workunit/record.js';
import type { Context } from './context.js';

/**
 * Frees the place of a destroyed unit, or without `record` of a damaged one: its directory is deleted, or moved aside
 * if its files are to be left. False if another process is doing that just now.
 */
export async function clearAway({ instance, store }: Context, id: string, record?: UnitRecord): Promise<boolean> {
  const paths = new UnitPaths(instance.paths.unit(id));
  let lease: Lease | undefined;
  try {
    // Of two processes at this, the slower could otherwise delete a new unit with the same key.
    lease = takeLease(instance.owners, paths.lease('destroy'));
    if (!lease) return false;
  } catch (error) {
    // A full disk is a good reason to destroy units.
    if (record && !lstat(paths.dir)) return true;
    if (record && !hasErrno(error, 'ENOSPC', 'EDQUOT', 'ENOENT')) throw asStorageError(error);
  }
  try {
    if (record && !readText(paths.own('spec.json'))?.includes(`"nonce":"${record.spec.nonce}"`)) return true;
    if (record?.history.destroyed?.leaveFiles) return rename(paths.dir, `${paths.dir}.left.${nonce()}`);
    await instance.discard(paths.dir);
    store.prune(record?.digests.filter(([name]) => name === record.spec.executable.name).map(([, digest]) => digest));
    return true;
  } catch (error) {
    throw asStorageError(error);
  } finally {
    lease?.release();
  }
}
