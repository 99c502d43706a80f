import type { Failure } from '../backend.js';

const KINDS: [RegExp, Failure][] = [
  [/MAX_JOBS_PER_SUBMISSION/, 'too many'],
  [/Can't find address|Failed to connect to (local )?queue manager|MAX_JOBS_PER_OWNER|MAX_JOBS_SUBMITTED/, 'transient'],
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
export function failureOf(stderr: string): Failure {
  return KINDS.find(([pattern]) => pattern.test(stderr))?.[1] ?? 'unknown';
}
