import pLimit from 'p-limit';
import type { Backends } from '../../backends/backends.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import type { Config } from '../../config/config.js';
import { hasCode, hasErrno } from '../../errors.js';
import { Removal } from '../../model/verdict.js';
import { throwIfAborted } from '../../support/time.js';
import type { Housekeeping } from '../housekeeping.js';
import type { JournalWriter } from '../journal-writer.js';
import type { StatusSync } from '../status-sync.js';
import type { OldJobs } from '../submit/old-jobs.js';
import type { Commands } from './commands.js';
import type { Directories } from './directories.js';

export class Destroyer {
  // So that thousands of calls at once do not hold as many open directories.
  readonly #limit = pLimit(8);

  constructor(
    private readonly config: Config,
    private readonly sync: StatusSync,
    private readonly writer: JournalWriter,
    private readonly commands: Commands,
    private readonly backends: Backends,
    private readonly oldJobs: OldJobs,
    private readonly directories: Directories,
    private readonly housekeeping: Housekeeping,
  ) {}

  /** `find` gives the unit, or nothing once it is gone. Destroying a unit that is gone does nothing. */
  async destroy(find: () => UnitRecord | undefined, signal: AbortSignal): Promise<void> {
    for (;;) {
      const running = await this.#limit(() => this.#destroyIfEnded(find(), signal));
      if (!running) break;
      await this.commands.cancel(running, signal).catch((error: unknown) => {
        if (!hasCode(error, 'NOT_FOUND', 'DAMAGED')) throw error;
      });
    }
    if (this.#limit.activeCount + this.#limit.pendingCount === 0) await this.housekeeping.pruneIfDue();
  }

  /** Returns the unit if it is still running. */
  async #destroyIfEnded(unit: UnitRecord | undefined, signal: AbortSignal): Promise<UnitRecord | undefined> {
    throwIfAborted(signal);
    if (!unit) return undefined;
    const state = this.sync.load(unit, true)?.status.state;
    // Its job may have ended, with no room on the disk for the verdict.
    const hasEnded = (): boolean => state === undefined || state === 'unknown' || !unit.attempt;
    if (state === 'unknown' && (unit.damage || !unit.log.end)) await this.#removeJobsOf(unit, signal);
    const leaveFiles = state !== undefined && !unit.damage && this.config.setting('LeaveFiles', unit.spec.client);
    // From this entry on, no other process can start a job in the directory.
    const journal = (): UnitRecord[] =>
      this.writer.updateAll([unit], () => hasEnded() && { type: 'destroyed', leaveFiles });
    try {
      if (hasEnded())
        await this.directories.freeId(
          unit,
          signal,
          () => journal() && (unit.isDestroyed || hasEnded()) && !unit.leavesFiles,
        );
      if (!unit.isDestroyed) return unit;
    } catch (error) {
      if (!(hasCode(error, 'STORAGE') && hasErrno(error.cause, 'ENOSPC', 'EDQUOT')) || leaveFiles) throw error;
      // A unit without its directory counts as gone, and deleting that may make room for the entry.
      await this.directories.deleteFiles(unit);
      await Promise.resolve()
        .then(journal)
        .catch(() => {});
    }
    this.housekeeping.noteDestroyed(unit.batch.number);
    return undefined;
  }

  /** Only the queue can tell whether a damaged unit has a job. */
  async #removeJobsOf({ id }: UnitRecord, signal: AbortSignal): Promise<void> {
    const { backend } = this.backends.choose();
    const jobs = (await backend.queue('all', signal)).filter(({ unit }) => unit === id);
    if (jobs.length === 0) return;
    await backend.remove(jobs, Removal.cancel, 'all', signal);
    await this.oldJobs.awaitGone(backend, jobs, signal);
  }
}
