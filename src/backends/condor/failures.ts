import { type Failure, SchedulerError } from '../backend.js';
import type { ToolOutput } from './tools.js';

const REQUIREMENT =
  /Submit requirement .* not met|Failed to commit job submission.*\s+ERROR: (?!.*(AUTHENTICATE|SECMAN))/i;

const KINDS: [RegExp, Failure][] = [
  [/MAX_JOBS_PER_SUBMISSION/, 'too many'],
  [/Can't find address|Failed to connect to (local )?queue manager/, 'transient'],
  [/MAX_JOBS_PER_OWNER|MAX_JOBS_SUBMITTED/, 'full'],
  [/Failed to parse command file|Parse error in expression|I don't know about the '.*' universe/, 'malformed'],
  [
    /ERROR: .*(is invalid|must be|must eval|not a valid|is not supported|no longer supported)|ERROR: (Invalid|invalid)/,
    'malformed',
  ],
  [
    /No such directory|Executable file .* does not exist|Can't access executable file|Can't open ".*" +with flags/,
    'rejected',
  ],
  [/Submit requirement .* not met|invalid attribute value|is a script with CRLF|ERROR: .* requires /, 'rejected'],
  // A site's submit requirement may give its own reason in place of the standard one.
  [/Failed to commit job submission.*\s+ERROR: (?!.*(connect|socket|timed? ?out|CEDAR|SECMAN))\S/i, 'rejected'],
];

/** What a failure of `condor_submit` means. It always exits 1, also when the jobs were queued, so only its words tell. */
function failureOf(stderr: string): Failure {
  return KINDS.find(([pattern]) => pattern.test(stderr))?.[1] ?? 'unknown';
}

const CREDENTIALS =
  /AUTHENTICATE:\d|Failed to authenticate|store_cred|job credential|credential producer|Please visit|(proxy|token|credentials?|ticket)\b.*\b(expired|not valid|too short)|(invalid|unable to read|Failed to find|No) (user )?(proxy|credentials?)/i;
const CANNOT_SPOOL = /hold.*(-remote|-spool)|cannot use \/eos paths/is;

const SPOOL_ADVICE =
  'dcapi cannot submit with -spool or -remote, because it needs a directory that the schedd reads and writes while jobs run. Set WorkingDirectory in the config to such a directory, for example on AFS, and use the ordinary condor_submit.';
const ATTRIBUTE_ADVICE =
  'If the site requires an attribute, set it once in the config, as in `Condor.accounting_group = NAME` or `Condor.+ProjectName = "NAME"`.';

/** The error for a tool that has failed. condor_submit prints what concerns credentials on stdout. */
export function errorOf(tool: string, { stdout, stderr }: Pick<ToolOutput, 'stdout' | 'stderr'>): SchedulerError {
  const said = `${stdout.slice(-2000).trim()}\n${stderr}`.trim();
  if (CREDENTIALS.test(said) && !REQUIREMENT.test(said)) {
    const advice = 'Renew them as your site describes, for example with kinit or voms-proxy-init, and try again.';
    return new SchedulerError('fatal', `${tool} was stopped by missing or expired credentials. ${advice}`, {
      stderr: said,
    });
  }
  if (tool !== 'condor_submit') return new SchedulerError('transient', `${tool} failed.`, { stderr });
  if (CANNOT_SPOOL.test(said)) return new SchedulerError('fatal', SPOOL_ADVICE, { stderr: said });
  const failure = failureOf(stderr);
  const advice = failure === 'rejected' && REQUIREMENT.test(stderr) ? `\n${ATTRIBUTE_ADVICE}` : '';
  return new SchedulerError(failure, 'condor_submit failed.', { stderr: stderr + advice });
}
