// Has condor_submit expand a submit file into jobs, without submitting them.
import fs from 'node:fs';
import os from 'node:os';
import { messageOf } from '../../../errors.js';
import { refuse } from '../../../model/spec.js';
import { readText } from '../../../support/files.js';
import { SchedulerError } from '../../backend.js';
import type { Tools } from '../tools.js';
import { type JobAd, parseAds } from './job-ad.js';

export interface ExpandedJob {
  ad: JobAd;
  /** The queue variables, or else the process number. */
  row: Record<string, string>;
  /** Commands as the user wrote them, where the ad has them only in another form. */
  written: Record<(typeof COMMANDS)[number], string>;
}

export interface Expansion {
  jobs: ExpandedJob[];
  /** What a job gets here if its file says nothing. */
  defaults: JobAd;
  /** Whether the next expansion may give other jobs. */
  isRandom: boolean;
  /** A limit on queued jobs that was left out. */
  ignored: string | undefined;
}

export interface DryRunOptions {
  cluster: number;
  /** As on condor_submit's command line: `name=value`. */
  assignments: string[];
  signal: AbortSignal | undefined;
}

const COMMANDS = ['requirements', 'getenv', 'container_image'] as const;
const SEPARATOR = '|dcapi|';
const FACTORY = /^[ \t]*(max_materialize|max_idle|materialize_max_idle)[ \t]*=(.*\\\n)*.*/gim;
const RANDOM = /^(?![ \t]*periodic_)[^#\n]*\$RANDOM_/im;
const QUEUE = /^[ \t]*queue[ \t]+(?!=)(.*?)\b(?:in|from|matching)(?![\w.])/gim;

export async function dryRun(tools: Tools, file: string, options: DryRunOptions): Promise<Expansion> {
  const original = read(file);
  const clean = original.replace(/^\xEF\xBB\xBF/, '').replaceAll('\r\n', '\n');
  // With one of these, a dry run prints the cluster and none of its jobs.
  const text = clean.replace(FACTORY, '');
  const assignments = options.assignments.filter((each) => !each.match(FACTORY));
  const [factory] = [clean, ...options.assignments].join('\n').match(FACTORY) ?? [];
  const variables = queueVariables(text);
  // No attribute holds these macros. This command takes any text, and puts it into the ad as it is.
  const macros = [...COMMANDS, 'Step', ...variables].map((name) => `$(${name})`);
  const report = `submit_event_notes=${['', ...macros, ''].join(SEPARATOR)}`;

  const dir = fs.mkdtempSync(`${os.tmpdir()}/dcapi-expand-`);
  const expand = async (name: string, args: string[]): Promise<JobAd[]> => {
    // Sites' wrappers print banners on stdout. Without -disable, condor_submit would try to open the user's files.
    const all = ['-disable', `-dry-run:cluster=${options.cluster}`, `${dir}/${name}`, ...args];
    const { ok, stdout, stderr } = await tools.run('condor_submit', all, { signal: options.signal }).catch(noTools);
    if (!ok) refuse(`condor_submit does not accept ${file}:\n${stderr || stdout}`);
    return parseAds(readText(`${dir}/${name}`) ?? '');
  };
  try {
    fs.writeFileSync(`${dir}/clean.sub`, text, 'latin1');
    fs.writeFileSync(`${dir}/empty.sub`, 'executable = /bin/sh\nqueue\n');
    const source = text === original ? file.replace(/^-/, './-') : `${dir}/clean.sub`;
    const ads = await expand('jobs', [...assignments, '-append', report, '-file', source]);
    const [defaults] = await expand('defaults', [`${dir}/empty.sub`]);
    if (ads.length === 0 || !defaults) refuse(`${file} queues no job.`);
    return { jobs: jobsOf(ads, variables), defaults, isRandom: RANDOM.test(text), ignored: factory?.match(/\w+/)?.[0] };
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}

/** As bytes, so that a cleaned copy differs in nothing else. */
function read(file: string): string {
  try {
    return fs.readFileSync(file, 'latin1');
  } catch (cause) {
    return refuse(`Cannot read the submit file: ${messageOf(cause)}`, cause);
  }
}

function noTools(error: unknown): never {
  if (!(error instanceof SchedulerError) || error.failure !== 'fatal') throw error;
  throw new SchedulerError('fatal', 'A submit file is expanded by condor_submit, which is not on PATH.', {
    cause: error,
  });
}

/** Only their names are read here. The values come from condor_submit. */
function queueVariables(text: string): string[] {
  const names = [...text.replaceAll('\\\n', ' ').matchAll(QUEUE)].flatMap(
    ([, head = '']) => head.replace(/\$\w*\([^)]*\)/g, '').match(/\b[A-Za-z_][\w.]*/g) ?? ['Item'],
  );
  return [...new Set(names)];
}

function jobsOf(ads: JobAd[], variables: string[]): ExpandedJob[] {
  const reports = ads.map((ad) => (ad.text('SubmitEventNotes') ?? '').split(SEPARATOR).slice(1));
  const hasSteps = reports.some((report) => Number(report[COMMANDS.length]) > 0);
  return ads.map((ad, index) => {
    const [requirements = '', getenv = '', image = '', step = '', ...values] = reports[index] ?? [];
    const row = variables.map((name, at) => [name, values[at] ?? '']);
    if (variables.length === 0) row.push(['Process', ad.expression('ProcId') ?? '']);
    else if (hasSteps) row.push(['Step', step]);
    return { ad, row: Object.fromEntries(row), written: { requirements, getenv, container_image: image } };
  });
}
