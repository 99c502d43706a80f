// Writes the plan of one attempt: the shell code that tells launcher.sh what to lay out, check and hand back.
import path from 'node:path';
import { checkpointName, DEFAULT_LAYOUT, type Layout } from '../box/names.js';
import { CARRY, ownNames } from '../model/names.js';
import { isGlob, splitGlob } from '../model/paths.js';
import { uploadsOf } from '../model/placement.js';
import type { StoredSpec, UnitFile } from '../model/schema.js';
import { parseSnapshotId } from '../model/snapshot-id.js';
import { contentOf, isSystemPath } from '../model/work.js';
import { hashOf } from '../support/crypto.js';
import { shellWord } from '../support/shell.js';
import type { Script } from './scripts.js';

export interface Launch {
  spec: StoredSpec;
  files: UnitFile[];
  paths: { layout: Layout };
  attempt: number;
  /** The last execution acknowledged a request to suspend, so this one continues with its files. */
  resumes: boolean;
  /** Turns a stored source into an absolute path. */
  resolve(source: string): string;
  /** Set for the job of a bundle, with what a sandbox needs besides the files. */
  carrier?: { relay: Script; sends: string[] };
}

export interface PlanOptions {
  /** Undefined if a submit template makes it from macros, and passes it in the environment. */
  program: string | undefined;
  stdin: string | undefined;
  /** False if a submit template sends stdout elsewhere. */
  ownStdout: boolean;
  /** A second user log, which a submit template has put into the unit's directory. */
  userLog?: string | undefined;
  extraOutputs?: string[];
  /** Set for a member of a bundle. Even with file transfer it runs as on a shared file system, in the carrier's sandbox. */
  member?: { transfer: boolean };
  /** Set if the files are transferred to a sandbox. */
  sandbox?: {
    relay: string;
    /** Files that arrive under their own names: those that the job continues with, and a template's program. */
    arriving: string[];
    hasExtras: boolean;
  };
}

const LAYOUT_VARIABLES = {
  LogFile: 'dc_log',
  SavedOutputs: 'dc_saved',
  MasterMessageBox: 'dc_inbox',
  ClientMessageBox: 'dc_outbox',
  SubresultBox: 'dc_subresults',
  SystemMessageBox: 'dc_system',
} as const;

// A shell drops variables whose names it cannot use, and overwrites its own.
const LOST_IN_A_SHELL = /\W|^dc_|^(_|IFS|PS[1-4]|PPID|PWD|OLDPWD|OPTIND|OPTERR|SHLVL|LINENO|RANDOM|SECONDS|BASH\w*)$/;

function call(...words: (string | number)[]): string {
  return words.map((word) => shellWord(String(word))).join(' ');
}

function define(name: string, lines: string[]): string[] {
  return lines.length > 0 ? [`${name}() { ${lines.join('; ')}; }`] : [];
}

/** The name under which HTCondor transfers a linked file. */
export function linkName(index: number): string {
  return `_dcapi_link.${index}`;
}

/** The name under which HTCondor finds an output that it is to upload. */
export function uploadName(index: number): string {
  return `_dcapi_upload.${index}`;
}

/** Where a carrier's sandbox has a linked file, for all its members. */
export function sharedLinkName(source: string): string {
  return `links/${hashOf(source)}`;
}

/** Whether the unit has variables that the shell of a bundle cannot set. */
export function needsOwnProcess({ env }: StoredSpec): boolean {
  return env.some(([name]) => LOST_IN_A_SHELL.test(name));
}

export function writePlan(launch: Launch, options: PlanOptions): string {
  const { spec } = launch;
  const { layout } = launch.paths;
  const { sandbox } = options;
  const outputs = [...spec.outputs, ...(options.extraOutputs ?? [])];
  const steps = fileSteps(launch, outputs, options);
  const variables: Record<string, string | number | boolean | undefined> = {
    dc_program: options.program,
    dc_stdin: options.stdin,
    dc_bare: options.member && outputs.length === 0 && steps.before.every((step) => step.startsWith('dc_config ')),
    dc_exports: options.member && spec.env.length > 0,
    dc_own_stdout: options.ownStdout && !sandbox,
    dc_user_log: options.userLog,
    dc_confined: spec.outsideLinks === false,
    dc_resume: launch.resumes,
    dc_everything: spec.adopted !== undefined,
    dc_sandbox: sandbox !== undefined,
    dc_attempt: sandbox && launch.attempt,
    dc_relay_file: sandbox?.relay,
    dc_extras: sandbox?.hasExtras,
    dc_uploads: uploadsOf(spec).length > 0,
    dc_carrier: launch.carrier !== undefined,
    ...checkpointVariables(launch, sandbox !== undefined),
    ...renamedFiles(layout),
  };
  const assignments: string[] = [];
  for (const name in variables) {
    const value = variables[name];
    if (value) assignments.push(`${name}=${value === true ? 1 : call(value)}`);
  }
  const renamed = layout === DEFAULT_LAYOUT ? [] : ownNames(layout);
  const lost = spec.env.filter(([name]) => LOST_IN_A_SHELL.test(name)).map((pair) => pair.join('='));
  const start = startSteps(launch);
  const exported = options.member ? spec.env.map((pair) => pair.join('=')) : [];
  return [
    `umask ${spec.umask.toString(8)}`,
    assignments.join(' '),
    ...define('dc_before', steps.before),
    ...define('dc_after', steps.after),
    ...define('dc_drop', steps.drop),
    ...define('dc_each_output', outputs.map(patternStep)),
    ...define(
      'dc_each_upload',
      uploadsOf(spec).map(([name], index) => `"$1" ${call(name, uploadName(index))}`),
    ),
    ...define('dc_each_checkpoint', (spec.checkpoint?.files ?? []).map(patternStep)),
    ...define(
      'dc_exec',
      start.length + lost.length > 0 ? [...start, `exec env "$dc_option" ${call(...lost)} "$@"`] : [],
    ),
    ...define('dc_exec_member', exported.length > 0 ? [call('dc_export', ...exported), 'exec "$@"'] : []),
    ...define(
      'dc_is_renamed',
      renamed.length > 0 ? [`case $1 in ${renamed.map((name) => call(name)).join('|')}) ;; *) false ;; esac`] : [],
    ),
  ]
    .filter(Boolean)
    .join('; ');
}

function startSteps({ spec: { placement = {} }, resolve }: Launch): string[] {
  const { stdout, stderr, directory } = placement;
  return [
    ...(stdout !== undefined && stdout === stderr ? ['exec 2>&1'] : []),
    ...(directory === undefined ? [] : [call('dc_work_in', resolve(directory))]),
  ];
}

function renamedFiles(layout: Layout): Record<string, string> {
  if (layout === DEFAULT_LAYOUT) return {};
  const names = Object.entries(LAYOUT_VARIABLES).map(([key, variable]) => [variable, layout[key as keyof Layout]]);
  return { ...Object.fromEntries(names), dc_checkpoint: checkpointName(layout, 'finished') };
}

function checkpointVariables({ spec, files }: Launch, sandbox: boolean): Record<string, string | number | undefined> {
  if (!spec.checkpoint) return {};
  // A checkpoint of one version of the program must not reach another.
  const name = `_dcapi_saved.${hashOf(contentOf(files)).slice(0, 8)}.tar`;
  const { exitCode, signal } = spec.checkpoint;
  return {
    dc_saved_file: `${sandbox ? '../_dcapi_relay' : CARRY}/${name}`,
    dc_save_code: exitCode,
    dc_save_signal: signal,
  };
}

/** Calls the function that it is given with what `dc_expand` needs. Only a glob's own characters stay unquoted. */
function patternStep(name: string): string {
  if (!isGlob(name)) return `"$1" ${call(name)}`;
  const { deepIn, pattern } = splitGlob(name);
  const code = pattern.replace(/\[!?[\w.-]+\]|[*?]+|([^*?[]+|\[)/g, (glob, text?: string) =>
    text ? shellWord(text) : glob,
  );
  return `"$1" ${call(name, deepIn ?? '', code)}`;
}

function fileSteps(
  { spec, files, resolve, carrier }: Launch,
  outputs: string[],
  { sandbox, member }: PlanOptions,
): Record<'before' | 'after' | 'drop', string[]> {
  const before: string[] = [];
  const after: string[] = [];
  const drop: string[] = [];
  const inputs = new Map(spec.inputs.map((input) => [input.name, input]));
  const placesOf = (name: string): string[] => [name, inputs.get(name)?.alsoAt ?? []].flat();
  const lastUse = new Map(files.map(({ snapshot }, index) => [snapshot, index]));

  const check = (index: number, file: string, { stamp = '', digest }: UnitFile): void => {
    if (digest === undefined) return;
    before.push(call('dc_check', index, file, stamp, digest));
    after.push(call('dc_check_again', index, file));
  };
  const layOut = (name: string, snapshot: string, isLast: boolean): void => {
    const { isTree, mode, time = '' } = parseSnapshotId(snapshot);
    if (isTree && !carrier) before.push(call('dc_unpack', name, snapshot));
    else if (sandbox) before.push(call('dc_receive', name, snapshot, isLast ? 'mv' : 'cp', mode, time));
    else {
      before.push(call('dc_copy', name, snapshot));
      drop.push(call('dc_drop_copy', name, snapshot));
    }
  };

  for (const { snapshot = '' } of files.filter(({ use }) => use === 'project'))
    before.push(call('dc_project', snapshot));
  for (const [index, file] of files.entries()) {
    const { use, name, snapshot } = file;
    const places = placesOf(name);
    if (use === 'config') before.push(call('dc_config', snapshot ?? ''));
    else if (use === 'argument') {
      before.push(call('dc_argument', index, name, file.stamp ?? '', file.digest ?? ''));
      after.push(call('dc_argument_again', index, name));
    } else if (use === 'program') {
      if (!isSystemPath(name)) check(index, name, file);
    } else if (
      snapshot &&
      (use === 'copy' || use === 'gathered' || (use === 'link' && (sandbox || member?.transfer)))
    ) {
      for (const place of places) layOut(place, snapshot, lastUse.get(snapshot) === index && place === places.at(-1));
    } else if (use === 'link' && sandbox) {
      before.push(call('dc_arrived', name, linkName(index)));
      for (const place of places.slice(1))
        before.push(call('dc_link', place, path.relative(path.dirname(place), name)));
      if (file.digest) before.push(call('dc_check', index, `./${name}`, '', file.digest));
    } else if (use === 'link' && member?.transfer) {
      for (const place of places) before.push(call('dc_shared', place, sharedLinkName(inputs.get(name)?.source ?? '')));
      if (file.digest) before.push(call('dc_check', index, `./${name}`, '', file.digest));
    } else if (use === 'link') {
      const source = resolve(inputs.get(name)?.source ?? '');
      for (const place of places) {
        before.push(call('dc_link', place, source));
        drop.push(call('dc_drop_link', place));
      }
      check(index, source, file);
    }
  }
  for (const { name, mode, source = '' } of spec.inputs) {
    if (mode === 'url') before.push(call('dc_fetched', name, path.basename(source)));
  }
  for (const folder of new Set([...outputs, ...(spec.checkpoint?.files ?? [])].map(folderOf))) {
    // A program that was written for condor_submit makes its own folders, and may fail if they exist.
    if (folder !== '.' && !spec.placement) before.push(call('dc_folder', folder));
  }

  // Listing the directory costs several processes, so single files that are no outputs are dropped without it.
  const laidOut = files.flatMap(({ use, name }) =>
    use === 'copy' || use === 'link' || use === 'gathered' ? placesOf(name) : [],
  );
  const tops = new Set(outputs.map((name) => name.split('/')[0]));
  const mayBeOutput = (name: string): boolean => outputs.some(isGlob) || tops.has(name.split('/')[0]);
  const needsListing =
    !spec.adopted &&
    !carrier &&
    (spec.placement?.newFiles !== undefined ||
      laidOut.some((name) => mayBeOutput(name) || (!sandbox && name.includes('/'))) ||
      files.some(
        ({ use, snapshot }) => use === 'project' || (!sandbox && snapshot && parseSnapshotId(snapshot).isTree),
      ));
  if (needsListing) before.push('dc_remember');
  if (spec.project && outputs.length > 0) {
    const given = [...laidOut, ...inputs.keys()].filter((name) => name !== spec.executable.name && mayBeOutput(name));
    after.push(call('dc_has_project', ...new Set(given)));
  }
  for (const name of sandbox?.arriving ?? []) before.push(call('dc_overlay', `../${name}`));
  if (spec.placement?.newFiles) after.push(call('dc_new_files', ...outputs));
  if (spec.placement?.directory) after.push(call('dc_list_written', resolve(spec.placement.directory)));
  // All the files of a unit of the C master count as its outputs.
  return { before, after, drop: needsListing || spec.adopted || sandbox ? [] : drop };
}

/** The part of an output's folder that has no pattern in it. */
function folderOf(name: string): string {
  const steps = name.split('/').slice(0, -1);
  const pattern = steps.findIndex(isGlob);
  return steps.slice(0, pattern < 0 ? undefined : pattern).join('/') || '.';
}
