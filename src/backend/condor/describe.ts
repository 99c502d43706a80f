// A unit's job as submit commands: our defaults, then the template, then the spec, then what we must own.
import path from 'node:path';
import { STDERR, STDOUT } from '../../box/names.js';
import { checkPath, refuse } from '../../workunit/spec.js';
import { Removal } from '../../workunit/verdict.js';
import type { JobRequest } from '../backend.js';
import { canonical, type Line } from './commands.js';
import { type Codes, codesOf, expand, expandComment, expandPlain, expandWords } from './expand.js';
import { escapeDollars, quoteWord } from './quote.js';
import type { Template } from './template.js';
import { type Program, planTransfer } from './transfer.js';

export interface Description {
  lines: Line[];
  /** Whether the job can share a call. If so, no command stands twice in `lines`. */
  plain: boolean;
  /** What tells the relay about the job, if files are transferred. */
  manifest?: string;
  stdout?: string;
  stderr?: string;
}

/** `relay` is the relay's path if files are to be transferred. */
export function describe(request: JobRequest, template: Template | undefined, relay: string | undefined): Description {
  const { spec, paths, resources } = request;
  const codes = codesOf(request);
  const asked = (name: string): string | undefined => template?.asks.get(name) || undefined;
  const lines: Line[] = [];
  const set = (key: string, value: string | number | undefined): unknown =>
    value !== undefined && lines.push({ key, value: String(value) });
  const variables = (pairs: [string, string][]): string[] =>
    pairs.map(([name, value]) => `${name}=${quoteWord(value)}`);
  const environment = (theirs: string[]): string =>
    `"${[...variables(spec.inherited), ...theirs, ...variables(spec.env)].join(' ')}"`;

  set('universe', 'vanilla');
  set('initialdir', escapeDollars(paths.dir));
  const program = programOf(request, template, codes);
  const transfer = relay === undefined ? undefined : planTransfer(request, program, template, codes);
  set('executable', relay === undefined ? program.inSubmitFile : escapeDollars(relay));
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
  set('input', spec.stdin && escapeDollars(spec.stdin));
  const [stdout, stderr] = (
    [
      ['output', STDOUT],
      ['error', STDERR],
    ] as const
  ).map(([key, ours]) => {
    set(key, expandPlain(key, asked(key) ?? ours, codes));
    const file = expand(asked(key) ?? ours, codes);
    return path.resolve(paths.dir, file) === paths.file(ours) ? undefined : file;
  });
  for (const [key, value] of spec.condor) set(key, value.trim());
  set('priority', spec.priority);
  set('request_cpus', resources.cpus);
  set('request_memory', resources.memoryMb);
  set('request_disk', resources.diskKb);
  set('request_gpus', resources.gpus);

  const inSpec = spec.condor.findLast(([key]) => canonical(key) === 'periodicremove')?.[1];
  const inTemplate = asked('periodicremove');
  const theirs = inSpec ?? (inTemplate && expandPlain('periodic_remove', inTemplate, codes));
  set(`MY.${Removal.timeLimit}`, spec.timeLimit);
  if (spec.timeLimit === undefined) set('periodic_remove', theirs);
  else set('periodic_remove', theirs ? `${PAST_TIME_LIMIT} || (${theirs})` : PAST_TIME_LIMIT);

  const log = asked('log') ?? '%l';
  set('log', expandPlain('log', log, codes));
  // A job has two logs. If the template takes the first, the unit's own takes the place of the hint log.
  if (path.resolve(paths.dir, expand(log, codes)) !== paths.named('CondorLog'))
    set('dagman_log', escapeDollars(paths.named('CondorLog')));
  // HTCondor's default would run a job without its boxes wherever the file system domains differ.
  set('should_transfer_files', transfer ? 'YES' : 'NO');
  set('transfer_executable', transfer ? 'true' : 'false');
  for (const [key, value] of transfer?.commands ?? []) set(key, value);

  const plain = (template?.plain ?? true) && !program.inSubmitFile.startsWith('$ENV');
  return { lines: plain ? lastOfEach(lines) : lines, plain, manifest: transfer?.manifest, stdout, stderr };
}

// The first comparison keeps an earlier execution's start from counting while the next one's files are transferred.
const PAST_TIME_LIMIT = `((JobStatus == 2 && JobCurrentStartExecutingDate >= JobCurrentStartDate && time() - JobCurrentStartExecutingDate > ${Removal.timeLimit}) =?= true)`;

function programOf({ spec, paths }: JobRequest, template: Template | undefined, codes: Codes): Program {
  const written = template?.asks.get('executable') || '%x';
  if (written.includes('$')) {
    const expanded = expandPlain('executable', written, codes);
    return { inSubmitFile: /^(\/|\$ENV)/.test(expanded) ? expanded : `$(initialdir)/${expanded}`, ship: false };
  }
  const file = path.resolve(paths.dir, expand(written, codes));
  checkPath('The executable', file);
  // `condor_submit` looks for a relative executable where it runs, which for a batch is not the unit's directory.
  if (path.dirname(file) === paths.dir)
    return { file, inSubmitFile: `$(initialdir)/${escapeDollars(path.basename(file))}`, ship: true };
  if (written.includes('%x') && file !== spec.executable.source && path.isAbsolute(codes('x'))) {
    refuse(
      `The template's executable, ${written}, needs a relative %x, and this unit runs ${spec.executable.source} in place.`,
    );
  }
  const transferred = template?.asks.get('transferexecutable');
  return {
    file,
    inSubmitFile: escapeDollars(file),
    ship: transferred ? /^t/i.test(transferred) : file !== spec.executable.source,
  };
}

/** An empty command is left out: in a batch it would take the first job's value. */
function lastOfEach(lines: Line[]): Line[] {
  const byName = new Map<string | Line, Line>();
  for (const line of lines) byName.set(line.key ? canonical(line.key) : line, line);
  return [...byName.values()].filter(({ value }) => value !== '');
}
