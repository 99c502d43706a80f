// Which submit commands are ours, and what users may put into `condor`.
import { checkText, LIMITS, quoted, refuse } from '../../model/spec.js';

/** A line of a submit file: an assignment, or without a key any other line. */
export interface Line {
  key?: string;
  value: string;
}

export const COMMAND_NAME = /^\+?[A-Za-z_][\w.]*$/;

const SPELLED_FREELY = `initialdir shouldtransferfiles whentotransferoutput transferexecutable transferinputfiles
  transferoutputfiles periodicremove periodicrelease requestcpus requestmemory requestdisk requestgpus logxml dagmanlog
  transferoutputremaps outputdestination`;
const SPELLINGS = new Map([
  ...SPELLED_FREELY.split(/\s+/).map((name) => [name, name] as const),
  ...Object.entries({ iwd: 'initialdir', userlog: 'log', args: 'arguments', env: 'environment', prio: 'priority' }),
  ...Object.entries({ stdout: 'output', stderr: 'error', stdin: 'input' }),
]);

/** The form in which two spellings of a command are equal: HTCondor takes `InitialDir` for `initial_dir`, and so on. */
export function canonical(key: string): string {
  const name = key.startsWith('+') ? `my.${key.slice(1).toLowerCase()}` : key.toLowerCase();
  return SPELLINGS.get(name.includes('_') ? name.replaceAll('_', '') : name) ?? name;
}

/** Commands that would break the submit on hold, the events, or the way that files come back. */
export const FORBIDDEN =
  /^(queue|dagmanlog|transferoutputremaps|outputdestination|preserve_relative_paths|max_materialize|max_idle|materialize_max_idle|noop_job|remote_initialdir|dcapi\d+_\d+|my\.(dcapi\w*|dagmannodes\w+|userlog\w*|iwd|jobstatus|holdreason\w*|cmd|args|arguments|clusterid|procid))$/;

/** Commands that judge a job by its exit status or its run time, or that signal or restart its program. */
export const ABOUT_ONE_RUN =
  /^(on_exit_\w+|max_retries|retry_until|success_exit_code|checkpoint_exit_code|allowed_\w+_duration|\w*kill_sig|stream_\w+)$/;

/** Commands that a template may set, and that a spec says in its own fields. */
const FIELDS: Record<string, string> = {
  executable: 'executable',
  arguments: 'args',
  environment: 'env',
  input: 'stdin',
  transferinputfiles: 'inputs',
  transferoutputfiles: 'outputs',
  transferoutputremaps: 'destinations, or --out NAME=URL',
  shouldtransferfiles: 'the config key FileTransfer',
};
const OWNED = /^(initialdir|log|logxml|output|error|hold|whentotransferoutput|transferexecutable|want_io_proxy)$/;

export function checkExtraCommands(commands: [string, string][]): void {
  for (const [key, value] of commands) {
    if (!COMMAND_NAME.test(key)) refuse(`${quoted(key)} is not the name of a submit command.`);
    const name = canonical(key);
    if (Object.hasOwn(FIELDS, name)) refuse(`dcapi sets the submit command ${key} itself. Use ${FIELDS[name]}.`);
    if (OWNED.test(name) || FORBIDDEN.test(name) || /^(if|elif|else|endif|include|use)$/.test(name)) {
      refuse(`The submit command ${key} belongs to dcapi, and cannot be set.`);
    }
    checkText(`The submit command ${key}`, value, LIMITS.textBytes);
    if (/\\\s*$/.test(value))
      refuse(`The submit command ${key} ends in a backslash, which would swallow the next line.`);
  }
}
