// Where a unit's results go besides its own directory.
import path from 'node:path';
import { isGlob, isInside, plainPath } from '../../model/paths.js';
import { isUrl } from '../../model/placement.js';
import type { StoredSpec } from '../../model/schema.js';
import { type CheckedSpec, checkPath, checkText, LIMITS, quoted, refuse } from '../../model/spec.js';
import { sortedByName } from '../../model/work.js';
import type { InstancePaths } from '../../storage/paths.js';
import { stat } from '../../support/files.js';

export function placementOf(given: CheckedSpec, paths: InstancePaths): Partial<StoredSpec> {
  const stored = (place: string): string => {
    checkText('The path', place, LIMITS.labelBytes);
    return paths.storedSource('', path.resolve(place));
  };
  const destinations = given.destinations.map(([written, to]): [string, string] => {
    const name = plainPath(written);
    if (isGlob(name)) refuse(`The output ${quoted(name)} is a pattern, so it cannot go to one place. Name each file.`);
    const whole = to.endsWith('/') ? to + path.basename(name) : to;
    if (!isUrl(whole)) return [name, stored(whole)];
    checkUpload(given, name, whole);
    return [name, whole];
  });
  const { directory, reads, stdout, stderr, newFiles, evenIfFailed, submitFile } = given.placement ?? {};
  if (directory !== undefined) checkDirectory(given, directory);
  return {
    destinations: destinations.length > 0 ? sortedByName(destinations) : undefined,
    placement: given.placement && {
      directory: directory && stored(directory),
      reads: reads?.map(stored),
      stdout: stdout && stored(stdout),
      stderr: stderr && stored(stderr),
      newFiles: newFiles && stored(newFiles),
      evenIfFailed,
      submitFile: submitFile && { path: stored(submitFile.path), id: submitFile.id },
    },
  };
}

/** `taken` holds the id of the spec that has each destination. A submit file may share them, as under condor_submit. */
export function checkOwnDestinations(spec: StoredSpec, taken: Map<string, string>, paths: InstancePaths): void {
  if (spec.placement?.submitFile) return;
  const own = new Set<string>();
  for (const [name, to] of spec.destinations ?? []) {
    const place = isUrl(to) ? to : paths.source(to);
    if (place === '/dev/null') continue;
    if (own.has(place)) refuse(`Two outputs would overwrite each other at ${place}. Give each its own destination.`);
    if ((taken.get(place) ?? spec.id) !== spec.id) {
      const column = Object.keys((spec.meta as { sweepRow?: object } | null)?.sweepRow ?? {})[0];
      const example = place.replace(/[^/]*$/, (last) => `{${column}}-${last}`);
      const fix = column
        ? `Put a placeholder into the destination, as in ${example}.`
        : 'Give each its own destination.';
      refuse(`Several units would overwrite each other's ${quoted(name)} at ${place}. ${fix}`);
    }
    own.add(place);
    taken.set(place, spec.id);
  }
}

function checkUpload({ outputs }: CheckedSpec, name: string, url: string): void {
  checkPath('The URL', url);
  if (/[\s;"\\]/.test(url))
    refuse(`The URL ${quoted(url)} must have its blanks, semicolons, quotes and backslashes percent-encoded.`);
  const outer = outputs.find((output) => isInside(name, output));
  if (outer)
    refuse(`The output ${quoted(name)} cannot go to a URL, because it is part of the output ${quoted(outer)}.`);
}

function checkDirectory(given: CheckedSpec, directory: string): void {
  if (!stat(directory)?.isDirectory()) refuse(`The directory to run in, ${path.resolve(directory)}, does not exist.`);
  if (given.outputs.length > 0 || (given.project ?? given.checkpoint ?? given.placement?.newFiles) !== undefined)
    refuse('A job that runs in placement.directory can have no outputs, project or checkpoint files.');
  if (given.executable?.includes('/') && !path.isAbsolute(given.executable))
    refuse('A job that runs in placement.directory needs the absolute path of its executable.');
}
