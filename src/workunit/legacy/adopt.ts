// Takes over a unit of the C master by giving it a spec and a journal. Its own files stay as they are.
import fs from 'node:fs';
import path from 'node:path';
import { clientLayout, parseClientConfig } from '../../box/client-config.js';
import { CLIENT_CONFIG, STDOUT } from '../../box/names.js';
import { asStorageError, DcapiError, hasErrno } from '../../errors.js';
import { listDir, lstat, makeDirs, readEnd, readText, syncFile } from '../../support/files.js';
import { EventCode, jobIdOf, type UserLogEvent } from '../../userlog/event.js';
import { UserLogReader } from '../../userlog/reader.js';
import { clientExecutable, clientSettings } from '../client-settings.js';
import type { Instance } from '../instance.js';
import { applyEvent, emptyJobLog } from '../job-log.js';
import { nonce } from '../owner.js';
import { SERIALIZED, UnitPaths } from '../paths.js';
import { inheritedVariables } from '../spec.js';
import { FORMAT, type NewEntry, type StoredSpec } from '../stored.js';
import { CANCELLED } from '../verdict.js';
import { parseSerialized, type Serialized } from './serialized.js';

/** False if the directory is not a serialized unit of the C master. */
export function adopt(instance: Instance, id: string): boolean {
  const dir = instance.paths.unit(id);
  const file = `${dir}/${SERIALIZED}`;
  const line = readEnd(file, 2 ** 22);
  if (line === undefined) return false;
  const saved = parseSerialized(line, file);
  if (saved.id !== id) throw new DcapiError('DAMAGED', `${file} describes another unit`);
  const spec = specOf(instance, dir, saved, lstat(file)?.mtimeMs ?? Date.now());
  const paths = new UnitPaths(dir, spec.layout);
  const entries = entriesOf(paths, saved);

  let staged: UnitPaths | undefined;
  try {
    staged = new UnitPaths(instance.owners.temporary());
    makeDirs(staged.ours);
    fs.writeFileSync(staged.own('spec.json'), JSON.stringify(spec));
    for (const [index, entry] of entries.entries())
      fs.writeFileSync(staged.entry(index + 1), JSON.stringify({ ...entry, at: spec.createdAt }));
    for (const name of listDir(staged.ours)) syncFile(`${staged.ours}/${name}`);
    fs.renameSync(staged.ours, paths.ours);
  } catch (error) {
    if (!hasErrno(error, 'ENOTEMPTY', 'EEXIST')) throw asStorageError(error);
  } finally {
    if (staged) fs.rmSync(staged.dir, { recursive: true, force: true });
  }
  return true;
}

function specOf(
  { config }: Instance,
  dir: string,
  { id, tag, client, args }: Serialized,
  createdAt: number,
): StoredSpec {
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
  const nothing = { env: [], inputs: [], outputs: [], resources: {}, retries: 0, condor: [], digests: [] };
  return {
    format: FORMAT,
    id,
    nonce: nonce(),
    createdAt,
    tag,
    client,
    executable,
    args,
    inherited: inheritedVariables(),
    layout,
    ...nothing,
    adopted: true,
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
