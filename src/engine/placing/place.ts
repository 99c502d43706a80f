// Copies the files of a job that has ended to the places that its spec names.
import type { UnitRecord } from '../../catalog/unit-record.js';
import { messageOf } from '../../errors.js';
import type { Attempt } from '../../model/history.js';
import { destinationsOf, isUrl, placeOf } from '../../model/placement.js';
import { filesOf } from '../../model/status.js';
import type { LeftBehind } from '../../model/verdict.js';
import { copyOut } from '../../storage/copy-out.js';

export interface Copy {
  source: string;
  target: string;
}

export function copiesOf(unit: UnitRecord, attempt: Attempt, written: string[], ok: boolean): Copy[] {
  const { spec } = unit;
  const files = filesOf(attempt, { dir: unit.dir, dirOf: (each) => unit.dirOf(each) });
  const { stdout, stderr } = spec.placement ?? {};
  const copies = destinationsOf(spec, written, ok, unit.dir).flatMap(([name, target]) =>
    isUrl(target) ? [] : [{ source: `${files.dir}/${name}`, target }],
  );
  if (stdout) copies.push({ source: files.stdout, target: placeOf(stdout, unit.dir) });
  if (stderr && stderr !== stdout) copies.push({ source: files.stderr, target: placeOf(stderr, unit.dir) });
  return copies;
}

/** Makes all the copies that it can, and says what went wrong with the first that it cannot. */
export function copyAll(copies: Iterable<Copy>): string | undefined {
  let fault: string | undefined;
  for (const { source, target } of copies) {
    try {
      copyOut(source, target);
    } catch (error) {
      fault ??= `${target} could not be written: ${messageOf(error)}`;
    }
  }
  return fault;
}

/** Returns the fault, if there is one. The places of a superseded unit belong to its successor. */
export function placeAtEnd(
  unit: UnitRecord,
  attempt: Attempt,
  exitCode: number | null,
  { outputs, missing, fault, acknowledged, changed = [] }: LeftBehind,
): string | undefined {
  if (unit.history.superseded || acknowledged || changed.length > 0) return undefined;
  return copyAll(copiesOf(unit, attempt, outputs, exitCode === 0 && missing.length === 0 && !fault));
}
