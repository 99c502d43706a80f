import { now } from '../../support/time.js';
import type { Lifetime } from '../lifetime.js';

const AFTER_FAILURE_MS = 5000;

/** Work that comes back after a pause of its own choosing, and never overlaps itself. */
export class PeriodicTask {
  #running: Promise<void> | undefined;
  #due = 0;

  /** `what` begins the warning if the work fails. The work resolves with its next pause. */
  constructor(
    private readonly lifetime: Lifetime,
    private readonly what: string,
    private readonly work: () => Promise<number>,
    private readonly afterFailureMs: number = AFTER_FAILURE_MS,
  ) {}

  runIfDue(): Promise<void> | undefined {
    if (this.#running || now() < this.#due) return this.#running;
    this.#due = Number.POSITIVE_INFINITY;
    const work = this.work().then((pause) => this.dueWithin(pause));
    this.#running = this.lifetime.background(this.what, work).then(() => {
      if (this.#due === Number.POSITIVE_INFINITY) this.dueWithin(this.afterFailureMs);
      this.#running = undefined;
    });
    return this.#running;
  }

  dueWithin(ms: number): void {
    this.#due = Math.min(this.#due, now() + ms);
  }
}
