import { AppendedBytes, type FilePosition } from './appended.js';
import type { UserLogEvent } from './event.js';
import { UserLogParser } from './parse.js';

/** Reads a user log's new, complete events on demand. A missing log has no events. */
export class UserLogReader {
  readonly #bytes: AppendedBytes;
  #parser = new UserLogParser();

  constructor(file: string, from?: FilePosition) {
    this.#bytes = new AppendedBytes(file, from);
  }

  /** `onRestart` is called before the events of a log that is read from its start. */
  read(onRestart?: () => void): UserLogEvent[] {
    const batches: UserLogEvent[][] = [];
    this.#bytes.read(
      (bytes) => batches.push(this.#parser.push(bytes)),
      () => {
        this.#parser = new UserLogParser();
        onRestart?.();
      },
    );
    // `concat` copies whole arrays at once, and is much faster than `flat`.
    return ([] as UserLogEvent[]).concat(...batches);
  }
}
