// A file for each notification that has been asked for and not sent. Whoever deletes the file may send it.
import * as v from 'valibot';
import { groupBy } from '../support/collections.js';
import { hashOf, nonce } from '../support/crypto.js';
import { listDir, makeDir, readText, replaceFile, unlink } from '../support/files.js';
import type { Instance } from './instance.js';

const schema = v.object({ tag: v.nullable(v.string()), command: v.string(), cwd: v.string() });

export type NotifyRequest = v.InferOutput<typeof schema>;

export class NotifyRequests {
  readonly #dir: string;

  constructor(private readonly instance: Instance) {
    this.#dir = instance.paths.file('notify');
  }

  /** Replaces an equal request. The file gets a new name, so that a decision about the old one cannot use it up. */
  add(request: NotifyRequest): void {
    const stem = hashOf(JSON.stringify([request.tag, request.command]));
    makeDir(this.#dir);
    const earlier = listDir(this.#dir).filter((name) => name.startsWith(stem));
    replaceFile(`${this.#dir}/${stem}.${nonce()}`, JSON.stringify(request), this.instance.owners.temporary());
    for (const name of earlier) unlink(`${this.#dir}/${name}`);
  }

  any(): boolean {
    return listDir(this.#dir).length > 0;
  }

  /** `copies` are the files of equal requests that were made at the same time. Unreadable files are deleted. */
  list(): (NotifyRequest & { file: string; copies: string[] })[] {
    const groups = groupBy(listDir(this.#dir).sort(), (name) => name.split('.')[0]);
    return [...groups.values()].flatMap((names) => {
      const [file = '', ...copies] = names.map((name) => `${this.#dir}/${name}`);
      const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), readText(file));
      if (!parsed.success) unlink(file);
      return parsed.success ? [{ ...parsed.output, file, copies }] : [];
    });
  }
}
