// Writes the plan of one attempt: the shell code that tells launcher.sh what to lay out, check and hand back.
import path from 'node:path';
import { checkpointName, DEFAULT_LAYOUT, type Layout } from '../box/names.js';
import { ownNames } from '../model/names.js';
import type { StoredSpec, UnitFile } from '../model/schema.js';
import { parseSnapshotId } from '../model/snapshot-id.js';
import { isSystemPath } from '../model/work.js';
import { shellWord } from '../support/shell.js';

export interface Launch {
  spec: StoredSpec;
  files: UnitFile[];
  paths: { layout: Layout };
  attempt: number;
  /** The last execution acknowledged a request to suspend, so this one continues with its files. */
  resumes: boolean;
  /** Turns a stored source into an absolute path. */
  resolve(source: string): string;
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

export function writePlan(launch: Launch, options: PlanOptions): string {
  const { spec } = launch;
  const { layout } = launch.paths;
  const { sandbox } = options;
  const outputs = [...spec.outputs, ...(options.extraOutputs ?? [])];
  const variables = {
    dc_program: options.program,
    dc_stdin: options.stdin,
    dc_own_stdout: options.ownStdout && !sandbox,
    dc_user_log: options.userLog,
    dc_resume: launch.resumes,
    dc_everything: spec.adopted !== undefined,
    dc_sandbox: sandbox !== undefined,
    dc_attempt: sandbox && launch.attempt,
    dc_relay_file: sandbox?.relay,
    dc_extras: sandbox?.hasExtras,
    ...renamedFiles(layout),
  };
  const assignments = Object.entries(variables).flatMap(([name, value]) =>
    value ? [`${name}=${value === true ? 1 : call(value)}`] : [],
  );
  const renamed = layout === DEFAULT_LAYOUT ? [] : ownNames(layout);
  const lost = spec.env.filter(([name]) => LOST_IN_A_SHELL.test(name)).map((pair) => pair.join('='));
  const steps = fileSteps(launch, outputs, sandbox);
  return [
    `umask ${spec.umask.toString(8)}`,
    assignments.join(' '),
    ...define('dc_before', steps.before),
    ...define('dc_after', steps.after),
    ...define('dc_drop', steps.drop),
    ...define('dc_output_names', sandbox && outputs.length > 0 ? [call('printf', '%s\\n', ...outputs)] : []),
    ...define('dc_exec', lost.length > 0 ? [`exec env "$dc_option" ${call(...lost)} "$@"`] : []),
    ...define(
      'dc_is_renamed',
      renamed.length > 0 ? [`case $1 in ${renamed.map((name) => call(name)).join('|')}) ;; *) false ;; esac`] : [],
    ),
  ]
    .filter(Boolean)
    .join('; ');
}

function renamedFiles(layout: Layout): Record<string, string> {
  if (layout === DEFAULT_LAYOUT) return {};
  const names = Object.entries(LAYOUT_VARIABLES).map(([key, variable]) => [variable, layout[key as keyof Layout]]);
  return { ...Object.fromEntries(names), dc_checkpoint: checkpointName(layout, 'finished') };
}

function fileSteps(
  { spec, files, resolve }: Launch,
  outputs: string[],
  sandbox: PlanOptions['sandbox'],
): Record<'before' | 'after' | 'drop', string[]> {
  const before = (sandbox?.arriving ?? []).map((name) => call('dc_arrived', name, name));
  const after: string[] = [];
  const drop: string[] = [];
  const alsoInputs = new Map<string, [number, string]>();
  const lastUse = new Map(files.map(({ snapshot }, index) => [snapshot, index]));
  const sources = new Map(spec.inputs.map(({ name, source = '' }) => [name, source]));

  const check = (index: number, file: string, { stamp = '', digest }: UnitFile): void => {
    if (digest === undefined) return;
    before.push(call('dc_check', index, file, stamp, digest));
    after.push(call('dc_check_again', index, file));
  };
  const layOut = (index: number, name: string, snapshot: string): void => {
    const { isTree, mode, time = '' } = parseSnapshotId(snapshot);
    const isOutput = outputs.includes(name);
    const verb = lastUse.get(snapshot) === index && !isOutput ? 'mv' : 'cp';
    if (isTree) before.push(call('dc_unpack', name, snapshot));
    else before.push(sandbox ? call('dc_receive', name, snapshot, verb, mode, time) : call('dc_copy', name, snapshot));
    // All the files of a unit of the C master count as its outputs.
    const drops = !isOutput && !sandbox && !spec.adopted;
    if (isOutput || (drops && isTree)) before.push(call('dc_remember', index, name));
    if (isOutput) alsoInputs.set(name, [index, snapshot]);
    if (drops) drop.push(isTree ? call('dc_drop_tree', index, name) : call('dc_drop_copy', name, snapshot));
  };

  for (const [index, file] of files.entries()) {
    const { use, name, snapshot } = file;
    if (use === 'config') before.push(call('dc_config', snapshot ?? ''));
    else if (use === 'argument') {
      before.push(call('dc_argument', index, name, file.stamp ?? '', file.digest ?? ''));
      after.push(call('dc_argument_again', index, name));
    } else if (use === 'program') {
      if (!isSystemPath(name)) check(index, name, file);
    } else if (snapshot && (use === 'copy' || sandbox)) layOut(index, name, snapshot);
    else if (use === 'link' && sandbox) {
      before.push(call('dc_arrived', name, linkName(index)));
      if (file.digest) before.push(call('dc_check', index, `./${name}`, '', file.digest));
    } else if (use === 'link') {
      const source = resolve(sources.get(name) ?? '');
      before.push(call('dc_link', name, source));
      check(index, source, file);
      if (!spec.adopted) drop.push(call('dc_drop_link', name));
    }
  }
  for (const { name, mode, source = '' } of spec.inputs) {
    if (mode === 'url') before.push(call('dc_fetched', name, path.basename(source)));
  }
  for (const name of outputs) after.push(call('dc_output', name, ...(alsoInputs.get(name) ?? [])));
  return { before, after, drop };
}
