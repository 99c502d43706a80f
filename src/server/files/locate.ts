// Which file a request's path stands for, and which of a unit's files may be served.
import path from 'node:path';
import type { Config, Details, Status, WorkUnit } from '../../index.js';
import { Refusal } from '../errors.js';
import { forbidden, noSuchFile } from './open-inside.js';

const OURS = /^(?:_dcapi_|_condor_|\.dcapi$|\.(?:job|machine|update)\.ad$|\.chirp\.config$)/;
const OURS_TO_SERVE = /^\.dcapi\/(?:subresults\/|live\.\d+\.std(?:out|err)$)/;
const RENAMABLE = ['SubmitFile', 'CondorLog'];

/** `stdout` and `stderr` are the attempt's streams, unless the unit declares an output of that name. */
export async function locate(unit: WorkUnit, details: Details, name: string, number?: number): Promise<string> {
  if (name.includes('\0') || name.startsWith('/') || name.split('/').includes('..')) throw forbidden();
  const attempt = number === undefined ? details.attempts.at(-1) : details.attempts[number - 1];
  if (!attempt && number !== undefined) throw new Refusal('NOT_FOUND', `The unit has no attempt ${number}.`);
  // Subresults belong to the unit, and stay where they are when the next attempt starts.
  if (name.startsWith('.dcapi/')) return path.join(unit.dir, name);
  const alias = details.outputs.includes(name) ? undefined : /^(stdout|stderr)$/.exec(name);
  const stream = (alias ?? /^dc_(stdout|stderr)\.txt$/.exec(name))?.[1] as 'stdout' | 'stderr' | undefined;
  if (!stream) return path.join(attempt?.dir ?? unit.dir, name);
  // A sandbox's own files arrive only when the job ends.
  const live = attempt?.transfer && attempt.state === 'running' ? await unit.liveOutput() : null;
  const file = (live ?? attempt)?.[stream];
  if (!file) throw noSuchFile();
  return file;
}

/** The job's files, but neither its program nor dcapi's records, which hold the operator's settings. */
export function servableIn(instanceDir: string, status: Status, config: Config): (steps: string[]) => boolean {
  const home = path.relative(instanceDir, status.dir);
  const renamed = [undefined, ...config.clients()].flatMap((client) => RENAMABLE.map((key) => config.get(key, client)));
  const hidden = [path.normalize(status.command[0] ?? ''), ...renamed];
  return (steps) => {
    const folder = steps.slice(0, 2).join('/');
    const inside = steps.slice(folder === home ? 2 : 3);
    if (folder !== home && folder !== `${home}.attempts`) return false;
    const name = inside.join('/');
    return OURS_TO_SERVE.test(name) || !(OURS.test(inside[0] ?? '') || hidden.includes(name));
  };
}
