import pLimit from 'p-limit';
import { hasCode, hasErrno } from '../errors.js';
import { sleep, throwIfAborted } from '../support/time.js';
import { UnitRecord } from '../workunit/record.js';
import { Removal } from '../workunit/verdict.js';
import { clearAway } from './clear-away.js';
import type { Context } from './context.js';
import type { Control } from './control.js';
import type { Identity } from './follow/until.js';
import { seeGone } from './submit/old-jobs.js';

export class Destroyer {
  // So that thousands of calls at once hold neither thousands of records nor as many open directories.
  readonly #limit = pLimit(8);

  constructor(
    private readonly context: Context,
    private readonly control: Control,
  ) {}

  /** Destroying a unit that is gone does nothing. */
  async destroy(unit: Identity, signal: AbortSignal | undefined): Promise<void> {
    try {
      for (;;) {
        const running = await this.#limit(() => this.#destroyIfEnded(unit, signal));
        if (!running) break;
        await this.control.cancel(running, signal);
      }
    } catch (error) {
      if (hasCode(error, 'DAMAGED')) await this.#destroyDamaged(unit, signal);
      else if (!hasCode(error, 'NOT_FOUND')) throw error;
    }
    this.context.changed([unit.id]);
  }

  /** Returns the unit's record if it is still running. */
  async #destroyIfEnded({ id, nonce }: Identity, signal: AbortSignal | undefined): Promise<UnitRecord | undefined> {
    const { instance, config } = this.context;
    throwIfAborted(signal);
    const record = UnitRecord.open(instance, id);
    if (nonce && record.spec.nonce !== nonce) return undefined;
    const leaveFiles = config.setting('LeaveFiles', record.spec.client);
    try {
      record.look();
      // From here on, no other process can start a job in the directory.
      if (!record.update(() => (record.attempt ? undefined : { type: 'destroyed', leaveFiles }))) return record;
    } catch (error) {
      const full = hasCode(error, 'STORAGE') && hasErrno(error.cause, 'ENOSPC', 'EDQUOT');
      const ended = !record.attempt || record.log.end !== undefined;
      if (!record.history.destroyed && !(full && ended && !leaveFiles)) throw error;
    }
    if (record.history.destroyed?.leaveFiles) return undefined;
    while (!(await clearAway(this.context, id, record))) await sleep(20, signal);
    return undefined;
  }

  /** Only the queue can tell whether a damaged unit has a job. */
  async #destroyDamaged({ id }: Identity, signal: AbortSignal | undefined): Promise<void> {
    const { context } = this;
    const { backend } = context.backends.choose();
    const jobs = (await backend.queue('all', signal)).filter(({ unit }) => unit === id);
    if (jobs.length > 0) {
      await backend.remove(jobs, Removal.cancel, 'all', signal);
      await seeGone(context, backend, jobs, signal ?? context.closing);
    }
    while (!(await clearAway(context, id))) await sleep(20, signal);
  }
}
