import { DcapiError, hasCode, messageOf } from '../errors.js';

function abortError(signal: AbortSignal): DcapiError {
  const cause: unknown = signal.reason;
  if (hasCode(cause, 'CLOSED', 'ABORTED')) return cause;
  return new DcapiError('ABORTED', `The call was aborted by its signal: ${messageOf(cause)}`, { cause });
}

function checkSignal(signal: AbortSignal | undefined): void {
  if (signal && typeof signal.addEventListener !== 'function')
    throw new DcapiError('BAD_ARGUMENT', 'signal must be an AbortSignal, such as the `signal` of an AbortController.');
}

export function throwIfAborted(signal: AbortSignal | undefined): void {
  checkSignal(signal);
  if (signal?.aborted) throw abortError(signal);
}

// Thousands of calls may share a signal, and an EventTarget gets slow, and warns, with a listener for each.
const listeners = new WeakMap<AbortSignal, Set<(error: DcapiError) => void>>();

/** Calls `listener` when the signal aborts, soon if it already has. Returns a function that takes the listener off. */
export function onAbort(signal: AbortSignal | undefined, listener: (error: DcapiError) => void): () => void {
  if (!signal) return () => {};
  checkSignal(signal);
  const all = listeners.get(signal) ?? new Set();
  const fire = (): void => {
    for (const each of all) if (all.delete(each)) each(abortError(signal));
  };
  if (!listeners.has(signal)) signal.addEventListener('abort', fire, { once: true });
  listeners.set(signal, all);
  if (signal.aborted) queueMicrotask(fire);
  all.add(listener);
  return () => all.delete(listener);
}

/** Stops waiting for `work` when the signal aborts; the work itself goes on. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject).finally(onAbort(signal, reject));
  });
}

export async function sleep(ms: number, signal?: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const passed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, Math.max(0, Math.min(ms, 2 ** 31 - 1)));
  });
  await abortable(passed, signal).finally(() => clearTimeout(timer));
}

/** Waits for `work`, but aborts it, with no error, once `ms` have passed. */
export async function atMost(
  ms: number,
  signal: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<unknown>,
): Promise<void> {
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(), Math.max(0, ms));
  const off = onAbort(signal, () => stop.abort());
  try {
    await work(stop.signal);
  } catch (error) {
    if (!hasCode(error, 'ABORTED')) throw error;
    throwIfAborted(signal);
  } finally {
    clearTimeout(timer);
    off();
  }
}

export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/** Keeps a long loop from starving timers and I/O: when a turn is `due`, the loop awaits `turn`. */
export class Pace {
  #until: number;

  constructor(private readonly ms: number = 10) {
    this.#until = performance.now() + ms;
  }

  get due(): boolean {
    return performance.now() >= this.#until;
  }

  async turn(): Promise<void> {
    await nextTurn();
    this.#until = performance.now() + this.ms;
  }
}

/** Runs `visit` on each item, at a `Pace`. */
export async function paced<T>(items: Iterable<T>, visit: (item: T) => unknown): Promise<void> {
  const pace = new Pace();
  for (const item of items) {
    const outcome = visit(item);
    if (outcome instanceof Promise) await outcome;
    if (pace.due) await pace.turn();
  }
}

/** Lets a loop sleep until someone has work for it. A ring while it is awake is kept for its next wait. */
export class Bell {
  #rung = false;
  #wake: (() => void) | undefined;

  ring(): void {
    this.#rung = true;
    this.#wake?.();
  }

  async wait(ms: number, signal?: AbortSignal): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    const rung = new Promise<void>((resolve) => {
      this.#wake = resolve;
      if (this.#rung) resolve();
      else timer = setTimeout(resolve, Math.max(0, ms));
    });
    await abortable(rung, signal).finally(() => clearTimeout(timer));
    this.#rung = false;
    throwIfAborted(signal);
  }
}

/** Milliseconds on a clock that nobody can set. Every pause and deadline uses it. */
export function now(): number {
  return performance.now();
}
