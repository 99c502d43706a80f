import type { Log } from '../config/logger.js';
import { asStorageError, DcapiError, hasCode, messageOf } from '../errors.js';
import { now } from '../support/time.js';

const GRACE_MS = 5000;
const REPEAT_WARNING_MS = 600_000;

/** The time from a master's opening to its closing: its signals, its background work and its log. */
export class Lifetime {
  readonly #closing = new AbortController();
  readonly #closed = new AbortController();
  readonly #background = new Set<Promise<void>>();
  readonly #warned = new Map<string, number>();

  constructor(readonly log: Log) {}

  /** Ends all waiting. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Ends cleaning up, a few seconds after `closing`. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** For work that no caller waits for, so its failure is a warning. */
  background(what: string, work: Promise<unknown>): Promise<void> {
    return this.finishBeforeClose(work.catch((error: unknown) => this.warn(what, error)));
  }

  /** Resolves when the work has ended, well or not. */
  finishBeforeClose(work: Promise<unknown>): Promise<void> {
    const done: Promise<void> = Promise.allSettled([work]).then(() => void this.#background.delete(done));
    this.#background.add(done);
    return done;
  }

  /** A trouble that lasts is reported once in ten minutes. */
  warn(what: string, error: unknown): void {
    const last = this.#warned.get(what);
    if (hasCode(error, 'CLOSED', 'ABORTED') || (last !== undefined && now() - last < REPEAT_WARNING_MS)) return;
    this.#warned.set(what, now());
    this.log('warning', `${what}: ${messageOf(asStorageError(error))}`);
  }

  async close(): Promise<void> {
    const reason = new DcapiError(
      'CLOSED',
      'This master has been closed. Its units go on; open another to reach them.',
    );
    this.#closing.abort(reason);
    const timer = setTimeout(() => this.#closed.abort(reason), GRACE_MS);
    while (this.#background.size > 0) await Promise.all(this.#background);
    clearTimeout(timer);
  }
}
