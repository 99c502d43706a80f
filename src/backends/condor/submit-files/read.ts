// Makes a spec of each job in a user's own submit file.
import path from 'node:path';
import { DcapiError, hasCode } from '../../../errors.js';
import { refuse, type Spec } from '../../../model/spec.js';
import { sortedByName } from '../../../model/work.js';
import { hashOf } from '../../../support/crypto.js';
import { stat } from '../../../support/files.js';
import type { Tools } from '../tools.js';
import { dryRun, type ExpandedJob, type Expansion } from './dry-run.js';
import { filesInPlace, filesInSandbox, placeOf, usesUrls } from './files.js';
import { type JobAd, splitWords } from './job-ad.js';
import { checkJob } from './refusals.js';
import { schedulingOf } from './scheduling.js';

export interface SubmitFile {
  /** One for each job, in order. Their paths start from the current directory. */
  specs: Spec[];
  /** What will differ from a run under condor_submit. */
  notes: string[];
}

export interface Reading {
  tools: Tools;
  workingDirectory: string;
  variables: Readonly<Record<string, string>>;
  /** Whether a job may land on a host that does not share our file system. */
  transfers(): Promise<boolean>;
  signal: AbortSignal | undefined;
}

// With getenv, these would make the same jobs new work after each login.
const OF_ONE_LOGIN =
  /^(_|SHLVL|(OLD)?PWD|DISPLAY|XAUTHORITY|STY|WINDOW(ID)?|COLUMNS|LINES|GPG_TTY|KRB5CCNAME|MOTD_SHOWN|(SSH|XDG_SESSION|DBUS|VSCODE|TERM)_\w+|TMUX\w*|_(CONDOR|DCAPI)_.*|.*[^\w.-].*)$/s;

export async function readSubmitFile(file: string, reading: Reading): Promise<SubmitFile> {
  const { tools, workingDirectory, variables, signal } = reading;
  const assignments = Object.entries(variables).map(([name, value]) =>
    /^\+?[A-Za-z_][\w.]*$/.test(name) ? `${name}=${value}` : refuse(`${name} cannot be the name of a submit variable.`),
  );
  // The same for each run of one file, so that its results are reused, and far from the numbers of real clusters.
  const cluster = 9e8 + (Number.parseInt(hashOf(path.relative(workingDirectory, file)).slice(0, 8), 16) % 1e8);
  const expansion = await dryRun(tools, file, { cluster, assignments, signal });
  const { jobs, defaults } = expansion;
  // From another directory, the same file has other inputs and outputs.
  const places = [file, '.'].map((place) => path.relative(workingDirectory, place));
  const submitFile = { path: file, id: hashOf(JSON.stringify([places, assignments.toSorted()])) };
  const leavesItOpen = jobs.some(({ ad }) => ad.text('ShouldTransferFiles') === 'IF_NEEDED');
  const transfers = leavesItOpen && (await reading.transfers());
  const specs = jobs.map((job, index) => {
    try {
      const spec = specOf(job, defaults, transfers);
      const meta = { sweepRow: { ...Object.fromEntries(sortedByName(Object.entries(variables))), ...job.row } };
      return { ...spec, placement: { ...spec.placement, submitFile }, tag: path.parse(file).name, meta };
    } catch (cause) {
      if (!hasCode(cause, 'BAD_SPEC')) throw cause;
      throw new DcapiError('BAD_SPEC', `${file}${index > 0 ? `, job ${index}` : ''}: ${cause.message}`, { cause });
    }
  });
  return { specs, notes: notesOf(expansion) };
}

function specOf(job: ExpandedJob, defaults: JobAd, transfers: boolean): Spec {
  const { ad } = job;
  checkJob(ad);
  const newSyntax = ad.text('Arguments');
  const args = newSyntax ? splitWords(newSyntax) : (ad.text('Args')?.match(/[^ \t]+/g) ?? []);
  const container = containerOf(job);
  const checkpoints = ad.number('SuccessCheckpointExitCode') !== undefined;
  const asked = ad.text('ShouldTransferFiles');
  if (asked === 'NO' && checkpoints) refuse('dcapi cannot honour checkpoint_exit_code without file transfer.');
  const needsSandbox = transfers || checkpoints || container !== undefined || usesUrls(ad);
  const inPlace = asked === 'NO' || (asked === 'IF_NEEDED' && !needsSandbox);
  const scheduling = schedulingOf(job, defaults);
  // Only HTCondor's own command takes a folder.
  const isFolder = container !== undefined && stat(container)?.isDirectory();
  return {
    ...(inPlace ? filesInPlace(ad, args) : filesInSandbox(ad, args, container)),
    ...scheduling,
    env: environmentOf(job),
    ...(isFolder ? { condor: { ...scheduling.condor, container_image: container } } : { container }),
  };
}

function containerOf({ ad, written }: ExpandedJob): string | undefined {
  const docker = ad.text('DockerImage');
  if (docker) return `docker://${docker.replace(/^docker:\/\//, '')}`;
  // Of an image that is transferred, the ad keeps only the last part of the path.
  const image = written.container_image.trim().replace(/^"(.*)"$/, '$1') || ad.text('ContainerImage');
  return image ? placeOf(ad, image) : undefined;
}

function environmentOf({ ad, written }: ExpandedJob): Record<string, string> {
  const newSyntax = ad.text('Environment');
  const words = newSyntax === undefined ? (ad.text('Env')?.split(';') ?? []) : splitWords(newSyntax);
  const copiesOurs = !/^(false|no)?$/i.test(written.getenv.trim());
  return Object.fromEntries(
    words.flatMap((word) => {
      const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
      return !name || (copiesOurs && OF_ONE_LOGIN.test(name)) ? [] : [[name, value]];
    }),
  );
}

function notesOf({ jobs, isRandom, ignored }: Expansion): string[] {
  const log = jobs.find(({ ad }) => ad.text('UserLog'))?.ad.text('UserLog');
  const streams = jobs.some(({ ad }) => ad.is('StreamOut') || ad.is('StreamErr'));
  return [
    ...(log
      ? [`The log ${path.basename(log)} is not written. Use \`dcapi status\`, \`wait\` and \`show\` in its place.`]
      : []),
    ...(ignored ? [`${ignored} has no effect. To limit the jobs in the queue, set MaxQueued in dcapi's config.`] : []),
    ...(isRandom
      ? ['A $RANDOM macro gives new values each time, so the same command again may not reuse results.']
      : []),
    ...(streams
      ? ['stdout and stderr reach their files when a job ends. `dcapi logs --follow` shows them sooner.']
      : []),
  ];
}
