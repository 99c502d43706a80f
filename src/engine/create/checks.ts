// Catches the mistakes that would make every job of a sweep fail.
import path from 'node:path';
import type { Layout } from '../../box/names.js';
import { scriptOf } from '../../model/argument-files.js';
import { isReserved } from '../../model/names.js';
import { isGlob, isInside, plainPath, splitGlob } from '../../model/paths.js';
import type { StoredSpec } from '../../model/schema.js';
import {
  type CheckedSpec,
  checkLogicalName,
  checkPath,
  checkSignal,
  checkText,
  LIMITS,
  quoted,
  refuse,
} from '../../model/spec.js';
import { shebangOf } from '../../storage/dependencies.js';
import { stat } from '../../support/files.js';

export function checkLineEnds(what: string, file: string): void {
  if (shebangOf(file)?.endsWith('\r'))
    refuse(
      `${what}, ${file}, has Windows line ends (CRLF), so Linux cannot run it. Save it with LF line ends, or run dos2unix on it.`,
    );
}

/** A name or an absolute path means the image's program, of which this host knows nothing. */
export function programInImage(
  { executable }: CheckedSpec,
  container: string | undefined,
): StoredSpec['executable'] | undefined {
  if (container === undefined || !executable || (executable.includes('/') && !path.isAbsolute(executable)))
    return undefined;
  checkPath('The executable', executable);
  if (executable.startsWith('-'))
    refuse(`The executable ${quoted(executable)} looks like an option. Give its path in the image.`);
  return { source: executable };
}

/** A job starts in a directory of its own, so `python3 train.py` finds its script only if that is sent. */
export function checkScriptIsSent({ executable, args, inputs, project, gather, placement }: StoredSpec): void {
  const script = project || placement?.directory ? undefined : scriptOf(executable.source, args);
  if (!script || path.isAbsolute(script) || !/\.\w+$/.test(script)) return;
  const name = plainPath(script);
  const places = inputs.flatMap((input) => [input.name, input.alsoAt ?? []].flat()).concat(gather ?? []);
  if (places.some((place) => place === name || isInside(name, place)) || !stat(script)?.isFile()) return;
  refuse(
    `The job would not find ${script}, because it starts in a directory of its own. Send the folder with --project, or the file with --in ${script}.`,
  );
}

/** Refuses inputs and outputs that get in each other's way. A second place that would is left out. */
export function checkPlaces(spec: StoredSpec, layout: Layout): void {
  const { inputs, outputs, executable } = spec;
  const names = new Set([...inputs.map(({ name }) => name), ...(executable.name ? [executable.name] : [])]);
  if (names.size < inputs.length) refuse('Two inputs have the same name.');
  if (spec.gather && names.has(spec.gather))
    refuse(`The results cannot be gathered in ${quoted(spec.gather)}, because an input or the program has that name.`);
  if (spec.gather) names.add(spec.gather);
  const folders = new Set([...names].flatMap(foldersOf));
  for (const name of names) {
    const outer = foldersOf(name).find((folder) => names.has(folder));
    if (outer) refuse(`The input ${quoted(name)} would be inside the input ${quoted(outer)}. Give it another name.`);
  }
  for (const input of inputs) {
    const { alsoAt } = input;
    if (alsoAt === undefined) continue;
    const isTaken = names.has(alsoAt) || folders.has(alsoAt) || foldersOf(alsoAt).some((folder) => names.has(folder));
    if (isTaken || isReserved(alsoAt.split('/')[0] ?? '', layout)) input.alsoAt = undefined;
    else {
      if (path.isAbsolute(alsoAt) || alsoAt.split('/').includes('..') || /[\0\r\n]/.test(alsoAt))
        checkLogicalName('An input', alsoAt, layout);
      names.add(alsoAt);
    }
  }
  const linked = inputs.flatMap(({ mode, name, alsoAt }) => (mode === 'link' ? [name, alsoAt ?? []].flat() : []));
  for (const output of [...outputs, ...(spec.checkpoint?.files ?? [])]) {
    const link = linked.find((name) => isInside(output, name) || output === name);
    if (link)
      refuse(`${quoted(output)} is in the linked input ${quoted(link)}, which all jobs share and none may change.`);
    if (isGlob(splitGlob(output).deepIn ?? '')) refuse(`${quoted(output)} cannot have a pattern before its **.`);
  }
}

function foldersOf(name: string): string[] {
  return [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index));
}

export function upstreamOf(given: CheckedSpec, layout: Layout): Pick<StoredSpec, 'after' | 'gather'> {
  const after = [...new Set([given.after ?? []].flat())];
  for (const tag of after) checkText('The tag to wait for', tag, LIMITS.labelBytes);
  if (given.tag !== undefined && after.includes(given.tag))
    refuse(`A unit cannot wait for its own tag, ${quoted(given.tag)}. Give each step a tag of its own.`);
  if (given.gather === undefined) return after.length > 0 ? { after } : {};
  if (after.length === 0)
    refuse('There is nothing to gather. Name the tag of the units with --after, or `after` in a spec.');
  const gather = plainPath(given.gather);
  checkLogicalName('The directory to gather in', gather, layout);
  return { after, gather };
}

export function checkpointOf({ checkpoint }: CheckedSpec, layout: Layout): StoredSpec['checkpoint'] {
  if (!checkpoint) return undefined;
  const files = checkpoint.files.map(plainPath);
  for (const name of files) checkLogicalName('A checkpoint file', name, layout);
  return { files, exitCode: checkpoint.exitCode, signal: checkSignal(checkpoint.signal) };
}
