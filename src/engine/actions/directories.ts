// Takes the directories of destroyed units out of the way, so that their ids and keys can be used again.
import type { UnitRecord } from '../../catalog/unit-record.js';
import { asStorageError, hasErrno } from '../../errors.js';
import { ATTEMPTS } from '../../model/names.js';
import type { Instance } from '../../storage/instance.js';
import { type Lease, takeLease } from '../../storage/leases.js';
import { UnitPaths } from '../../storage/paths.js';
import { nonce } from '../../support/crypto.js';
import { lstat, rename, unlink } from '../../support/files.js';
import { sleep } from '../../support/time.js';
import type { JournalWriter } from '../journal-writer.js';

export class Directories {
  constructor(
    private readonly instance: Instance,
    private readonly writer: JournalWriter,
  ) {}

  /**
   * Deletes the unit's files, or moves them aside if they are to be left. `destroy` runs first, and can call that off.
   * The lease keeps a slow process from deleting a new unit with the same key, and shows what a dead one was doing.
   */
  async freeId(unit: UnitRecord, signal?: AbortSignal, destroy: () => boolean = () => true): Promise<void> {
    const lease = await this.#lease(unit, signal);
    try {
      if (!destroy() || (unit.batch.refresh() && unit.isCleared)) return;
      if (unit.leavesFiles) this.#setAside(new UnitPaths(unit.dir));
      else await this.deleteFiles(unit);
      this.writer.clear(unit);
    } catch (error) {
      throw asStorageError(error);
    } finally {
      lease?.release();
    }
  }

  async deleteFiles(unit: UnitRecord): Promise<void> {
    const paths = new UnitPaths(unit.dir);
    unlink(paths.runRecord);
    await this.instance.discard(paths.attempts);
    await this.instance.discard(paths.dir);
  }

  async #lease({ id }: UnitRecord, signal: AbortSignal | undefined): Promise<Lease | undefined> {
    const { owners, paths } = this.instance;
    try {
      for (; ; await sleep(20, signal)) {
        const lease = takeLease(owners, paths.lease(`${id}.destroy`));
        if (lease) return lease;
      }
    } catch (error) {
      // A full disk is a good reason to destroy units.
      if (hasErrno(error, 'ENOSPC', 'EDQUOT')) return undefined;
      throw asStorageError(error);
    }
  }

  #setAside(paths: UnitPaths): void {
    unlink(paths.runRecord);
    if (lstat(paths.attempts) && lstat(paths.file(ATTEMPTS))?.isSymbolicLink()) unlink(paths.file(ATTEMPTS));
    rename(paths.attempts, paths.file(ATTEMPTS));
    rename(paths.dir, `${paths.dir}.left.${nonce()}`);
  }
}
