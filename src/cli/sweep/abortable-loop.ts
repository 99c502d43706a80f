import { paced, throwIfAborted } from '../../support/time.js';

/** A loop that lets the handlers of `--timeout` and Ctrl-C run, and stops when they abort the signal. */
export function forEachAbortable<T>(
  items: Iterable<T>,
  signal: AbortSignal | undefined,
  visit: (item: T) => void,
): Promise<void> {
  return paced(items, (item) => {
    throwIfAborted(signal);
    visit(item);
  });
}
