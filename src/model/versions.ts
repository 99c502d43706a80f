// Finds the units of a tag that were started before an edit of the project or program that later ones have.
import path from 'node:path';
import type { StoredSpec, UnitFile } from './schema.js';
import type { Status } from './status.js';
import type { Work } from './work.js';

const INTERPRETER = /^(python[\d.]*|node|Rscript|(ba|da|z)?sh|perl|ruby|julia)$/;

export interface Version {
  status: Status;
  /** When its files were last taken from their sources. */
  takenAt: number;
  /** The tag and the source of each file of its project and program, with the file's digest. */
  digests: [place: string, digest: string][];
}

export function versionOf({ spec, history }: Work, status: Status): Version {
  const digests = history.files.flatMap((file): Version['digests'] => {
    const source = codeSource(spec, file);
    return source && file.digest ? [[JSON.stringify([spec.tag, file.use, source]), file.digest]] : [];
  });
  const takenAt = history.attempts.findLast(({ cause }) => cause === 'retry')?.startedAt ?? spec.createdAt;
  return { status, takenAt, digests };
}

export function withOlderVersion(versions: Version[]): Status[] {
  const newest = new Map(versions.toSorted((a, b) => a.takenAt - b.takenAt).flatMap(({ digests }) => digests));
  return versions
    .filter(({ digests }) => digests.some(([place, digest]) => newest.get(place) !== digest))
    .map(({ status }) => status);
}

/** Undefined for data. */
function codeSource({ project, executable, args, inputs }: StoredSpec, { use, name }: UnitFile): string | undefined {
  if (use === 'project') return project?.source;
  if (use === 'program') return name;
  if (use !== 'copy' && use !== 'link') return undefined;
  if (name === executable.name) return executable.source;
  const script = INTERPRETER.test(path.basename(executable.source)) && args.find((arg) => !arg.startsWith('-'));
  return script && path.normalize(script) === name ? inputs.find((input) => input.name === name)?.source : undefined;
}
