// A unit's job as submit commands: our defaults, then the template, then the spec, then what we must own.
import path from 'node:path';
import { STDERR, STDOUT } from '../../box/names.js';
import { writePlan } from '../../launcher/plan.js';
import { planVariable, type Script } from '../../launcher/scripts.js';
import { checkPath, refuse } from '../../model/spec.js';
import { Removal } from '../../model/verdict.js';
import type { JobRequest } from '../backend.js';
import { canonical, type Line } from './commands.js';
import { planContainer } from './container.js';
import { encodePlan, splitVariables } from './environment.js';
import { type Codes, codesOf, expand, expandComment, expandPlain, expandWords } from './expand.js';
import { escapeDollars, quoteWord } from './quote.js';
import type { Template } from './template.js';
import { type Program, planTransfer } from './transfer.js';

export interface Description {
  lines: Line[];
  /** Whether the job can share a call. If so, no command stands twice in `lines`. */
  plain: boolean;
  /** For the launcher. */
  plan: string;
  /** If files are transferred: the links that HTCondor follows to the linked inputs, by name. */
  links?: Map<string, string>;
  stdout?: string;
  stderr?: string;
}

/** `relay` is given if files are to be transferred. */
export function describe(
  request: JobRequest,
  template: Template | undefined,
  launcher: Script,
  relay: Script | undefined,
): Description {
  const { spec, paths } = request;
  const { resources, priority, timeLimit } = request.limits;
  const codes = codesOf(request);
  const asked = (name: string): string | undefined => template?.asks.get(name) || undefined;
  const lines: Line[] = [];
  const set = (key: string, value: string | number | undefined): unknown =>
    value !== undefined && lines.push({ key, value: String(value) });
  const variables = (pairs: [string, string][]): string[] =>
    pairs.map(([name, value]) => `${name}=${quoteWord(value)}`);
  const redirected = (key: string, ours: string): string | undefined => {
    const file = expand(asked(key) ?? ours, codes);
    return path.resolve(paths.dir, file) === paths.file(ours) ? undefined : file;
  };
  const [stdout, stderr] = [redirected('output', STDOUT), redirected('error', STDERR)];
  // HTCondor would open the file before the launcher has laid it out.
  const input = spec.stdin ? undefined : asked('input');
  const stdin =
    spec.stdin ??
    request.files.find(({ name }) => input && path.resolve(paths.dir, expand(input, codes)) === paths.file(name))?.name;

  const program = programOf(request, template, codes);
  const transfer = relay && planTransfer(request, program, template, codes, relay);
  const userLog = redirected('log', paths.layout.CondorLog);
  const options = {
    stdin,
    ownStdout: !stdout,
    userLog: userLog && path.basename(userLog),
    extraOutputs: transfer && template?.extraOutputs,
  };
  const container = planContainer(request, template, transfer !== undefined);
  const own = splitVariables(spec);
  const plan = [
    ...own.steps,
    ...container.steps,
    writePlan(request, { ...options, program: transfer?.program ?? program.command, sandbox: transfer?.sandbox }),
  ].join('; ');
  const ours = [
    `_DCAPI_PLAN=${quoteWord(encodePlan(planVariable(plan)))}`,
    '_DCAPI_JOB_ID=$(Cluster)',
    ...(program.withMacros ? [`_DCAPI_PROGRAM='${program.withMacros}'`] : []),
  ];
  const environment = (theirs: string[]): string =>
    `"${[...variables(container.variables), ...theirs, ...variables(own.variables), ...ours].join(' ')}"`;

  set('universe', 'vanilla');
  set('initialdir', escapeDollars(paths.dir));
  set('executable', escapeDollars(launcher.file));
  set('arguments', `"${spec.args.map(quoteWord).join(' ')}"`);
  set('environment', environment([]));
  for (const { key, value } of template?.lines ?? []) {
    const name = key && canonical(key);
    if (!key)
      lines.push({
        value: value.startsWith('#') ? expandComment(value, codes) : expandPlain('condition', value, codes),
      });
    else if (name === 'arguments') set(name, `"${expandWords(name, value, codes, spec.args).join(' ')}"`);
    else if (name === 'environment') set(name, environment(expandWords(name, value, codes, [])));
    else set(key, expandPlain(key, value, codes));
  }
  if (input && !stdin) set('input', expandPlain('input', input, codes));
  // On a shared file system the launcher opens stdout. HTCondor would empty it even for a job that is not going to run.
  if (stdout || transfer) set('output', expandPlain('output', asked('output') ?? STDOUT, codes));
  set('error', expandPlain('error', asked('error') ?? STDERR, codes));
  for (const [key, value] of spec.condor) set(key, value.trim());
  set('priority', priority);
  set('request_cpus', resources.cpus);
  // Some sites refuse a size without its unit.
  set('request_memory', resources.memoryMb && `${resources.memoryMb}MB`);
  set('request_disk', resources.diskKb && `${resources.diskKb}KB`);
  set('request_gpus', resources.gpus);

  const inSpec = spec.condor.findLast(([key]) => canonical(key) === 'periodicremove')?.[1];
  const inTemplate = asked('periodicremove');
  const theirs = inSpec ?? (inTemplate && expandPlain('periodic_remove', inTemplate, codes));
  set(`MY.${Removal.timeLimit}`, timeLimit);
  if (timeLimit === undefined) set('periodic_remove', theirs);
  else set('periodic_remove', theirs ? `${PAST_TIME_LIMIT} || (${theirs})` : PAST_TIME_LIMIT);

  const log = asked('log') ?? '%l';
  set('log', expandPlain('log', log, codes));
  // A job has two logs. If the template takes the first, the unit's own takes the place of the hint log.
  if (userLog) set('dagman_log', escapeDollars(paths.named('CondorLog')));
  // HTCondor's default would run a job without its boxes wherever the file system domains differ.
  set('should_transfer_files', transfer ? 'YES' : 'NO');
  set('transfer_executable', transfer ? 'true' : 'false');
  for (const [key, value] of transfer?.commands(plan) ?? []) set(key, value);

  const plain = (template?.plain ?? true) && !program.withMacros;
  const all = container.complete(lines, plain);
  const links = transfer && new Map([...transfer.links, ...container.links]);
  return { lines: plain ? lastOfEach(all) : all, plain, plan, links, stdout, stderr };
}

// The first comparison keeps an earlier execution's start from counting while the next one's files are transferred.
const PAST_TIME_LIMIT = `((JobStatus == 2 && JobCurrentStartExecutingDate >= JobCurrentStartDate && time() - JobCurrentStartExecutingDate > ${Removal.timeLimit}) =?= true)`;

function programOf({ spec, paths }: JobRequest, template: Template | undefined, codes: Codes): Program {
  const written = template?.asks.get('executable') || '%x';
  const isInImage = spec.container !== undefined && !spec.executable.name;
  if (isInImage && written === '%x') return { command: spec.executable.source, ship: false };
  if (written.includes('$')) {
    const expanded = expandPlain('executable', written, codes);
    return { withMacros: /^(\/|\$ENV)/.test(expanded) ? expanded : `./${expanded}`, ship: false };
  }
  const file = path.resolve(paths.dir, expand(written, codes));
  checkPath('The executable', file);
  // The launcher lays out what is in the job's directory, at any depth.
  if (file.startsWith(`${paths.dir}/`)) return { command: `./${path.relative(paths.dir, file)}`, ship: false };
  if (written.includes('%x') && file !== spec.executable.source && path.isAbsolute(codes('x'))) {
    refuse(
      `The template's executable, ${written}, needs a relative %x, and this unit runs ${spec.executable.source} in place.`,
    );
  }
  const transferred = template?.asks.get('transferexecutable');
  return {
    command: file,
    ship: transferred ? /^t/i.test(transferred) : file !== spec.executable.source,
  };
}

/** An empty command is left out: in a batch it would take the first job's value. */
function lastOfEach(lines: Line[]): Line[] {
  const byName = new Map<string | Line, Line>();
  for (const line of lines) byName.set(line.key ? canonical(line.key) : line, line);
  return [...byName.values()].filter(({ value }) => value !== '');
}
