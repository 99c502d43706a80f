// Where a unit's files go besides its own directory.
import path from 'node:path';
import type { StoredSpec } from './schema.js';

export function isUrl(text: string): boolean {
  return /^[a-z][a-z0-9+.-]*:\/\//i.test(text);
}

/** The outputs that the execute host uploads, each with its URL. */
export function uploadsOf({ destinations = [] }: StoredSpec): [string, string][] {
  return destinations.filter(([, to]) => isUrl(to));
}

export function placesFiles({ destinations = [], placement = {} }: StoredSpec): boolean {
  const { stdout, stderr, newFiles } = placement;
  return (stdout ?? stderr ?? newFiles) !== undefined || destinations.some(([, to]) => !isUrl(to));
}

/** Whether a later version of the unit overwrites results of which there is no other copy. */
export function keepsNoCopy(spec: StoredSpec): boolean {
  return spec.placement?.directory !== undefined || uploadsOf(spec).length > 0;
}

/** Whether its job is cancelled once it is superseded, because it may write to the places of its successor. */
export function stopsWhenSuperseded(spec: StoredSpec): boolean {
  return spec.placement?.submitFile !== undefined || keepsNoCopy(spec);
}

/** A stored path as an absolute one. A unit's directory is three levels below the working directory. */
export function placeOf(stored: string, unitDir: string): string {
  return path.resolve(unitDir, '../../..', stored);
}

/** Where the outputs of an attempt go, by name. `written` are those in the unit's directory. */
export function destinationsOf(spec: StoredSpec, written: string[], ok: boolean, unitDir: string): [string, string][] {
  const { destinations, placement } = spec;
  if (!(destinations ?? placement) || !(ok || placement?.evenIfFailed)) return [];
  const named = new Map(destinations);
  const copies = written.flatMap((name): [string, string][] => {
    const to = named.get(name) ?? (placement?.newFiles && path.join(placement.newFiles, name));
    return to && !isUrl(to) ? [[name, placeOf(to, unitDir)]] : [];
  });
  return ok ? [...uploadsOf(spec), ...copies] : copies;
}

/** The files that a job in a shared directory is known to use. Any word of its arguments may be the name of one. */
export function pathsInDirectory(
  { args, placement }: Pick<StoredSpec, 'args' | 'placement'>,
  workingDirectory: string,
): string[] {
  if (placement?.directory === undefined) return [];
  const directory = path.resolve(workingDirectory, placement.directory);
  const words = args.flatMap((arg) => [arg, ...arg.split(/[\s=,;<>|'"]+/), /^-\w(.+\..+)/.exec(arg)?.[1] ?? '']);
  const names = words.filter((word) => /^[^-]/.test(word) && word.length < 1024);
  return [
    ...names.map((name) => path.resolve(directory, name)),
    ...(placement.reads ?? []).map((file) => path.resolve(workingDirectory, file)),
  ].filter((file) => !/^\/(dev|proc|sys)\//.test(file));
}
