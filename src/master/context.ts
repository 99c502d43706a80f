import { Backends } from '../backend/backends.js';
import type { Config } from '../config/config.js';
import { createLog, type Log } from '../config/logger.js';
import { asStorageError, DcapiError, hasCode, messageOf } from '../errors.js';
import { Digests } from '../workunit/digest.js';
import { Instance } from '../workunit/instance.js';
import { Store } from '../workunit/store.js';
import { Hints } from './follow/hints.js';

const GRACE_MS = 5000;

/** What the parts of one master share. */
export class Context {
  readonly instance: Instance;
  readonly backends: Backends;
  readonly store: Store;
  readonly hints: Hints;
  readonly log: Log;
  readonly digests = new Digests();
  /** Hears of the units that this master changes, sooner than the hint log could tell. */
  onChange: (id: string) => void = () => {};
  readonly #closing = new AbortController();
  readonly #closed = new AbortController();
  readonly #background = new Set<Promise<void>>();
  readonly #warned = new Map<string, number>();

  constructor(
    readonly config: Config,
    onLog?: Log,
  ) {
    this.instance = new Instance(config);
    this.backends = new Backends(this.instance);
    this.store = new Store(this.instance);
    this.hints = new Hints(this.instance.paths);
    this.log = createLog(config, this.instance.paths.workingDirectory, onLog);
    for (const warning of config.warnings) this.log('warning', warning);
  }

  /** Ends all waiting. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  /** Ends cleaning up, a few seconds after `closing`. */
  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  /** Tells every process that follows these units to look at them. */
  changed(ids: string[]): void {
    this.hints.note(ids);
    for (const id of ids) this.onChange(id);
  }

  /** Work that no caller waits for, so its failure is a warning. */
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
    if (hasCode(error, 'CLOSED', 'ABORTED') || Date.now() - (this.#warned.get(what) ?? 0) < 600_000) return;
    this.#warned.set(what, Date.now());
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
    this.instance.owners.leave();
  }
}
