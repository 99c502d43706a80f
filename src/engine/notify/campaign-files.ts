// Keeps each tag's notify command after it has run, for a later retry, and how it failed, for `dcapi status`.
import * as v from 'valibot';
import type { Instance } from '../../storage/instance.js';
import type { NotifyRequest } from '../../storage/notify-requests.js';
import { hashOf } from '../../support/crypto.js';
import { listDir, makeDir, readText, replaceFile, unlink } from '../../support/files.js';

const commandSchema = v.object({ tag: v.nullable(v.string()), command: v.string(), cwd: v.string() });
const failureSchema = v.object({ tag: v.nullable(v.string()), reason: v.string() });

export interface NotifyFailure {
  tag: string | null;
  reason: string;
}

type Kind = 'command' | 'failure';

export class CampaignFiles {
  readonly #dir: string;

  constructor(private readonly instance: Instance) {
    this.#dir = instance.paths.file('campaigns');
  }

  commands(): NotifyRequest[] {
    return this.#read('command', commandSchema);
  }

  failures(): NotifyFailure[] {
    return this.#read('failure', failureSchema);
  }

  save(kind: Kind, content: NotifyRequest | NotifyFailure): void {
    makeDir(this.#dir);
    replaceFile(this.#file(kind, content.tag), JSON.stringify(content), this.instance.owners.temporary());
  }

  forget(kind: Kind, tag: string | null): void {
    unlink(this.#file(kind, tag));
  }

  #file(kind: Kind, tag: string | null): string {
    return `${this.#dir}/${hashOf(JSON.stringify(tag))}.${kind}`;
  }

  #read<T>(kind: Kind, schema: v.GenericSchema<unknown, T>): T[] {
    return listDir(this.#dir).flatMap((name) => {
      if (!name.endsWith(kind)) return [];
      const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), readText(`${this.#dir}/${name}`));
      return parsed.success ? [parsed.output] : [];
    });
  }
}
