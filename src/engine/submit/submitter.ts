// Gathers requests to submit into batches, and tries each batch with backoff.
import type { Backend } from '../../backends/backend.js';
import type { Backends } from '../../backends/backends.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { unitsPerCall } from '../../model/bundle-sizes.js';
import type { Cause } from '../../model/schema.js';
import { groupBy } from '../../support/collections.js';
import { nextTurn, onAbort, sleep, throwIfAborted } from '../../support/time.js';
import type { Backoff } from '../backoff.js';
import type { Gate } from '../dependencies/gate.js';
import type { JournalWriter } from '../journal-writer.js';
import type { Lifetime } from '../lifetime.js';
import type { Recovery } from '../supervisor/recovery.js';
import { BATCH, type SubmitBatch } from './submit-batch.js';
import { allAnswered, type Outcome, SubmitRequest } from './submit-request.js';

/** Batches are prepared, queued and released side by side. */
export const MAX_ACTIVE = 4;
// Fewer than this wait for the calls under way to end.
const WORTH_A_CALL = 100;
const BUSY_POLL_MS = 100;

/** How many units one call takes, if they are like this one. */
export function callSize(unit: UnitRecord | undefined): number {
  return unitsPerCall(unit && !unit.damage && !unit.isDestroyed ? unit.history.limits.bundle : undefined, BATCH);
}

export interface UnitAttempt {
  unit: UnitRecord;
  attempt: number;
}

export class Submitter {
  readonly #waiting: SubmitRequest[] = [];
  #active = 0;
  #scheduled = false;

  constructor(
    private readonly backends: Backends,
    private readonly writer: JournalWriter,
    private readonly gate: Gate,
    private readonly recovery: Recovery,
    private readonly backoff: Backoff,
    private readonly lifetime: Lifetime,
    private readonly newBatch: (backend: Backend, requests: SubmitRequest[]) => SubmitBatch,
  ) {}

  /** Resolves when the attempt has its job or waits its turn, whichever process brought that about. */
  async start(unit: UnitRecord, attempt: number, cause: Cause, signal?: AbortSignal): Promise<void> {
    for (const error of await this.startAll([{ unit, attempt }], cause, signal)) throw error;
  }

  /** As `start` of each. Returns the errors of those that have failed. */
  async startAll(attempts: UnitAttempt[], cause: Cause, signal?: AbortSignal): Promise<unknown[]> {
    const errors: unknown[] = [];
    for (let left = attempts; left.length > 0; ) {
      const requests = left.map(({ unit, attempt }) => new SubmitRequest(this.writer, unit, attempt, cause));
      await this.#request(requests, signal);
      for (const { outcome, error } of requests) if (!outcome) errors.push(error);
      left = requests.filter(({ outcome }) => outcome === 'busy');
      if (left.length > 0) await sleep(BUSY_POLL_MS, signal);
    }
    return errors;
  }

  /** Tries once to submit an open attempt that nobody is submitting. */
  async takeUp(unit: UnitRecord): Promise<Outcome> {
    if (this.gate.isClosedFor(unit)) return 'waiting';
    const request = new SubmitRequest(this.writer, unit, unit.history.attempts.length, undefined);
    await this.#request([request]);
    return request.outcome ?? Promise.reject(request.error);
  }

  async #request(requests: SubmitRequest[], signal?: AbortSignal): Promise<void> {
    const signals = [signal, this.lifetime.closing];
    for (const each of signals) throwIfAborted(each);
    const failAll = (error: unknown): void => {
      for (const request of requests) request.fail(error);
    };
    const listeners = signals.map((each) => onAbort(each, failAll));
    for (const request of requests) this.#waiting.push(request);
    this.#schedule();
    await allAnswered(requests);
    for (const off of listeners) off();
  }

  // Requests gather while a call is under way, so a burst of single submits shares a few calls.
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    void nextTurn().then(() => {
      this.#scheduled = false;
      while (this.#waiting.length > 0 && this.#active < (this.#waiting.length < WORTH_A_CALL ? 1 : MAX_ACTIVE)) {
        const some = this.#waiting.splice(0, callSize(this.#waiting[0]?.unit));
        void this.lifetime.background('Cannot clean up after a submit', this.#run(some));
      }
    });
  }

  async #whileActive<T>(work: () => Promise<T>): Promise<T> {
    this.#active += 1;
    try {
      return await work();
    } finally {
      this.#active -= 1;
      this.#schedule();
    }
  }

  async #run(requests: SubmitRequest[]): Promise<void> {
    // A job that a dead process left on hold may be the very one that is being asked for.
    await this.#whileActive(() => this.recovery.run());
    const backends = new Map<SubmitRequest, Backend>();
    const ids = new Set<string>();
    for (const request of requests) {
      const { unit } = request;
      const backend = request.guard(() => unit.refresh() && request.hasWork() && this.#backendOf(unit));
      if (backend && ids.has(unit.id)) request.succeed('busy');
      if (!backend || request.answered) continue;
      ids.add(unit.id);
      backends.set(request, backend);
    }
    const work = [...backends.keys()];
    await this.gate.admit(work);
    const admitted = work.filter(({ answered }) => !answered);
    const calls = [...groupBy(admitted, (request) => backends.get(request) as Backend)].flatMap(([backend, same]) =>
      [...groupBy(same, ({ cause }) => cause === undefined).values()].map((some) => this.#call(backend, some)),
    );
    await Promise.all(calls);
  }

  #backendOf({ history }: UnitRecord): Backend {
    return this.backends.chooseForSubmit(history.attempts.findLast(({ job }) => job)?.job?.backend);
  }

  async #call(backend: Backend, requests: SubmitRequest[]): Promise<void> {
    const batch = this.newBatch(backend, requests);
    const unwanted = new AbortController();
    void allAnswered(requests).then(() => unwanted.abort());
    const retries = requests[0]?.cause ? this.backoff.retries : 0;
    try {
      await this.backoff.run(retries, unwanted.signal, () => this.#whileActive(() => batch.try(unwanted.signal)));
    } catch (error) {
      for (const request of requests) request.fail(error);
    }
    await batch.end();
  }
}
