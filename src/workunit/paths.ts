// The one place that knows where things are in an instance's directory and in a unit's. docs/storage.md describes it.
import { CLIENT_CONFIG, checkpointName, DEFAULT_LAYOUT, type Layout, STDERR, STDOUT } from '../box/names.js';

export const OURS = '.dcapi';
export const ATTEMPTS = '_dcapi_attempts';
export const STDIN = '_dcapi_stdin.txt';
export const SERIALIZED = 'dc_serialized.txt';
/** Where a job's last file transfer leaves what the relay could not hand over while the job ran. */
export const RETURNED = '_dcapi_returned';
/** The relay's copy of the checkpoint and the unfinished outputs, which goes out again after an eviction. */
export const CARRY = '_dcapi_carry';
export const RELAY_MANIFEST = '_dcapi_relay.conf';

const UUID = '[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}';
export const UNIT_ID = new RegExp(`^${UUID}$`);
export const ID_LENGTH = 36;

export class InstancePaths {
  readonly dir: string;

  constructor(
    readonly workingDirectory: string,
    readonly instance: string,
  ) {
    this.dir = `${workingDirectory.replace(/\/$/, '')}/.dcapi-${instance}`;
  }

  file(name: 'format' | 'backend' | 'owners' | 'store' | 'hints' | 'trash' | 'local' | 'relay' | 'leases'): string {
    return `${this.dir}/${name}`;
  }

  shard(id: string): string {
    return `${this.dir}/${id.slice(0, 2)}`;
  }

  unit(id: string): string {
    return `${this.shard(id)}/${id}`;
  }

  unitName(id: string, tag?: string): string {
    return `${this.instance}_${id}${tag === undefined ? '' : `_${tag}`}`;
  }
}

export class UnitPaths {
  readonly layout: Layout;
  readonly ours: string;

  constructor(
    readonly dir: string,
    renamed: Partial<Layout> = {},
  ) {
    this.layout = Object.keys(renamed).length > 0 ? { ...DEFAULT_LAYOUT, ...renamed } : DEFAULT_LAYOUT;
    this.ours = `${dir}/${OURS}`;
  }

  /** An input, an output or another file that the job sees. */
  file(name: string): string {
    return `${this.dir}/${name}`;
  }

  named(key: keyof Layout): string {
    return this.file(this.layout[key]);
  }

  own(name: 'spec.json' | 'name' | 'events' | 'subresults' | 'refused' | 'original' | 'sent'): string {
    return `${this.ours}/${name}`;
  }

  lease(purpose: 'delivery' | 'destroy'): string {
    return `${this.ours}/${purpose}`;
  }

  entry(number: number): string {
    return `${this.ours}/${number}.json`;
  }

  fresh(nonce: string): string {
    return `${this.ours}/fresh.${nonce}`;
  }

  /** The relay creates this as soon as chirp works. */
  relayMark(attempt: number): string {
    return `${this.ours}/relay.${attempt}`;
  }

  returned(attempt: number): string {
    return `${this.ours}/returned.${attempt}`;
  }

  /** Where an attempt's files go when the next one starts. */
  attempt(number: number): string {
    return `${this.dir}/${ATTEMPTS}/${number}`;
  }
}

/** The names that an input or output cannot have. */
export function isReserved(name: string, layout: Layout): boolean {
  return name.startsWith('_dcapi_') || name.startsWith('_condor_') || name === OURS || ownNames(layout).includes(name);
}

export function ownNames(layout: Layout): string[] {
  const { CheckpointFile: _stem, ...whole } = layout;
  const checkpoints = [checkpointName(layout, 'creating'), checkpointName(layout, 'finished')];
  return [...Object.values(whole), ...checkpoints, CLIENT_CONFIG, STDOUT, STDERR, SERIALIZED];
}
