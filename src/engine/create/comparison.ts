// Compares what is asked for with the units that exist. model/work.ts has the rules, and this reads what they need.
import fs from 'node:fs';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { DcapiError } from '../../errors.js';
import { isWrittenByJobs } from '../../model/argument-files.js';
import type { StoredSpec, UnitFile } from '../../model/schema.js';
import { quoted } from '../../model/spec.js';
import { changedFiles, contentOf, differingField } from '../../model/work.js';
import { hashOf } from '../../support/crypto.js';
import type { Plan } from './planner.js';

const LARGEST_COMPARED = 2 ** 28;

/** The paths in arguments that the jobs write. Each plan comes with the units that may be its earlier runs. */
export function writtenPaths(rows: Iterable<[Plan, UnitRecord[]]>): Set<string> {
  const named = new Map<string, { file: UnitFile; units: Set<UnitRecord>; rows: number }>();
  for (const [{ spec }, units] of rows) {
    for (const file of spec.files.filter(({ use }) => use === 'argument')) {
      const known = named.get(file.name) ?? { file, units: new Set(), rows: 0 };
      named.set(file.name, known);
      known.rows += 1;
      if (!known.units.has(units[0] as UnitRecord)) for (const unit of units) known.units.add(unit);
    }
  }
  const written = [...named.values()].filter(({ file, units, rows }) =>
    isWrittenByJobs(file, [...units], rows, (earlier) => hasOnlyGrown(file, earlier)),
  );
  return new Set(written.map(({ file }) => file.name));
}

function hasOnlyGrown({ name, size = 0 }: UnitFile, earlier: UnitFile): boolean {
  if (earlier.size === undefined || size <= earlier.size) return false;
  return size > LARGEST_COMPARED || hashOf(fs.readFileSync(name).subarray(0, earlier.size)) === earlier.digest;
}

/** Throws if the unit that has the plan's key does other work. Without `written`, other content is allowed. */
export function checkSameWork({ spec }: Plan, unit: UnitRecord, written: ReadonlySet<string> | undefined): void {
  const field = differingField(spec, unit.spec);
  const [changed] = written ? changedFiles(spec.files, unit, written) : [];
  if (field === undefined && changed === undefined) return;
  const advice = field
    ? 'Use another key, or destroy that unit.'
    : 'Use another key, destroy that unit, or ask for a rerun.';
  const message = `The key ${quoted(spec.key ?? '')} belongs to ${unit.name}, made with ${difference(field, changed)}. ${advice}`;
  throw new DcapiError('KEY_CONFLICT', message, { unit: unit.name });
}

/** Throws if two specs of one call have the same key, and do different work. */
export function checkSameSpec(spec: StoredSpec, earlier: StoredSpec): void {
  const field = differingField(spec, earlier);
  if (field === undefined && contentOf(spec.files) === contentOf(earlier.files)) return;
  const changed = spec.files.find(({ digest }) => !earlier.files.some((file) => file.digest === digest))?.name;
  const message = `The key ${quoted(spec.key ?? '')} is given twice, with ${difference(field, changed)}. Give each its own key.`;
  throw new DcapiError('KEY_CONFLICT', message);
}

function difference(field: string | undefined, file: string | undefined): string {
  return field ? `a spec that differs in ${field}` : `other content in ${file ?? 'its files'}`;
}
