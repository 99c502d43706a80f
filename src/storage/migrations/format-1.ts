// Reads a unit of format 1, which kept its spec and journal in its own directory, as entries of format 2.
import fs from 'node:fs';
import path from 'node:path';
import * as v from 'valibot';
import type { Config } from '../../config/config.js';
import { DcapiError } from '../../errors.js';
import { applyEntry, limitsOf, newHistory } from '../../model/history.js';
import { OURS } from '../../model/names.js';
import { type Entry, parseEntry, parseStored, type StoredSpec, specEntries } from '../../model/schema.js';
import { currentUmask } from '../../model/spec.js';
import { commandHash } from '../../model/work.js';
import { highest } from '../../support/collections.js';
import { createExclusive, listDir, lstat, readEnd, readText, unlink } from '../../support/files.js';
import { hasMail } from '../inbox.js';
import type { Instance } from '../instance.js';
import { adoptedFiles } from '../legacy/c-unit.js';
import { UnitPaths } from '../paths.js';
import type { OldWork } from './format-1-work.js';

const pairs = v.array(v.tuple([v.string(), v.string()]));
const oldSpec = v.object({
  ...specEntries,
  format: v.literal(1),
  fingerprint: v.optional(v.string()),
  digests: pairs,
  adopted: v.optional(v.boolean()),
});
const oldEntry = v.looseObject({
  type: v.string(),
  at: v.number(),
  again: v.optional(v.boolean()),
  resources: v.optional(specEntries.resources),
  digests: v.optional(pairs),
});

export type OldSpec = v.InferOutput<typeof oldSpec>;
type OldEntry = v.InferOutput<typeof oldEntry>;

/** A process of the old version cannot read this entry, so it takes the unit for damaged and leaves it alone. */
const SEAL = '{"format":2}';

export function isFormat1(dir: string): boolean {
  return lstat(`${dir}/${OURS}/spec.json`) !== undefined;
}

export function oldTagOf(instance: Instance, id: string): string | undefined {
  const stem = instance.paths.unitName(id, '');
  const name = readEnd(`${instance.paths.unit(id)}/${OURS}/name`, 8192);
  return name?.startsWith(stem) ? name.slice(stem.length) : undefined;
}

export async function readFormat1(instance: Instance, config: Config, work: OldWork, id: string): Promise<Entry[]> {
  const dir = instance.paths.unit(id);
  const file = `${dir}/${OURS}/spec.json`;
  const old = parseStored(oldSpec, readText(file) ?? '', file);
  if (old.id !== id) throw new DcapiError('DAMAGED', `${file} is the spec of another unit`);
  const journal = sealAndRead(dir);
  const paths = new UnitPaths(dir, old.layout);
  const { format: _format, fingerprint: _fingerprint, digests: _digests, adopted, ...kept } = old;
  const spec: StoredSpec = { ...kept, umask: currentUmask(), files: [] };

  const entries = convert(spec, journal, paths);
  const history = newHistory(spec);
  for (const entry of entries) applyEntry(history, entry);
  const digests = new Map([old, ...journal].flatMap((each) => each.digests ?? []));
  const { files, uses } = adopted ? { files: [], uses: [] } : await work.filesOf(old, digests, paths, history);
  Object.assign(spec, adopted ? adoptedFiles(config, paths, spec) : { files });
  // Format 1 did not keep the paths as they were typed, so the row goes by the command alone.
  if (spec.key !== undefined) spec.row = commandHash(spec);
  const lastEnd = entries.findLast((entry) => entry.type === 'ended');
  if (lastEnd && uses.length > 0) lastEnd.arguments = uses;

  const at = spec.createdAt;
  return [{ type: 'created', at, spec }, { type: 'mail', at, waiting: hasMail(paths) }, ...entries];
}

function sealAndRead(dir: string): OldEntry[] {
  const entries: OldEntry[] = [];
  for (let number = 1; ; ) {
    const file = `${dir}/${OURS}/${number}.json`;
    const last = highest(listDir(path.dirname(file)).map((name) => Number(/^(\d+)\.json$/.exec(name)?.[1])));
    const json = readText(file);
    if (json === SEAL) return entries;
    if (json === undefined && number < last) throw new DcapiError('DAMAGED', `${file} is missing from the journal`);
    if (json === undefined) createExclusive(file, SEAL);
    else {
      // A power cut empties entries that were not synced. All up to a job's id were.
      const unwritten = /^\0*$/.test(json) && entries.some(({ type }) => type === 'queued');
      if (!unwritten) entries.push(parseStored(oldEntry, json, file));
      number += 1;
    }
  }
}

function convert(spec: StoredSpec, journal: OldEntry[], paths: UnitPaths): Entry[] {
  const limits = limitsOf(spec);
  const entries: Entry[] = [];
  for (const old of journal) {
    if (old.type === 'refreshed') continue;
    if (old.resources) limits.resources = { ...limits.resources, ...old.resources };
    const changes = old.resources
      ? { type: 'limits', limits, raised: true }
      : { again: old.again ? 'retry' : undefined };
    const entry = parseEntry(JSON.stringify({ ...old, ...changes }), `The journal in ${paths.ours}`);
    if (entry.type === 'queued') entry.job.home = homeOf(paths);
    entries.push(entry);
    if (entry.type === 'destroyed') break;
  }
  return entries;
}

/** Where the instance was when the job was submitted. Local jobs have no submit file, and the runner checks those. */
function homeOf(paths: UnitPaths): { path: string } | undefined {
  const dir = /^initialdir = (\/.*)$/m.exec(readText(paths.named('SubmitFile')) ?? '')?.[1];
  return dir ? { path: path.resolve(dir.replaceAll('$(DOLLAR)', '$'), '../..') } : undefined;
}

/** Deletes the records of a unit that has been imported. The spec goes first, or the old version could write again. */
export function removeFormat1Records(dir: string): void {
  unlink(`${dir}/${OURS}/spec.json`);
  for (const name of listDir(`${dir}/${OURS}`)) {
    if (/^(\d+\.json|name|(delivery|destroy)\.\d+)$/.test(name)) unlink(`${dir}/${OURS}/${name}`);
  }
}

/** Where format 1 may have the submitted form of a file, best first. The job may have changed the last. */
export function oldCopiesOf(paths: UnitPaths, name: string): string[] {
  const refreshed = listDir(paths.ours).filter((entry) => entry.startsWith('fresh.'));
  return [...refreshed, 'original'].map((entry) => `${paths.ours}/${entry}/${name}`).concat(paths.file(name));
}

/** For a job that was live during the migration. Format 1 gave this time to an input that is also an output. */
export function isUnwrittenInput(spec: StoredSpec, paths: UnitPaths, name: string): boolean {
  if (!spec.inputs.some((input) => input.name === name)) return false;
  const root = paths.file(name);
  const below = lstat(root)?.isDirectory() ? fs.readdirSync(root, { recursive: true, encoding: 'utf8' }) : [];
  return ['.', ...below].every((entry) => lstat(path.join(root, entry))?.mtimeMs === Date.UTC(2000, 0));
}
