// Reads a unit of the C master as journal entries. Its own files stay as they are.
import path from 'node:path';
import { clientLayout, parseClientConfig } from '../../box/client-config.js';
import { CLIENT_CONFIG, STDOUT } from '../../box/names.js';
import { clientExecutable, clientSettings } from '../../config/client-settings.js';
import type { Config } from '../../config/config.js';
import { DcapiError } from '../../errors.js';
import { applyEvent, emptyJobLog } from '../../model/job-log.js';
import { ATTEMPTS, isReserved, SERIALIZED } from '../../model/names.js';
import type { Entry, NewEntry, StoredSpec, UnitFile } from '../../model/schema.js';
import { currentUmask, inheritedVariables } from '../../model/spec.js';
import { CANCELLED } from '../../model/verdict.js';
import { nonce } from '../../support/crypto.js';
import { listDir, lstat, readEnd, readText } from '../../support/files.js';
import { EventCode, jobIdOf, type UserLogEvent } from '../../userlog/event.js';
import { UserLogReader } from '../../userlog/reader.js';
import { hasMail } from '../inbox.js';
import { UnitPaths } from '../paths.js';
import { parseSerialized, type Serialized } from './serialized.js';
import { namesInSubmitFile } from './submit-file-names.js';

export function readCUnit(config: Config, dir: string): Entry[] {
  const file = `${dir}/${SERIALIZED}`;
  const line = readEnd(file, 2 ** 22);
  if (line === undefined) throw new DcapiError('DAMAGED', `${dir} has neither a spec nor a ${SERIALIZED}`);
  const saved = parseSerialized(line, file);
  if (saved.id !== path.basename(dir)) throw new DcapiError('DAMAGED', `${file} describes another unit`);
  const spec = specOf(config, dir, saved, lstat(file)?.mtimeMs ?? Date.now());
  const paths = new UnitPaths(dir, spec.layout);
  const entries: NewEntry[] = [
    { type: 'created', spec },
    ...entriesOf(paths, saved),
    { type: 'mail', waiting: hasMail(paths) },
  ];
  return entries.map((entry) => ({ ...entry, at: spec.createdAt }));
}

/** The inputs and outputs of such a unit, as far as they can be told: all that is not ours or the program. */
export function jobFiles(paths: UnitPaths, program: string | undefined): string[] {
  return listDir(paths.dir)
    .filter((name) => !isReserved(name, paths.layout) && name !== program)
    .sort();
}

/** What the spec of such a unit says about its files. Their snapshots are taken when it next starts. */
export function adoptedFiles(
  config: Config,
  paths: UnitPaths,
  { client, executable }: Pick<StoredSpec, 'client' | 'executable'>,
): Pick<StoredSpec, 'files' | 'adopted'> {
  const { SubmitFile } = paths.layout;
  const submitFile = readText(`${paths.file(ATTEMPTS)}/1/${SubmitFile}`) ?? readText(paths.file(SubmitFile)) ?? '';
  const template = readText(config.setting('CondorSubmitTemplate', client) ?? '') ?? '';
  const outputs = namesInSubmitFile(submitFile, template, 'O') ?? [];
  const inputs =
    namesInSubmitFile(submitFile, template, 'I') ??
    jobFiles(paths, executable.name).filter((name) => !outputs.includes(name));
  const copies = [...(executable.name ? [executable.name] : []), ...inputs].map(
    (name): UnitFile => ({ use: 'copy', name }),
  );
  return { files: [{ use: 'config', name: CLIENT_CONFIG }, ...copies], adopted: { inputs, outputs } };
}

function specOf(config: Config, dir: string, { id, tag, client, args }: Serialized, createdAt: number): StoredSpec {
  const written = clientExecutable(config, client);
  const { SubmitFile, CondorLog } = clientSettings(config, client).layout;
  // The client goes by its own config, whatever the master's says about boxes.
  const layout = {
    ...clientLayout(parseClientConfig(readText(`${dir}/${CLIENT_CONFIG}`) ?? '')),
    SubmitFile,
    CondorLog,
  };
  const name =
    [path.basename(written), path.basename(client)].find((each) => lstat(`${dir}/${each}`)) ?? path.basename(written);
  const executable = path.isAbsolute(written)
    ? { source: written }
    : { source: path.resolve(config.dir, written), name };
  const nothing = { env: [], inputs: [], outputs: [], resources: {}, retries: 0, condor: [] };
  return {
    id,
    nonce: nonce(),
    createdAt,
    tag,
    client,
    executable,
    args,
    inherited: inheritedVariables(),
    umask: currentUmask(),
    layout,
    ...nothing,
    ...adoptedFiles(config, new UnitPaths(dir, layout), { client, executable }),
  };
}

/** The saved state may be older than the log, and then the log counts. */
function entriesOf(paths: UnitPaths, saved: Serialized): NewEntry[] {
  const events = new UserLogReader(paths.named('CondorLog')).read();
  const submits = events.filter(({ code }) => code === EventCode.submit);
  const last = submits.at(-1) ?? events.at(-1);
  const attempt = 1;
  const submit: NewEntry = { type: 'submit', attempt, cause: 'submit' };
  const ack: NewEntry = { type: 'ack', event: `end.${attempt}` };
  if (!last) {
    if (saved.state === 'ready') return [];
    if (saved.state === 'aborted') return [{ type: 'ended', attempt, verdict: CANCELLED }, ack];
    throw new DcapiError(
      'DAMAGED',
      `The C master saved this unit as ${saved.state}, but ${paths.named('CondorLog')} tells of no job`,
    );
  }
  const id = jobIdOf(last);
  const entries: NewEntry[] = [submit, { type: 'queued', attempt, job: { id, backend: 'condor' } }];
  const log = emptyJobLog();
  for (const event of events) applyEvent(log, id, event);
  const ends = (event: UserLogEvent): boolean => event.code === EventCode.terminated && jobIdOf(event) === id;
  const current = saved.consumed.has(events.findIndex(ends)) || (submits.length <= 1 && log.end !== undefined);

  if (saved.state === 'aborted')
    return [...entries, { type: 'ended', attempt, verdict: CANCELLED, usage: log.usage }, ack];
  if (log.end?.type === 'exit' && log.end.exitCode === 0) {
    const suspended = saved.state === 'suspended' && current;
    if (suspended || (!(saved.state === 'finished' && current) && savedItsOutput(paths, submits.length))) {
      return [
        ...entries,
        { type: 'ended', attempt, verdict: { state: 'suspended', evicted: false }, usage: log.usage },
      ];
    }
  }
  return saved.state === 'finished' && current ? [...entries, ack] : entries;
}

/**
 * A C master that died after deleting the acknowledgement left only one sign that the last job suspended itself: the
 * copy of its stdout. With fewer copies than jobs, the newest must be of that stdout and no older than it.
 */
function savedItsOutput(paths: UnitPaths, jobs: number): boolean {
  const box = paths.named('SavedOutputs');
  const copies = listDir(box)
    .filter((name) => name.startsWith(`${STDOUT}.`))
    .map((name) => `${box}/${name}`);
  if (copies.length >= Math.max(jobs, 1)) return true;
  const stdout = lstat(paths.file(STDOUT));
  return copies.some((copy) => {
    const stats = lstat(copy);
    return (
      stats &&
      stdout &&
      stats.size === stdout.size &&
      stats.mtimeMs >= stdout.mtimeMs &&
      readEnd(copy, 4096) === readEnd(paths.file(STDOUT), 4096)
    );
  });
}
