import type { Context } from '../context.js';

/** Work that comes back after a pause of its own choosing, and never overlaps itself. */
export class Chore {
  #running: Promise<void> | undefined;
  #due = 0;

  constructor(
    private readonly context: Context,
    private readonly what: string,
    private readonly work: () => Promise<number>,
  ) {}

  runIfDue(): Promise<void> | undefined {
    if (this.#running || Date.now() < this.#due) return this.#running;
    this.#due = Number.POSITIVE_INFINITY;
    const work = this.work().then((pause) => this.dueWithin(pause));
    this.#running = this.context.background(this.what, work).then(() => {
      if (this.#due === Number.POSITIVE_INFINITY)
        this.dueWithin(this.context.config.setting('ReconcileInterval') * 1000);
      this.#running = undefined;
    });
    return this.#running;
  }

  dueWithin(ms: number): void {
    this.#due = Math.min(this.#due, Date.now() + ms);
  }
}
