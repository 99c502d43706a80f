// What a key means: the id that it gives, and when two specs under it are the same work.
import { DcapiError } from '../errors.js';
import { sha256 } from '../support/crypto.js';
import { hashOf } from './digest.js';
import { quoted } from './spec.js';
import type { StoredSpec } from './stored.js';

/** A name-based UUID of version 8 (RFC 9562). */
export function idOfKey(instance: string, key: string): string {
  const hex = sha256().update(`${instance}/${key}`).digest('hex');
  const variant = '89ab'[Number.parseInt(hex.charAt(16), 16) % 4];
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

/** Leaves out where copies came from, and what PATH found: a project that has moved is the same work. */
export function fingerprintOf(spec: StoredSpec, written: string | undefined): string {
  const byName = <T extends readonly [string, ...unknown[]]>(pairs: T[]): T[] =>
    pairs.toSorted(([a], [b]) => (a < b ? -1 : 1));
  const { name, source } = spec.executable;
  const inputs = spec.inputs.map(({ name, mode, source }) => [name, mode, mode === 'copy' ? '' : source] as const);
  const { tag, meta, client, args, stdin, priority, resources, retries, timeLimit } = spec;
  const parts = [
    name ? `./${name}` : (written ?? source),
    byName(inputs),
    spec.outputs.toSorted(),
    byName(spec.env),
    byName(spec.condor),
  ];
  const sortKeys = (_: string, value: unknown): unknown =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(byName(Object.entries(value)))
      : value;
  return hashOf(
    JSON.stringify([parts, tag, meta, client, args, stdin, priority, resources, retries, timeLimit], sortKeys),
  );
}

/** `unit` is the name of the unit that has the key. Without it, both specs are of one call. */
export function checkSameWork(spec: StoredSpec, earlier: StoredSpec, unit?: string): void {
  const digests = new Map(earlier.digests);
  const changed = spec.digests.find(([name, digest]) => digests.get(name) !== digest)?.[0];
  if (spec.fingerprint === earlier.fingerprint && changed === undefined) return;
  const fields = [
    'args',
    'env',
    'outputs',
    'stdin',
    'tag',
    'meta',
    'client',
    'priority',
    'resources',
    'retries',
    'timeLimit',
    'condor',
    'inputs',
    'executable',
  ] as const;
  const field = fields.find((name) => JSON.stringify(spec[name]) !== JSON.stringify(earlier[name]));
  const difference =
    spec.fingerprint === earlier.fingerprint ? `other content in ${changed}` : `a spec that differs in ${field}`;
  const [where, advice] = unit
    ? [`belongs to ${unit}, made with`, 'Use another key, or destroy that unit.']
    : ['is given twice, with', 'Give each its own key.'];
  throw new DcapiError('KEY_CONFLICT', `The key ${quoted(spec.key ?? '')} ${where} ${difference}. ${advice}`, { unit });
}
