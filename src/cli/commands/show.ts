// Describes one unit and its attempts.
import path from 'node:path';
import type { AttemptDetails, Details, Status, Usage } from '../../index.js';
import { Exit } from '../exit.js';
import {
  chosenKey,
  duration,
  nearPath,
  plural,
  rowOf,
  sentence,
  shellWord,
  shortId,
  since,
  stateWord,
} from '../output/text.js';
import { selectOne } from '../select.js';
import type { Session } from '../session.js';

export async function show(session: Session, [name]: string[], options: { key?: string }): Promise<void> {
  const { out } = session;
  const unit = await selectOne(session, name, options);
  const status = await unit.status();
  if (status.state === 'unknown') {
    session.exit(Exit.failed);
    return out.json
      ? out.object(status)
      : out.tell(`Unit ${shortId(status)} is damaged, and its state is unknown. ${sentence(status.reason ?? '')}`);
  }
  const details = await unit.details();
  if (out.json) return out.object({ ...status, ...details });
  const paragraphs = [
    opening(status, details),
    details.attempts.flatMap(describeAttempt),
    describeUsage(status, details),
    files(status, details),
    status.warnings,
  ];
  out.tell(
    paragraphs
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join('\n'))
      .join('\n\n'),
  );
}

function opening(status: Status, { resources, retries, timeLimit, after, gather }: Details): string[] {
  const word = stateWord(status);
  const verb = { ok: 'succeeded', failed: 'failed', aborted: 'was aborted' }[word] ?? `is ${word}`;
  const done = status.progress !== null && !status.result ? `, ${Math.floor(status.progress * 100)}% done` : '';
  const key = chosenKey(status);
  const row = rowOf(status).map(([column, value]) => `${column}=${shellWord(value)}`);
  const labels = [status.tag && `the tag ${shellWord(status.tag)}`, key && `the key ${shellWord(key)}`].filter(Boolean);
  const asks = [
    resources.cpus && plural(resources.cpus, 'CPU'),
    resources.memoryMb && `${resources.memoryMb} MB of memory`,
    resources.diskKb && `${Math.ceil(resources.diskKb / 1024)} MB of disk`,
    resources.gpus && plural(resources.gpus, 'GPU'),
    timeLimit && `at most ${duration(timeLimit)}`,
    retries && `up to ${plural(retries + 1, 'attempt')}`,
  ].filter(Boolean);
  const gathers = gather === null ? '' : `, and gathers those results in ${shellWord(gather)}`;
  const origin = `${row.length > 0 ? ` for the row ${row.join(' ')}` : ''}${labels.length > 0 ? `, with ${labels.join(' and ')}` : ''}`;
  return [
    `Unit ${shortId(status)} ${verb}${done}.${status.reason ? ` ${sentence(status.reason)}` : ''}`,
    ...(after.length > 0 ? [`It runs after the tag ${after.map(shellWord).join(' and ')}${gathers}.`] : []),
    `It was created ${since(status.createdAt ?? '')} ago${origin}.${asks.length > 0 ? ` It asks for ${asks.join(', ')}.` : ''} Its command is:`,
    `  ${status.command.map(shellWord).join(' ')}`,
  ];
}

function describeAttempt({
  number,
  cause,
  state,
  ok,
  reason,
  jobId,
  backend,
  startedAt,
  holds,
  usage,
}: AttemptDetails): string[] {
  const why = { submit: '', resume: ', a resume,', retry: ', a retry,', retries: ', an automatic retry,' }[cause];
  const job = jobId ? ` as ${backend === 'local' ? 'local' : 'HTCondor'} job ${jobId}` : '';
  const starts = usage && usage.starts > 1 ? ` It was started ${usage.starts} times.` : '';
  const ran = usage?.host
    ? ` It ${state === 'running' ? 'was last started' : `ran for ${duration(usage.wallSeconds)}`} on ${usage.host}.`
    : '';
  const end = ok ? 'It succeeded' : (reason ?? (state === 'suspended' ? 'It was suspended' : ''));
  return [
    `Attempt ${number}${why} began ${since(startedAt)} ago${job}.${starts}${ran}${end && ` ${sentence(end)}`}`,
    ...holds.map(
      ({ reason, code, subcode, byUser }) =>
        `  ${byUser ? 'A person' : 'The system'} held it (code ${code}.${subcode}): ${sentence(reason)}`,
    ),
  ];
}

function describeUsage({ result }: Status, { attempts }: Details): string[] {
  const sum = (field: keyof Omit<Usage, 'host'>): number =>
    attempts.reduce((total, { usage }) => total + (usage?.[field] ?? 0), 0);
  const peak = Math.max(0, ...attempts.map(({ usage }) => usage?.peakMemoryMb ?? 0));
  const moved = sum('bytesSent') + sum('bytesReceived');
  const more = `${peak > 0 ? `, with at most ${peak} MB of memory` : ''}${moved > 0 ? `, and moved ${Math.ceil(moved / 1024)} kB` : ''}`;
  const used = attempts.some(({ endedAt, usage }) => endedAt && usage?.starts)
    ? [`In all it used ${duration(sum('cpuSeconds'))} of CPU in ${duration(sum('wallSeconds'))}${more}.`]
    : [];
  const tail = result?.stderrTail?.trimEnd().split('\n').slice(-5).filter(Boolean) ?? [];
  return [...used, ...(tail.length > 0 ? ['Its stderr ends:', ...tail.map((line) => `  ${line}`)] : [])];
}

function files({ dir, result }: Status, { inputs, outputs, attempts }: Details): string[] {
  const written = Object.keys(result?.outputs ?? {});
  const last = attempts.findLast(({ stdout }) => stdout);
  const some = (names: string[]): string =>
    `${names.slice(0, 20).join(', ')}${names.length > 20 ? ` and ${names.length - 20} more` : ''}`;
  const lists: [string, string[]][] = [
    ['Inputs', inputs.map(({ name }) => name)],
    [result ? 'Outputs' : 'Expected outputs', result ? written : outputs],
    ['Sent to', Object.values(result?.destinations ?? {})],
    ['Missing outputs', result?.missingOutputs ?? []],
    ['Logs', [last?.stdout, last?.stderr].flatMap((file) => (file ? [path.relative(dir, file)] : []))],
    [
      'Earlier attempts',
      attempts.filter((each) => each.dir !== dir && each !== last).map((each) => path.relative(dir, each.dir)),
    ],
  ];
  return [
    'Its files are in',
    `  ${nearPath(dir)}`,
    ...lists.flatMap(([title, names]) => (names.length > 0 ? [`  ${title}: ${some(names)}`] : [])),
  ];
}
