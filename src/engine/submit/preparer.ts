// Gets units ready for the queue, and makes sure that they would survive a power cut before their jobs may start.
import { type Backend, type BundlePlace, type PreparedJob, SchedulerError } from '../../backends/backend.js';
import { snapshotsOf } from '../../catalog/summarize.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { hasCode } from '../../errors.js';
import type { Job } from '../../model/schema.js';
import { changedVerdict } from '../../model/verdict.js';
import type { Instance } from '../../storage/instance.js';
import type { Snapshots } from '../../storage/snapshots.js';
import { stat } from '../../support/files.js';
import type { JournalWriter } from '../journal-writer.js';
import type { UnitFiles } from '../unit-files.js';
import { requestForUnit } from './job-request.js';
import { isImported, type MemberDirectories } from './member-directories.js';
import { prepareAttempt } from './prepare-attempt.js';
import type { SubmitRequest } from './submit-request.js';

export interface Ready {
  request: SubmitRequest;
  job: PreparedJob;
  bundle: BundlePlace | undefined;
  facts: Pick<Job, 'logStart' | 'home' | 'launched'>;
}

export class Preparer {
  constructor(
    private readonly instance: Instance,
    readonly directories: MemberDirectories,
    private readonly files: UnitFiles,
    private readonly snapshots: Snapshots,
    private readonly writer: JournalWriter,
  ) {}

  /** Undefined if the request has been answered instead. Only a scheduler's trouble is thrown. */
  async prepare(backend: Backend, request: SubmitRequest, bundle: BundlePlace | undefined): Promise<Ready | undefined> {
    const { unit, attempt } = request;
    try {
      if (request.answered) return undefined;
      const transfer = bundle?.transfer ?? (await backend.transfers(unit.spec));
      const hasOldCopies = isImported(unit);
      const changed = this.files.isIncomplete(unit, transfer) ? await this.files.complete(unit, transfer) : [];
      if (changed.length > 0) request.end(changedVerdict(changed));
      // If another process has taken the attempt over, its job may be running in the directory by now.
      unit.refresh();
      if (!request.isOurs()) return void request.succeed('busy');
      const resumes =
        !(bundle && this.directories.isMaking(unit)) && (await prepareAttempt(this.instance, unit, hasOldCopies));
      const job = backend.prepare(Object.assign(requestForUnit(unit, attempt, resumes), { bundle }), transfer);
      const log = attempt > 1 || hasOldCopies ? stat(unit.paths.named('CondorLog')) : undefined;
      const logStart = log?.size ? { inode: log.ino, offset: log.size } : undefined;
      return { request, job, bundle, facts: { logStart, home: this.instance.home, launched: true } };
    } catch (error) {
      if (error instanceof SchedulerError) throw error;
      if (hasCode(error, 'BAD_SPEC')) request.guard(() => request.refuse(error));
      else request.fail(error);
      return undefined;
    }
  }

  /** After a power cut, no job may have run that its unit's journal does not know. */
  async makeDurable(units: UnitRecord[]): Promise<void> {
    await this.snapshots.sync(snapshotsOf(units));
    await this.writer.sync(units);
  }
}
