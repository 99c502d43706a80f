import fs from 'node:fs';
import path from 'node:path';
import { DcapiError, messageOf } from '../errors.js';
import { makeDirs } from '../support/files.js';
import { type LogLevel, logLine, reaches } from '../support/log-format.js';
import type { Config } from './config.js';

export type Log = (level: LogLevel, text: string) => void;

/** The log goes to `LogFile` and to `onLog`. With neither, it goes to stderr if the config sets a `LogLevel`. */
export function createLog(config: Config, workingDirectory: string, onLog?: Log): Log {
  const asked = config.setting('LogLevel');
  const name = config.setting('LogFile');
  const file = name && path.resolve(workingDirectory, name);
  try {
    if (file) makeDirs(path.dirname(file));
    if (file) fs.appendFileSync(file, '', { mode: 0o600 });
  } catch (cause) {
    throw new DcapiError('BAD_CONFIG', `Cannot write to LogFile: ${messageOf(cause)}`, { cause });
  }
  return (level, text) => {
    const wanted = reaches(level, asked ?? 'notice');
    if (wanted || reaches(level, 'warning')) onLog?.(level, text);
    if (!wanted) return;
    try {
      if (file) fs.appendFileSync(file, logLine(level, text));
      else if (asked && !onLog) process.stderr.write(logLine(level, text));
    } catch {
      // A log that cannot be written must not stop the work it reports on.
    }
  };
}
