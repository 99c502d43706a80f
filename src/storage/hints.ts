// Hint logs only say where to look, so losing one costs time and nothing else. Each day has one for the jobs of each
// back end, and one where processes note the batches whose journals they have written to.
import fs from 'node:fs';
import type { BackendName } from '../model/schema.js';
import { listDir, lstat, readText, unlink } from '../support/files.js';
import { AppendedBytes } from '../userlog/appended.js';
import type { UserLogEvent } from '../userlog/event.js';
import { UserLogReader } from '../userlog/reader.js';
import type { InstancePaths } from './paths.js';

const NOTES = 'batches';

export interface HintListener {
  batch(number: number): void;
  job(backend: string, event: UserLogEvent): void;
}

export class Hints {
  readonly dir: string;

  constructor(paths: InstancePaths) {
    this.dir = paths.file('hints');
  }

  jobLog(backend: BackendName): string {
    return this.#today(backend);
  }

  note(batches: number[]): void {
    try {
      if (batches.length > 0) fs.appendFileSync(this.#today(NOTES), `${batches.join('\n')}\n`);
    } catch {
      // Polling finds the change.
    }
  }

  /** Returns a function that tells the listener of all that has been written since its last call, or since this one. */
  reader(listener: HintListener): () => void {
    let readers = new Map(
      listDir(this.dir).map((name) => [name, this.#open(name, listener, lstat(`${this.dir}/${name}`))]),
    );
    return () => {
      readers = new Map(listDir(this.dir).map((name) => [name, readers.get(name) ?? this.#open(name, listener)]));
      for (const read of readers.values()) read();
    };
  }

  /** Deletes the logs of each day whose batches have no running unit. */
  tidy(hasRunningUnits: (batch: number) => boolean): void {
    const names = listDir(this.dir);
    for (const day of new Set(names.map((name) => name.split('.')[0]))) {
      const batches = new Set(readText(`${this.dir}/${day}.${NOTES}`)?.match(/\d+/g)?.map(Number).reverse());
      if ([...batches].some(hasRunningUnits)) continue;
      for (const name of names) if (name.startsWith(`${day}.`)) unlink(`${this.dir}/${name}`);
    }
  }

  #today(kind: string): string {
    return `${this.dir}/${new Date().toISOString().slice(0, 10)}.${kind}`;
  }

  #open(name: string, listener: HintListener, skip?: fs.Stats): () => void {
    const [file, kind = ''] = [`${this.dir}/${name}`, name.split('.')[1]];
    const from = skip && { inode: skip.ino, offset: skip.size };
    if (kind !== NOTES) {
      const reader = new UserLogReader(file, from);
      return () => {
        for (const event of reader.read()) listener.job(kind, event);
      };
    }
    const appended = new AppendedBytes(file, from);
    let rest = '';
    const take = (bytes: Buffer): void => {
      const lines = (rest + bytes.toString('latin1')).split('\n');
      rest = lines.pop() ?? '';
      for (const line of new Set(lines)) if (/^\d+$/.test(line)) listener.batch(Number(line));
    };
    return () => appended.read(take, () => (rest = ''));
  }
}
