// What goes out to a job that shares no file system with us, and what the relay beside it must know.

import fs from 'node:fs';
import path from 'node:path';
import { openBox } from '../../box/box.js';
import { CLIENT_CONFIG, CLIENT_LAYOUT_KEYS, checkpointName } from '../../box/names.js';
import { createExclusive, lstat, makeDir, stat } from '../../support/files.js';
import { packageFile } from '../../support/package-file.js';
import { hashOf } from '../../workunit/digest.js';
import type { Instance } from '../../workunit/instance.js';
import { jobFiles } from '../../workunit/left-behind.js';
import { CARRY, RELAY_MANIFEST, type UnitPaths } from '../../workunit/paths.js';
import { checkLogicalName, checkPath, quoted, refuse } from '../../workunit/spec.js';
import type { JobRequest } from '../backend.js';
import { type Codes, expandPlain } from './expand.js';
import { escapeDollars } from './quote.js';
import type { Template } from './template.js';

export interface Program {
  inSubmitFile: string;
  /** Unknown if a template makes it from HTCondor's macros. */
  file?: string;
  ship: boolean;
}

export function planTransfer(
  request: JobRequest,
  program: Program,
  template: Template | undefined,
  codes: Codes,
): { commands: [string, string][]; manifest: string } {
  const { spec, paths, attempt } = request;
  const { layout } = paths;
  const file =
    program.file ?? refuse(`With file transfer, the executable in ${template?.file} must be a path without macros.`);
  const manifest = [`attempt ${attempt}`, `program ${program.ship ? `./${path.basename(file)}` : file}`];
  for (const key of [...CLIENT_LAYOUT_KEYS, 'LogFile'] as const) manifest.push(`${key} ${layout[key]}`);
  for (const name of [...spec.outputs, ...(template?.extraOutputs ?? [])]) manifest.push(`output ${name}`);
  if (spec.adopted) manifest.push('everything yes');

  const leftOver = [checkpointName(layout, 'finished'), layout.LogFile, ...spec.outputs].filter((name) =>
    stat(paths.file(name)),
  );
  const files = new Set([
    CLIENT_CONFIG,
    RELAY_MANIFEST,
    CARRY,
    layout.MasterMessageBox,
    layout.SystemMessageBox,
    ...leftOver,
  ]);
  for (const name of spec.adopted ? jobFiles(spec, paths) : []) {
    checkLogicalName('With file transfer, a file', name, layout);
    files.add(name);
  }
  if (spec.executable.name) files.add(spec.executable.name);
  if (program.ship) files.add(path.dirname(file) === paths.dir ? path.basename(file) : file);
  for (const { name, mode, source = '' } of spec.inputs) {
    // HTCondor follows no link to a directory, and names what it fetches after the end of its source.
    const direct = mode === 'url' || (mode === 'link' && stat(source)?.isDirectory());
    const from = direct && mode === 'link' ? fs.realpathSync(source) : source;
    files.add(direct ? from : name);
    if (direct) manifest.push(`arrives ${path.basename(from)}`, `as ${name}`);
    if (spec.outputs.includes(name)) manifest.push(`changed ${name}`);
  }
  checkArrivals(files);
  const extra = (template?.extraInputs ?? []).map((item) => expandPlain('transfer_input_files', item, codes));
  const commands: [string, string][] = [
    ['when_to_transfer_output', 'ON_EXIT'],
    ['transfer_input_files', [...[...files].map(escapeDollars), ...extra].join()],
    // Naming the outputs would turn a missing one into a hold, and hide the exit code. The relay always makes this
    // directory, and the slash puts what is in it straight into the unit's.
    ['transfer_output_files', '_dcapi_relay/back/'],
    ['want_io_proxy', 'true'],
  ];
  return { commands, manifest: `${manifest.join('\n')}\n` };
}

function checkArrivals(files: Set<string>): void {
  const arrivals = new Map<string, string>();
  for (const file of files) {
    checkPath('With file transfer, the path', file);
    if (file.includes(','))
      refuse(`${quoted(file)} cannot be transferred: a comma would split HTCondor's list of files.`);
    const name = path.basename(file).replace(/\?.*/, file.includes('://') ? '' : '$&');
    const other = arrivals.get(name);
    if (other)
      refuse(`HTCondor would transfer both ${quoted(other)} and ${quoted(file)} under the name ${quoted(name)}.`);
    arrivals.set(name, file);
  }
}

/** A job is held if something in its list of input files does not exist. */
export function writeTransferFiles(paths: UnitPaths, manifest: string): void {
  fs.writeFileSync(paths.file(RELAY_MANIFEST), manifest);
  for (const box of [paths.named('MasterMessageBox'), paths.named('SystemMessageBox'), paths.file(CARRY)]) openBox(box);
}

/** HTCondor reads the executable at each start, so the relay lives with the units, and outlasts an upgrade of this package. */
export class Relay {
  readonly file: string;
  readonly #script = fs.readFileSync(packageFile('dist/backend/condor/relay.sh'), 'utf8');

  constructor(private readonly instance: Instance) {
    this.file = `${instance.paths.file('relay')}/_dcapi_relay_${hashOf(this.#script).slice(0, 8)}.sh`;
  }

  install(): void {
    if (lstat(this.file)) return;
    makeDir(this.instance.paths.file('relay'));
    createExclusive(this.file, this.#script, this.instance.owners.temporary());
    fs.chmodSync(this.file, 0o755);
  }
}
