import { Bell } from '../support/time.js';
import { watchPaths } from '../support/watch.js';
import type { UserLogEvent } from './event.js';
import { UserLogReader } from './reader.js';

export interface TailOptions {
  signal?: AbortSignal;
  /** Milliseconds between polls, which catch the changes that the file watcher misses. The default is 1000. */
  interval?: number;
}

/** Yields a user log's events from its start, then each new one, until the loop is left or the signal aborts. */
export async function* tailUserLog(file: string, options: TailOptions = {}): AsyncGenerator<UserLogEvent, never> {
  const reader = new UserLogReader(file);
  const bell = new Bell();
  const stop = watchPaths([file], () => bell.ring());
  try {
    for (;;) {
      yield* reader.read();
      await bell.wait(options.interval ?? 1000, options.signal);
    }
  } finally {
    stop();
  }
}
