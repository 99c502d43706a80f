// `dcapi client`: the job's side, for shell scripts. Its arguments are all plain text; none is an option.
import { Client, DcapiError, type LogLevel } from '../../client/index.js';
import { messageOf } from '../../errors.js';
import { reportWriteErrors } from '../output/write-errors.js';

const NOTHING = 1;
const BAD = 2;
const SUSPEND = 3;

function print(text: string | undefined): number {
  if (text === undefined) return NOTHING;
  reportWriteErrors(BAD);
  process.stdout.write(`${text}\n`);
  return 0;
}

type Action = (client: Client, first: string, second: string) => unknown;

const ACTIONS: Record<string, [operands: string, help: string, action: Action]> = {
  resolve: ['NAME', 'print the path of an input or output', (job, name) => print(job.resolve(name))],
  config: ['KEY', 'print a value that the master sent; exit 1 if none', (job, key) => print(job.config.get(key))],
  log: [
    'LEVEL TEXT',
    "add a line to the client's log",
    (job, level, text) => job.log(level.toLowerCase() as LogLevel, text),
  ],
  send: ['TEXT', 'send the master a message', (job, text) => job.send(text)],
  subresult: ['LABEL FILE', 'send the master a copy of a file', (job, label, file) => job.sendSubresult(label, file)],
  receive: [
    '',
    'print the next message; exit 1 if none, 3 to suspend',
    (job) => print(job.nextMessage()) && (job.suspendRequested() ? SUSPEND : NOTHING),
  ],
  suspending: [
    '',
    'exit 0 if the master has asked to suspend, else 1',
    (job) => (job.suspendRequested() ? 0 : NOTHING),
  ],
  suspend: ['', 'acknowledge that request; then exit your script', (job) => job.acknowledgeSuspend()],
  checkpoint: ['FILE', 'make FILE the checkpoint, by moving it', (job, file) => job.commitCheckpoint(file)],
  'last-checkpoint': ['', "print the checkpoint's path; exit 1 if none", (job) => print(job.lastCheckpoint())],
  progress: [
    'FRACTION',
    'report the fraction done, from 0 to 1',
    (job, fraction) => job.progress(Number(fraction.trim() || Number.NaN)),
  ],
};

const HELP = `Usage: dcapi client ACTION [OPERAND…]

For a job that is a shell script. Run it in the directory where the job started.

${Object.entries(ACTIONS)
  .map(([name, [operands, help]]) => `  ${`${name} ${operands}`.padEnd(22)}${help}`)
  .join('\n')}

Example:
  if dcapi client suspending; then
    echo "$step" >state && dcapi client checkpoint state
    dcapi client suspend && exit
  fi`;

export function client([name = '', ...operands]: string[]): number {
  if (['help', '--help', '-h'].includes(name)) return print(HELP);
  try {
    const [expected, , action] = (Object.hasOwn(ACTIONS, name) && ACTIONS[name]) || [];
    if (!action)
      throw new DcapiError('BAD_ARGUMENT', `${name ? `There is no action ${name}.` : 'Give an action.'}\n${HELP}`);
    if (operands.length !== (expected ? expected.split(' ').length : 0))
      throw new DcapiError('BAD_ARGUMENT', `Usage: dcapi client ${name} ${expected}`);
    return Number(action(Client.open(), operands[0] ?? '', operands[1] ?? '') ?? 0);
  } catch (error) {
    process.stderr.write(`dcapi client: ${messageOf(error)}\n`);
    return BAD;
  }
}
