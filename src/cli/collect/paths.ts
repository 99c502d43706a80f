// The names that dcapi uses inside a results folder.
import path from 'node:path';
import { type BytePath, bytePath } from './files.js';

/** The one entry of a results folder that is not a result. */
export const STATE_DIR = '.dcapi-collected';

export class ResultsPaths {
  readonly dir: string;
  /** Holds the lock files too. */
  readonly state: string;
  readonly record: string;
  /** Holds files only while one row is being replaced. */
  readonly work: BytePath;
  /** Takes files that were in the way, and that dcapi did not put there. */
  readonly setAside: string;

  constructor(dir: string) {
    this.dir = path.resolve(dir);
    this.state = path.join(this.dir, STATE_DIR);
    this.record = path.join(this.state, 'rows.jsonl');
    this.work = bytePath(path.join(this.state, 'work'));
    this.setAside = path.join(this.state, 'set-aside');
  }

  result(name: string): BytePath {
    return bytePath(`${this.dir}/${name}`);
  }

  incoming(index: number): BytePath {
    return `${this.work}/new-${index}` as BytePath;
  }

  outgoing(index: number): BytePath {
    return `${this.work}/old-${index}` as BytePath;
  }
}
