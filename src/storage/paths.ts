// The one place that knows where things are in an instance's directory and in a unit's. docs/storage.md describes it.
import path from 'node:path';
import type { Layout } from '../box/names.js';
import { isBundleName } from '../model/member.js';
import { layoutOf, OURS } from '../model/names.js';

type InstanceEntry =
  | 'format'
  | 'migrating'
  | 'backend'
  | 'batches'
  | 'bundles'
  | 'owners'
  | 'store'
  | 'hints'
  | 'trash'
  | 'local'
  | 'scripts'
  | 'notify'
  | 'campaigns'
  | 'command-logs'
  | 'supervisor.log'
  | 'leases';

/** The folder that has the directory of a unit or a bundle. */
export function shardOf(id: string): string {
  return isBundleName(id) ? 'bundles' : id.slice(0, 2);
}

export class InstancePaths {
  readonly dir: string;

  constructor(
    readonly workingDirectory: string,
    readonly instance: string,
    dir?: string,
  ) {
    this.dir = dir ?? `${workingDirectory.replace(/\/$/, '')}/.dcapi-${instance}`;
  }

  file(name: InstanceEntry): string {
    return `${this.dir}/${name}`;
  }

  batch(number: number): string {
    return `${this.dir}/batches/${number}`;
  }

  snapshot(id: string): string {
    return `${this.dir}/store/${id}`;
  }

  lease(name: string): string {
    return `${this.dir}/leases/${name}`;
  }

  get supervisorLease(): string {
    return this.lease('supervisor');
  }

  shard(id: string): string {
    return `${this.dir}/${shardOf(id)}`;
  }

  unit(id: string): string {
    return `${this.shard(id)}/${id}`;
  }

  unitName(id: string, tag?: string): string {
    return `${this.instance}_${id}${tag === undefined ? '' : `_${tag}`}`;
  }

  /** How a spec keeps a path that was given as `written`, and is `absolute`. */
  storedSource(written: string, absolute: string): string {
    if (!written.startsWith('/') && absolute === this.workingDirectory) return '.';
    const inside = !written.startsWith('/') && absolute.startsWith(`${this.workingDirectory}/`);
    return inside ? absolute.slice(this.workingDirectory.length + 1) : absolute;
  }

  source(stored: string): string {
    return stored.startsWith('/') ? stored : path.join(this.workingDirectory, stored);
  }
}

export class UnitPaths {
  readonly layout: Layout;

  constructor(
    readonly dir: string,
    renamed: Partial<Layout> = {},
  ) {
    this.layout = layoutOf(renamed);
  }

  get ours(): string {
    return `${this.dir}/${OURS}`;
  }

  /** The launcher's record on a shared file system. It is beside the directory, which the job may empty. */
  get runRecord(): string {
    return `${this.dir}.run`;
  }

  /** What earlier attempts left. It is beside the directory, where a job neither finds nor deletes it. */
  get attempts(): string {
    return `${this.dir}.attempts`;
  }

  /** An input, an output or another file that the job sees. */
  file(name: string): string {
    return `${this.dir}/${name}`;
  }

  named(key: keyof Layout): string {
    return this.file(this.layout[key]);
  }

  own(name: 'events' | 'subresults' | 'refused' | 'sent'): string {
    return `${this.ours}/${name}`;
  }

  /** The relay creates this as soon as chirp works. */
  relayMark(attempt: number): string {
    return `${this.ours}/relay.${attempt}`;
  }
}
