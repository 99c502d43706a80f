import type { UnitRecord } from '../../catalog/unit-record.js';
import { asStorageError, DcapiError, messageOf } from '../../errors.js';
import type { Cause, Job, NewEntry, Verdict } from '../../model/schema.js';
import type { JournalWriter } from '../journal-writer.js';

/** `deferred` waits its turn under `MaxQueued`, `waiting` for other units, and `busy` is being submitted by another call. */
export type Outcome = 'done' | 'deferred' | 'waiting' | 'busy';

/** A request that one attempt of a unit should get its job. It decides the journal entries on the way there. */
export class SubmitRequest {
  answered = false;
  /** Once it is answered, it has one of these two. */
  outcome: Outcome | undefined;
  error: unknown;
  #waiters: (() => void)[] | undefined;
  #call: string | undefined;
  #wouldOpen = false;
  /** Only what a request began may be taken back when it fails, because others may have been promised the rest. */
  #opened = false;

  /** Without a `cause`, the request only takes on an attempt that is already open. */
  constructor(
    private readonly writer: JournalWriter,
    readonly unit: UnitRecord,
    readonly attempt: number,
    readonly cause: Cause | undefined,
  ) {}

  /** Never rejects. */
  whenAnswered(): Promise<void> {
    return new Promise((resolve) => {
      if (this.answered) resolve();
      else this.#waiters = [...(this.#waiters ?? []), resolve];
    });
  }

  /** Answers the request unless there is work for it, going by the history as last read. */
  hasWork(): boolean {
    const { attempt: open, history, batch } = this.unit;
    if (!open) {
      const allowed = this.cause === 'submit' ? this.attempt === 1 : this.cause !== undefined;
      if (!allowed || history.attempts.length + 1 !== this.attempt) this.succeed('done');
    } else if (open.job || open.number !== this.attempt) this.succeed('done');
    else if (open.call !== this.#call && batch.instance.calls.isActive(open.call)) this.succeed('busy');
    return !this.answered;
  }

  /** The entry which says that `call` takes the attempt on, or without a call that the attempt waits its turn. */
  assignment(call: string | undefined): NewEntry | undefined {
    const open = this.unit.attempt;
    if (!this.hasWork() || (open && open.call === call)) return undefined;
    this.#wouldOpen = !open;
    return { type: 'submit', attempt: this.attempt, cause: open?.cause ?? this.cause ?? 'submit', call };
  }

  assigned(call: string | undefined, written: boolean): void {
    this.#opened ||= written && this.#wouldOpen;
    this.#call = call;
  }

  /** False once the attempt has been cancelled, withdrawn or taken over. */
  isOurs(): boolean {
    const open = this.unit.attempt;
    return open?.number === this.attempt && !open.job && !open.waiting && open.call === this.#call;
  }

  queued(job: Job): NewEntry | undefined {
    return this.isOurs() ? { type: 'queued', attempt: this.attempt, job } : undefined;
  }

  /** Ends the attempt without a job. */
  end(verdict: Verdict): void {
    this.writer.update(this.unit, () => this.isOurs() && { type: 'ended', attempt: this.attempt, verdict });
  }

  /** The job can never be queued. A suspended unit stays suspended, so that its checkpoint can still be used. */
  refuse(cause: unknown): void {
    const reason = `The job was rejected: ${messageOf(cause)}`;
    if (!(this.#opened && this.cause === 'resume')) this.end({ state: 'aborted', cause: 'rejected', reason });
    const stderr = cause instanceof DcapiError ? cause.stderr : undefined;
    const details = { cause, stderr, unit: this.unit.name };
    this.fail(new DcapiError('SUBMIT_REJECTED', stderr ? 'The job was rejected:' : reason, details));
  }

  succeed(outcome: Outcome): void {
    if (this.answered) return;
    this.answered = true;
    this.outcome = outcome;
    this.#wake();
  }

  fail(error: unknown): void {
    if (this.answered) return;
    this.answered = true;
    try {
      if (this.#opened)
        this.writer.update(this.unit, () => this.isOurs() && { type: 'withdrawn', attempt: this.attempt });
    } catch {
      // The attempt stays open with no live call, and is taken up like one that a crash cut short.
    }
    this.error = asStorageError(error);
    this.#wake();
  }

  /** Runs a step for this unit alone, whose failure does not concern the rest of its batch. */
  guard<T>(step: () => T): T | undefined {
    try {
      return step();
    } catch (error) {
      return void this.fail(error);
    }
  }

  #wake(): void {
    if (this.#waiters) for (const resolve of this.#waiters) resolve();
  }
}

/** Requests come by the thousand and are answered together, so few of them need a promise. */
export async function allAnswered(requests: SubmitRequest[]): Promise<void> {
  for (const request of requests) if (!request.answered) await request.whenAnswered();
}
