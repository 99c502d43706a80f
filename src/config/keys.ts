import path from 'node:path';
import { LOG_LEVELS, parseLogLevel } from '../support/log-format.js';
import { parseBoolean, parseDuration, parseNumber } from '../support/values.js';

interface Type<T> {
  expected: string;
  /** Returns undefined for a bad value. Relative paths are resolved against `base`. */
  parse(text: string, base: string): T | undefined;
}

const text: Type<string> = { expected: 'text', parse: (value) => value };
const file: Type<string> = { expected: 'a path', parse: (value, base) => value && path.resolve(base, value) };
const name: Type<string> = {
  expected: 'a plain name without / \\ , or $',
  parse: (value) => (/[/\\,$\x00-\x1f]|^\.{1,2}$/.test(value) || value.length > 200 ? undefined : value),
};
const scheddName: Type<string> = {
  expected: 'the name of a schedd, as `condor_status -schedd` shows it',
  parse: (value) => (/^(\w[\w.@+-]*)?$/.test(value) ? value : undefined),
};
const count = (least: number): Type<number> => ({
  expected: `a whole number of ${least} or more`,
  parse: (value) => {
    const number = parseNumber(value);
    return number !== undefined && Number.isInteger(number) && number >= least ? number : undefined;
  },
});
const duration = (least: number): Type<number> => ({
  expected: `a time${least > 0 ? ' above zero' : ''}, such as 30, 0.5 or 2min`,
  parse: (value) => {
    const seconds = parseDuration(value || '0');
    return seconds !== undefined && seconds >= least ? seconds : undefined;
  },
});
const flag: Type<boolean> = {
  expected: 'yes, no or a number',
  parse: (value) => parseBoolean(value) ?? (parseNumber(value) === undefined ? undefined : parseNumber(value) !== 0),
};
const backend: Type<'condor' | 'local'> = {
  expected: 'condor or local',
  parse: (value) => (['condor', 'local'] as const).find((choice) => choice === value.toLowerCase()),
};
const transfer: Type<boolean | 'auto'> = {
  expected: 'auto, yes or no',
  parse: (value) => (value.toLowerCase() === 'auto' ? 'auto' : parseBoolean(value)),
};
const list: Type<string[]> = {
  expected: 'a list with semicolons',
  parse: (value) => value.split(';').flatMap((item) => item.trim() || []),
};
const level = { expected: `one of ${LOG_LEVELS.join(', ')}, or a syslog number`, parse: parseLogLevel };

/** A `master` key counts only in [Master]. A `client` key is looked up in the client's group first. */
function key<T, const D extends T | undefined = undefined>(scope: 'master' | 'client', type: Type<T>, fallback?: D) {
  return { scope, type, fallback: fallback as T | D };
}

/** All of dcapi's own keys. The default names of a unit's files are in `box/names.ts`. */
export const KEYS = {
  WorkingDirectory: key('master', file),
  InstanceUUID: key('master', name),
  Backend: key('master', backend),
  Schedd: key('master', scheddName),
  SlotsOnDemand: key('master', flag, false),
  SubmitRetry: key('master', count(0), 5),
  SubmitRetrySleepTime: key('master', duration(0), 2),
  SchedulerTimeout: key('master', duration(0.001), 60),
  ReconcileInterval: key('master', duration(0.001), 15),
  MaxQueued: key('master', count(1), 50_000),
  LocalSlots: key('master', count(1)),
  Supervisor: key('master', flag, true),
  Notify: key('master', text),
  ServeHosts: key('master', list),
  ServeMaxUpload: key('master', count(0), 2 ** 30),
  ServeUploadQuota: key('master', count(0), 10 * 2 ** 30),
  ServeKeepUploads: key('master', duration(0.001), 86_400),
  ServeMaxStreams: key('master', count(1), 200),
  ServeEnv: key('client', list),
  ServeInputs: key('client', list),
  LogLevel: key('client', level),
  LogFile: key('client', text),
  Executable: key('client', text),
  SendCfgKeys: key('client', text),
  LeaveFiles: key('client', flag, false),
  FileTransfer: key('client', transfer, 'auto'),
  CondorSubmitTemplate: key('client', file),
  SubmitFile: key('client', name),
  CondorLog: key('client', name),
  CheckpointFile: key('client', name),
  MasterMessageBox: key('client', name),
  ClientMessageBox: key('client', name),
  SubresultBox: key('client', name),
  SystemMessageBox: key('client', name),
  SavedOutputs: key('client', name),
};

export type Key = keyof typeof KEYS;
export type Value<K extends Key> = (typeof KEYS)[K]['fallback'];

const byLowerCase = new Map(Object.keys(KEYS).map((key) => [key.toLowerCase(), key as Key]));

export function ourKey(written: string): Key | undefined {
  return byLowerCase.get(written.toLowerCase());
}
