// Gathers requests to submit into batches, and tries each batch with backoff.
import type { Backend } from '../../backend/backend.js';
import { groupBy } from '../../support/collections.js';
import { nextTurn, onAbort, sleep, throwIfAborted } from '../../support/time.js';
import type { UnitRecord } from '../../workunit/record.js';
import type { Cause } from '../../workunit/stored.js';
import { withBackoff } from '../backoff.js';
import type { Context } from '../context.js';
import type { Recovery } from '../upkeep/recovery.js';
import { SubmitCall } from './call.js';
import { Room } from './room.js';
import { type Outcome, Ticket } from './ticket.js';

/** The schedd answers nobody else during a call, and the time for each job grows with the size of the call. */
export const BATCH = 500;
/** Batches are prepared, queued and released side by side. */
export const MAX_ACTIVE = 4;
// Fewer than this wait for the calls under way to end.
const WORTH_A_CALL = 100;
const BUSY_POLL_MS = 100;

export class Submitter {
  readonly #room: Room;
  readonly #waiting: Ticket[] = [];
  #active = 0;
  #scheduled = false;

  constructor(
    private readonly context: Context,
    private readonly recovery: Recovery,
  ) {
    this.#room = new Room(context);
  }

  /** Resolves when the attempt has its job or waits its turn, whichever process brought that about. */
  async start(record: UnitRecord, attempt: number, cause: Cause, signal?: AbortSignal): Promise<void> {
    while ((await this.#request(new Ticket(record, attempt, cause), signal)) === 'busy')
      await sleep(BUSY_POLL_MS, signal);
  }

  /** Tries once to submit an open attempt that nobody is submitting. */
  takeUp(record: UnitRecord): Promise<Outcome> {
    return this.#request(new Ticket(record, record.history.attempts.length, undefined));
  }

  async #request(ticket: Ticket, signal?: AbortSignal): Promise<Outcome> {
    const signals = [signal, this.context.closing];
    for (const each of signals) throwIfAborted(each);
    const listeners = signals.map((each) => onAbort(each, (error) => ticket.fail(error)));
    this.#waiting.push(ticket);
    this.#schedule();
    try {
      return await ticket.outcome;
    } finally {
      for (const off of listeners) off();
    }
  }

  // Requests gather while a call is under way, so a burst of single submits shares a few calls.
  #schedule(): void {
    if (this.#scheduled) return;
    this.#scheduled = true;
    void nextTurn().then(() => {
      this.#scheduled = false;
      while (this.#waiting.length > 0 && this.#active < (this.#waiting.length < WORTH_A_CALL ? 1 : MAX_ACTIVE)) {
        void this.context.background('Cannot clean up after a submit', this.#run(this.#waiting.splice(0, BATCH)));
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

  async #run(tickets: Ticket[]): Promise<void> {
    // A job that a dead process left on hold may be the very one that is being asked for.
    await this.#whileActive(() => this.recovery.run());
    const work = tickets.flatMap((ticket) => {
      const backend = ticket.guard(() => ticket.record.refresh() && ticket.hasWork() && this.#backendOf(ticket.record));
      return backend ? [{ ticket, backend }] : [];
    });
    const calls = groupBy(work, ({ ticket, backend }) => `${backend.name} ${ticket.cause === undefined}`);
    await Promise.all(
      [...calls.values()].map((members) =>
        this.#call(
          members[0].backend,
          members.map(({ ticket }) => ticket),
        ),
      ),
    );
  }

  #backendOf({ history }: UnitRecord): Backend {
    this.context.instance.make();
    return this.context.backends.chooseForSubmit(history.attempts.findLast(({ job }) => job)?.job?.backend);
  }

  async #call(backend: Backend, tickets: Ticket[]): Promise<void> {
    const { context } = this;
    const call = new SubmitCall(context, backend, tickets, this.#room);
    const unwanted = new AbortController();
    void Promise.allSettled(tickets.map(({ outcome }) => outcome)).then(() => unwanted.abort());
    const retries = tickets[0]?.cause ? context.config.setting('SubmitRetry') : 0;
    try {
      await withBackoff(context, retries, unwanted.signal, () => this.#whileActive(() => call.try(unwanted.signal)));
    } catch (error) {
      for (const ticket of tickets) ticket.fail(error);
    }
    await call.end();
  }
}
