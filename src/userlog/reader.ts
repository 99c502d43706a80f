import { AppendedBytes, type FilePosition } from './appended.js';
import type { UserLogEvent } from './event.js';
import { UserLogParser } from './parse.js';

/** Reads a user log's new, complete events on demand. A missing log has none. */
export class UserLogReader {
  readonly #bytes: AppendedBytes;
  #parser = new UserLogParser();

  constructor(file: string, from?: FilePosition) {
    this.#bytes = new AppendedBytes(file, from);
  }

  /** `onRestart` is called before the events of a log that is read from its start. */
  read(onRestart?: () => void): UserLogEvent[] {
    const events: UserLogEvent[] = [];
    this.#bytes.read(
      (bytes) => {
        for (const event of this.#parser.push(bytes)) events.push(event);
      },
      () => {
        this.#parser = new UserLogParser();
        onRestart?.();
      },
    );
    return events;
  }
}
