// Files that arguments name by absolute path. Such a file is part of the work if the job reads it, and is not if the
// job writes it. Nothing says which it is, so we go by what the launcher saw happen to the file during each execution.
import path from 'node:path';
import type { ArgumentUse, UnitFile } from './schema.js';
import type { Work } from './work.js';

const INTERPRETER = /^((ba|da|z|k|t?c)?sh|python[\d.]*|pypy3?|node(js)?|perl|ruby|Rscript|julia|lua|php|octave|tclsh)$/;
const NOT_FILES = /^\/(dev|proc|sys)\//;

/** The paths in arguments such as `/data/a`, `--input=/data/a` and `input=/data/a`. */
export function pathsInArguments(args: readonly string[]): string[] {
  if (!args.some((arg) => arg.includes('/'))) return [];
  const paths = args.flatMap((arg) => /^(?:[\w.-]+=)?(\/.*[^/])$/.exec(arg)?.[1] ?? []);
  return [...new Set(paths)].filter((file) => file.length < 4096 && !NOT_FILES.test(file));
}

/** The script that an interpreter is told to run. */
export function scriptOf(program: string, args: readonly string[]): string | undefined {
  if (!INTERPRETER.test(path.basename(program))) return undefined;
  const first = args.find((arg) => !arg.startsWith('-') || (/^-\w*[cemp]$/.test(arg) && arg !== '-e'));
  return first?.startsWith('-') ? undefined : first;
}

export function isWaiting({ started, history }: Work): boolean {
  return !started && !history.attempts.at(-1)?.verdict;
}

function useOf({ history }: Work, name: string): ArgumentUse | undefined {
  return history.attempts.at(-1)?.arguments?.find((use) => use.name === name);
}

function submittedAs({ history }: Work, name: string): UnitFile | undefined {
  return history.files.find((file) => file.use === 'argument' && file.name === name);
}

/** Whether the unit has run, or was submitted, with this content of a file that it only reads. */
export function isSameArgument(file: UnitFile, unit: Work): boolean {
  const use = useOf(unit, file.name);
  if (use) return use.change === 'none' && use.digest === file.digest;
  return submittedAs(unit, file.name)?.digest === file.digest;
}

/**
 * Whether the jobs write this file. `units` are all that are known to name it, and `rows` is the number of rows that
 * name it now. `hasOnlyGrown` tells whether the file still starts with the given content.
 */
export function isWrittenByJobs(
  file: UnitFile,
  units: Work[],
  rows: number,
  hasOnlyGrown: (earlier: UnitFile) => boolean,
): boolean {
  const uses = units.flatMap(({ history }) =>
    history.attempts.flatMap((attempt) => attempt.arguments?.filter(({ name }) => name === file.name) ?? []),
  );
  if (uses.some(({ change }) => change === 'created')) return true;
  if (uses.some(({ change, digest }) => change === 'none' && digest !== 'absent')) return false;
  if (uses.some(({ change }) => change === 'appended')) return true;

  // Nothing has been recorded of a file that another row's job has begun to write while this row waits.
  const submitted =
    uses.length > 0 ? undefined : units.flatMap((unit) => (isWaiting(unit) && submittedAs(unit, file.name)) || [])[0];
  if (submitted && (submitted.digest === 'absent' || hasOnlyGrown(submitted))) return true;

  // An execution that is under way, or was cut off, has recorded nothing.
  const unrecorded = units
    .filter((unit) => !useOf(unit, file.name) && (unit.started || unit.history.attempts.at(-1)?.usage?.starts))
    .flatMap((unit) => submittedAs(unit, file.name) ?? []);
  const [earlier] = unrecorded;
  if (earlier && (rows === 1 || earlier.digest === 'absent' || hasOnlyGrown(earlier))) return true;

  // One edit by the user leaves the same stamp for all the rows that were running, where each job leaves its own.
  const stamps = new Set(uses.flatMap(({ change, after }) => (change === 'rewritten' ? [after] : [])));
  if (stamps.size < Math.min(rows, 2)) return false;
  return (
    earlier !== undefined ||
    file.digest === 'absent' ||
    [...stamps].some((stamp) => file.stamp?.startsWith(stamp) ?? true)
  );
}

/** The files that the unit's job wrote, and that one of `others` has replaced since. Its result is then gone. */
export function replacedFiles(unit: Work, others: Work[]): string[] {
  const { arguments: uses = [], endedAt = 0 } = unit.history.attempts.at(-1) ?? {};
  const hasReplaced = (other: Work, name: string): boolean =>
    other !== unit &&
    (other.history.attempts.at(-1)?.endedAt ?? 0) >= endedAt &&
    ['created', 'rewritten'].includes(useOf(other, name)?.change ?? '');
  return uses.flatMap(({ name, change }) =>
    change !== 'none' && others.some((other) => hasReplaced(other, name)) ? name : [],
  );
}
