import type { JobRef, JobRequest } from '../../backends/backend.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { limitsOf } from '../../model/history.js';
import type { Job, StoredSpec } from '../../model/schema.js';
import { type InstancePaths, UnitPaths } from '../../storage/paths.js';

/** The first job of a unit that does not exist yet. */
export function requestForSpec(instance: InstancePaths, spec: StoredSpec): JobRequest {
  const paths = new UnitPaths(instance.unit(spec.id), spec.layout);
  const name = instance.unitName(spec.id, spec.tag);
  const resolve = (source: string): string => instance.source(source);
  return { name, paths, spec, files: spec.files, limits: limitsOf(spec), attempt: 1, resumes: false, resolve };
}

export function requestForUnit(unit: UnitRecord, attempt: number, resumes: boolean): JobRequest {
  const { name, paths, spec, history } = unit;
  const resolve = (source: string): string => unit.batch.instance.paths.source(source);
  return { name, paths, spec, files: history.files, limits: history.limits, attempt, resumes, resolve };
}

export function refOf(unit: UnitRecord, { id, call }: Job): JobRef {
  return { unit: unit.id, id, call };
}
