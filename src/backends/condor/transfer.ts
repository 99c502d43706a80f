// What goes out to a job that shares no file system with us.
import fs from 'node:fs';
import path from 'node:path';
import { openBox } from '../../box/box.js';
import { checkpointName } from '../../box/names.js';
import { linkName, type PlanOptions, uploadName } from '../../launcher/plan.js';
import { isLongPlan, type Script } from '../../launcher/scripts.js';
import { CARRY, PLAN } from '../../model/names.js';
import { isGlob } from '../../model/paths.js';
import { uploadsOf } from '../../model/placement.js';
import type { StoredSpec } from '../../model/schema.js';
import { checkPath, quoted, refuse } from '../../model/spec.js';
import { jobFiles } from '../../storage/legacy/c-unit.js';
import type { UnitPaths } from '../../storage/paths.js';
import { makeDir, stat, unlink } from '../../support/files.js';
import type { JobRequest } from '../backend.js';
import { type Codes, expand, expandPlain } from './expand.js';
import { escapeDollars } from './quote.js';
import type { TransferChoice } from './site.js';
import type { Template } from './template.js';

export interface Program {
  /** What the launcher runs. Unknown if a template makes it from HTCondor's macros. */
  command?: string;
  withMacros?: string;
  /** A template's own program, which has to be transferred. */
  ship: boolean;
}

export interface Transfer {
  program: string;
  sandbox: NonNullable<PlanOptions['sandbox']>;
  links: Map<string, string>;
  commands(plan: string): [string, string][];
}

export function planTransfer(
  { spec, paths, files, resolve, carrier }: JobRequest,
  program: Program,
  template: Template | undefined,
  codes: Codes,
  relay: Script,
): Transfer {
  const { layout } = paths;
  const command =
    program.command ?? refuse(`With file transfer, the executable in ${template?.file} must be a path without macros.`);
  // A job that starts over finds only the client's log there, because the rest has been moved to its attempt's folder.
  const outputs = jobFiles(paths, spec.executable.name).filter(
    (name) => spec.adopted || spec.outputs.some((output) => isGlob(output) || `${output}/`.startsWith(`${name}/`)),
  );
  const arriving = [checkpointName(layout, 'finished'), layout.LogFile, ...outputs].filter((name) =>
    stat(paths.file(name)),
  );

  const links = new Map<string, string>();
  const sources = new Map(spec.inputs.map(({ name, source = '' }) => [name, source]));
  for (const [index, { use, name, snapshot }] of files.entries()) {
    if (use === 'link' && !snapshot) links.set(linkName(index), resolve(sources.get(name) ?? ''));
  }
  // These paths are relative because a comma in the instance's path would split the list.
  const list = new Set([
    `../../scripts/${relay.name}`,
    ...files.flatMap(({ snapshot }) => (snapshot ? `../../store/${snapshot}` : [])),
    ...links.keys(),
    ...spec.inputs.flatMap(({ mode, source }) => (mode === 'url' && source ? source : [])),
    CARRY,
    layout.MasterMessageBox,
    layout.SystemMessageBox,
    ...arriving,
    ...(carrier?.sends ?? []),
    ...(program.ship ? [command] : []),
  ]);
  checkArrivals(list);

  const laidOut = new Set(files.map(({ name }) => name));
  const extras = (template?.extraInputs ?? []).filter((item) => !laidOut.has(expand(item, codes)));
  const shipped = program.ship ? [path.basename(command)] : [];
  return {
    program: program.ship ? `./${shipped[0]}` : command,
    sandbox: {
      relay: relay.name,
      arriving: [...arriving, ...shipped, ...(carrier?.sends ?? []).map((file) => path.basename(file))],
      hasExtras: extras.length > 0,
    },
    links,
    commands: (plan) => [
      ['when_to_transfer_output', 'ON_EXIT'],
      [
        'transfer_input_files',
        [
          ...[...list, ...(isLongPlan(plan) ? [PLAN] : [])].map(escapeDollars),
          ...extras.map((item) => expandPlain('transfer_input_files', item, codes)),
        ].join(),
      ],
      // Naming the outputs would turn a missing one into a hold, and hide the exit code. The launcher always makes this
      // directory, and the slash puts what is in it straight into the unit's.
      ['transfer_output_files', '_dcapi_back/'],
      ['want_io_proxy', 'true'],
      ...remapsOf(spec),
    ],
  };
}

/** The launcher gives an output one of these names only if the job has succeeded. */
function remapsOf(spec: StoredSpec): [string, string][] {
  const remaps = uploadsOf(spec).map(([, url], index) => `_dcapi_back/${uploadName(index)}=${escapeDollars(url)}`);
  return remaps.length > 0 ? [['transfer_output_remaps', `"${remaps.join(';')}"`]] : [];
}

/** The choice that the places of a unit's files leave, if they leave only one. */
export function transferForPlacement(spec: StoredSpec, asked: boolean | 'auto'): TransferChoice | undefined {
  if (spec.placement?.directory) return { transfer: false, why: 'the job runs in a shared directory' };
  const [name] = uploadsOf(spec)[0] ?? [];
  if (name === undefined) return undefined;
  if (asked === false)
    refuse(`The output ${name} goes to a URL, which HTCondor uploads only with file transfer, and that is turned off.`);
  return { transfer: true, why: 'an output goes to a URL' };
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
export function writeTransferFiles(paths: UnitPaths, links: Map<string, string>): void {
  makeDir(paths.ours);
  for (const box of [paths.named('MasterMessageBox'), paths.named('SystemMessageBox'), paths.file(CARRY)]) openBox(box);
  for (const [name, source] of links) {
    unlink(paths.file(name));
    fs.symlinkSync(source, paths.file(name));
  }
}
