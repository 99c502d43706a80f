import { asStorageError, DcapiError, messageOf } from '../../errors.js';
import type { UnitRecord } from '../../workunit/record.js';
import type { Cause, Job } from '../../workunit/stored.js';

/** `deferred` waits its turn under `MaxQueued`, and `busy` is in another call's hands. */
export type Outcome = 'done' | 'deferred' | 'busy';

/** A request that one attempt of a unit should get its job, and the journal entries on the way there. */
export class Ticket {
  readonly outcome: Promise<Outcome>;
  settled = false;
  #resolve: (outcome: Outcome) => void = () => {};
  #reject: (error: unknown) => void = () => {};
  #call: string | undefined;
  /** Only what a request began may be taken back when it fails: others may have been promised the rest. */
  #opened = false;

  /** Without a `cause`, the ticket only takes on an attempt that is already open. */
  constructor(
    readonly record: UnitRecord,
    readonly attempt: number,
    readonly cause: Cause | undefined,
  ) {
    this.outcome = new Promise((resolve, reject) => {
      [this.#resolve, this.#reject] = [resolve, reject];
    });
  }

  /** Settles the ticket unless there is work for it, going by the history as last read. */
  hasWork(): boolean {
    const { attempt: open, history, instance } = this.record;
    if (!open) {
      const allowed = this.cause === 'submit' ? this.attempt === 1 : this.cause !== undefined;
      if (!allowed || history.attempts.length + 1 !== this.attempt) this.succeed('done');
    } else if (open.job || open.number !== this.attempt) this.succeed('done');
    else if (open.call !== this.#call && instance.calls.isActive(open.call)) this.succeed('busy');
    return !this.settled;
  }

  /** Journals that `call` takes the attempt on, or without a call that it waits its turn. False if nothing was written. */
  claim(call: string | undefined): boolean {
    let opening = false;
    const written = this.record.updateSoon(() => {
      const open = this.record.attempt;
      if (!this.hasWork() || (open && open.call === call)) return undefined;
      opening = !open;
      return { type: 'submit', attempt: this.attempt, cause: open?.cause ?? this.cause ?? 'submit', call };
    });
    this.#opened ||= written && opening;
    this.#call = call;
    return written;
  }

  isOurs(): boolean {
    const open = this.record.attempt;
    return open?.number === this.attempt && !open.job && open.call === this.#call;
  }

  /** False if the attempt has meanwhile been cancelled, withdrawn or taken over. */
  queue(job: Job): boolean {
    return this.record.updateSoon(() => (this.isOurs() ? { type: 'queued', attempt: this.attempt, job } : undefined));
  }

  /** The job can never be queued. A suspended unit stays suspended, so that its checkpoint can still be used. */
  refuse(cause: unknown): void {
    const reason = `The job was rejected: ${messageOf(cause)}`;
    const verdict = { state: 'aborted', cause: 'rejected', reason } as const;
    if (!(this.#opened && this.cause === 'resume')) {
      this.record.update(() => (this.isOurs() ? { type: 'ended', attempt: this.attempt, verdict } : undefined));
    }
    const stderr = cause instanceof DcapiError ? cause.stderr : undefined;
    this.fail(
      new DcapiError('SUBMIT_REJECTED', stderr ? 'The job was rejected:' : reason, {
        cause,
        stderr,
        unit: this.record.name,
      }),
    );
  }

  succeed(outcome: Outcome): void {
    this.settled = true;
    this.#resolve(outcome);
  }

  fail(error: unknown): void {
    if (this.settled) return;
    this.settled = true;
    try {
      if (this.#opened)
        this.record.update(() => (this.isOurs() ? { type: 'withdrawn', attempt: this.attempt } : undefined));
    } catch {
      // The attempt stays open with no live call, and is taken up like one that a crash cut short.
    }
    this.#reject(asStorageError(error));
  }

  /** Runs a step for this unit alone, whose failure does not concern the rest of its batch. */
  guard<T>(step: () => T): T | undefined {
    try {
      return step();
    } catch (error) {
      return void this.fail(error);
    }
  }
}
