// A job's program and files, as the fields of a spec.
import fs from 'node:fs';
import path from 'node:path';
import { isInside, plainPath } from '../../../model/paths.js';
import { isUrl } from '../../../model/placement.js';
import { type Placement, refuse, type Spec } from '../../../model/spec.js';
import { listDir, stat } from '../../../support/files.js';
import type { JobAd } from './job-ad.js';

type Files = Pick<
  Spec,
  'executable' | 'args' | 'inputs' | 'stdin' | 'outputs' | 'destinations' | 'placement' | 'checkpoint'
>;

export function usesUrls(ad: JobAd): boolean {
  return [...ad.list('TransferInput'), ...remapsOf(ad).values()].some(isUrl);
}

/** On a shared file system HTCondor transfers and remaps nothing. The declared inputs only count as part of the work. */
export function filesInPlace(ad: JobAd, args: string[]): Files {
  const declared = ad.list('TransferInput').map((item) => placeOf(ad, item));
  const directories = declared.filter((file) => stat(file)?.isDirectory());
  const stdin = streamOf(ad, 'In');
  return {
    executable: placeOf(ad, ad.text('Cmd') ?? ''),
    args,
    stdin,
    inputs: Object.fromEntries(
      directories.flatMap(entriesIn).map((source, index) => [`declared.${index}.${path.basename(source)}`, source]),
    ),
    placement: {
      ...streamsOf(ad),
      directory: placeOf(ad, '.'),
      reads: declared.filter((file) => !directories.includes(file)),
    },
  };
}

/** `image` is the container's, which HTCondor lists among the inputs. */
export function filesInSandbox(ad: JobAd, args: string[], image: string | undefined): Files {
  const inputs = inputsOf(ad, image);
  const stdin = streamOf(ad, 'In');
  const stdinName = stdin && path.basename(stdin);
  if (stdin && stdinName && !inputs.has(stdinName)) inputs.set(stdinName, stdin);
  const program = programOf(ad, args, inputs);
  const exitCode = ad.number('SuccessCheckpointExitCode');
  return {
    ...program,
    inputs: Object.fromEntries(inputs),
    stdin: stdinName && inputs.get(stdinName) === stdin ? stdinName : stdin,
    ...outputsOf(ad),
    checkpoint: exitCode === undefined ? undefined : { files: ad.list('TransferCheckpoint'), exitCode },
  };
}

/** Relative to the current directory, so that the unit stays the same if its folder is moved. */
function nearby(file: string): string {
  return `./${path.relative('.', file)}`;
}

export function placeOf(ad: JobAd, name: string): string {
  return isUrl(name) ? name : path.resolve(ad.text('Iwd') ?? '.', name);
}

function streamOf(ad: JobAd, name: 'In' | 'Out' | 'Err'): string | undefined {
  const file = ad.text(name);
  if (!file || file === '/dev/null') return undefined;
  return isUrl(file) ? file : nearby(placeOf(ad, file));
}

function streamsOf(ad: JobAd): Placement {
  return { stdout: streamOf(ad, 'Out'), stderr: streamOf(ad, 'Err') };
}

function entriesIn(directory: string): string[] {
  return listDir(directory).flatMap((name) => (name.startsWith('.dcapi') ? [] : nearby(`${directory}/${name}`)));
}

function keepsPath(ad: JobAd, item: string): boolean {
  return ad.is('PreserveRelativePaths') && !path.isAbsolute(item) && !item.split('/').includes('..');
}

function inputsOf(ad: JobAd, image: string | undefined): Map<string, string> {
  const inputs = new Map<string, string>();
  for (const item of ad.list('TransferInput')) {
    const source = placeOf(ad, item);
    if (source === image) continue;
    if (isUrl(item)) inputs.set(path.basename(item.replace(/\?.*/, '')), item);
    else if (keepsPath(ad, item) && plainPath(item).replace('.', '')) inputs.set(plainPath(item), nearby(source));
    else if (/(^|\/)\.$|\/$/.test(item) && stat(source)?.isDirectory())
      for (const entry of entriesIn(source)) inputs.set(path.basename(entry), entry);
    else inputs.set(path.basename(source), nearby(source));
  }
  return inputs;
}

function programOf(ad: JobAd, args: string[], inputs: Map<string, string>): Pick<Spec, 'executable' | 'args'> {
  const command = ad.text('Cmd') ?? '';
  if (ad.expression('TransferExecutable') === 'false') {
    const sent = path.isAbsolute(command) ? undefined : inputs.get(plainPath(command));
    if (!sent) return { executable: command, args };
    return { executable: '/bin/sh', args: ['-c', 'exec "$0" "$@"', `./${plainPath(command)}`, ...args] };
  }
  const source = placeOf(ad, command);
  const name = path.basename(source);
  inputs.delete(name);
  if (!stat(source) || canRun(source)) return { executable: nearby(source), args };
  // HTCondor makes the program that it has transferred executable.
  inputs.set(name, nearby(source));
  return { executable: '/bin/sh', args: ['-c', 'chmod +x "$0" && exec "$0" "$@"', `./${name}`, ...args] };
}

function canRun(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function remapsOf(ad: JobAd): Map<string, string> {
  const plain = (text: string): string => text.trim().replace(/\\([;=\s])/g, '$1');
  return new Map(
    (ad.text('TransferOutputRemaps') ?? '').split(/(?<!\\);/).flatMap((remap) => {
      const [, name, to = ''] = /^(.+?)(?<!\\)=(.*)$/s.exec(remap) ?? [];
      return name ? [[plainPath(plain(name)), plain(to)] as const] : [];
    }),
  );
}

function outputsOf(ad: JobAd): Pick<Spec, 'destinations' | 'placement'> {
  const remaps = remapsOf(ad);
  const placement = { ...streamsOf(ad), evenIfFailed: ad.text('WhenToTransferOutput') !== 'ON_SUCCESS' };
  if (ad.text('TransferOutput') === undefined) {
    const destinations = Object.fromEntries([...remaps].map(([name, to]) => [name, placeOf(ad, to)]));
    return { destinations, placement: { ...placement, newFiles: placeOf(ad, '.') } };
  }
  const destinations = ad.list('TransferOutput').map((item) => {
    const name = plainPath(item);
    const inner = [...remaps.keys()].find((remapped) => isInside(remapped, name));
    if (inner || (item.endsWith('/') && hasStrayRemap(ad)))
      refuse(
        `dcapi cannot honour transfer_output_remaps for a file inside the directory ${item}. Name the file in transfer_output_files.`,
      );
    const arrives = keepsPath(ad, item) ? name : item.endsWith('/') ? '.' : path.basename(name);
    return [name, placeOf(ad, remaps.get(name) ?? remaps.get(arrives) ?? arrives)];
  });
  return { destinations: Object.fromEntries(destinations), placement };
}

function hasStrayRemap(ad: JobAd): boolean {
  const names = ad.list('TransferOutput').flatMap((item) => [plainPath(item), path.basename(item)]);
  return [...remapsOf(ad).keys()].some((name) => !names.includes(name));
}
