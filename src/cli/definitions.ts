// The commands, with their options and their help. A command's own code is loaded when it runs.
import type { Command } from 'commander';
import type { Verb } from './commands/change.js';
import { repeated, resources, selectors, specOptions } from './options.js';
import type { Session } from './session.js';

export type Action = (session: Session, operands: string[], options: object) => Promise<void>;

export interface CommandDefinition {
  summary: string;
  example: string;
  options(command: Command): Command;
  load(): Promise<Action>;
}

const COLLECT = ['--collect <dir>', 'copy the outputs of successful units to this folder'] as const;
const NOTIFY = ['--notify <command>', 'run this when the tag has ended or needs you'] as const;
const WAIT = ['--wait', 'wait for the units, as `dcapi wait` does'] as const;

function oneUnit(command: Command): Command {
  return command
    .argument('[name]', 'a name, or the start of an id')
    .option('--key <key>', 'the unit with this key')
    .option('--owner <name>', "among this owner's units");
}

function change(
  verb: Verb,
  summary: string,
  example: string,
  more = (command: Command): Command => command,
): CommandDefinition {
  return {
    summary,
    example,
    options: (command) => more(selectors(command)),
    load: async () => (await import('./commands/change.js')).change.bind(undefined, verb),
  };
}

/** Grouped by their heading in the help. */
export const COMMANDS: Record<string, Record<string, CommandDefinition>> = {
  'Running:': {
    run: {
      summary: 'submit units and wait for them',
      example: '--each rows.csv --in {file} --out out.txt -- ./count {file}',
      options: (command) =>
        specOptions(command)
          .option(...NOTIFY)
          .option(...COLLECT),
      load: async () => (await import('./commands/run.js')).run,
    },
    submit: {
      summary: 'submit units and print their names',
      example: '--tag night --memory 2GB -- ./simulate 42',
      options: (command) => specOptions(command).option(...NOTIFY),
      load: async () => (await import('./commands/submit.js')).submit,
    },
    forecast: {
      summary: 'tell how long a run or a tag will take',
      example: '--run-time 2s --grid n=1..10000 -- ./check {n}',
      options: (command) =>
        specOptions(command)
          .option('--run-time <time>', "one unit's run time, in place of measured ones")
          .option(NOTIFY[0], 'ignored, as are --collect and --dry-run')
          .option(COLLECT[0], 'ignored'),
      load: async () => (await import('./commands/forecast.js')).forecast,
    },
    wait: {
      summary: 'wait until units end or are held; by default all',
      example: '--tag night --collect results',
      options: (command) => selectors(command).option(...COLLECT),
      load: async () => (await import('./commands/wait.js')).wait,
    },
    supervise: {
      summary: 'start retries and notify, until nothing needs it',
      example: '--timeout 8h',
      options: (command) => command,
      load: async () => (await import('./commands/supervise.js')).supervise,
    },
  },
  'Inspecting:': {
    status: {
      summary: 'sum up each tag: counts, failures, time and memory',
      example: '--tag night',
      options: selectors,
      load: async () => (await import('./commands/status.js')).status,
    },
    table: {
      summary: "print each unit's parameters and results",
      example: '--tag fit --read out/r.json >fit.csv',
      options: (command) =>
        selectors(command).option('--read <file>', 'add the fields of this JSON or CSV output, or of stdout', repeated),
      load: async () => (await import('./commands/table.js')).table,
    },
    ls: {
      summary: 'list units',
      example: '--state held,suspended',
      options: (command) =>
        selectors(command)
          .option('-q, --quiet', 'print only names')
          .option('--limit <n>', 'at most this many')
          .option('--cursor <cursor>', 'only those after this one'),
      load: async () => (await import('./commands/ls.js')).ls,
    },
    show: {
      summary: "show one unit's details and attempts",
      example: '3f2a',
      options: oneUnit,
      load: async () => (await import('./commands/show.js')).show,
    },
    why: {
      summary: 'explain units that failed or are not moving',
      example: '3f2a',
      options: selectors,
      load: async () => (await import('./commands/why.js')).why,
    },
    logs: {
      summary: "print a unit's stdout and stderr, attempt by attempt",
      example: '--follow 3f2a',
      options: (command) =>
        oneUnit(command)
          .option('-f, --follow', 'keep printing until the unit has ended')
          .option('--attempt <n>', 'only this attempt')
          .option('--stdout', 'only stdout')
          .option('--stderr', 'only stderr'),
      load: async () => (await import('./commands/logs.js')).logs,
    },
    watch: {
      summary: 'print each status, and then each change',
      example: '--tag night --json',
      options: selectors,
      load: async () => (await import('./commands/watch.js')).watch,
    },
    doctor: {
      summary: 'check config, directory, tools and pool',
      example: '--timeout 5min',
      options: (command) => command.option('--client <name>', "with this client's file transfer setting"),
      load: async () => (await import('./commands/doctor.js')).doctor,
    },
  },
  'Changing:': {
    cancel: change('cancel', 'end units', '--tag night'),
    suspend: change('suspend', 'ask units to checkpoint and stop', '--all --timeout 5min', (command) =>
      command.option('--force', 'evict them, losing the work since the last checkpoint'),
    ),
    resume: change('resume', 'continue suspended units', '--all --wait', (command) => command.option(...WAIT)),
    hold: change('hold', 'keep jobs in the queue, but not running', '3f2a'),
    release: change('release', 'let held jobs run again', '--state held --memory 4GB', (command) =>
      resources(command).option(...WAIT),
    ),
    retry: change('retry', 'run failed units again, with fresh copies of their files', '--failed --wait', (command) =>
      resources(command)
        .option('--time-limit <time>', 'a new time limit, or a list of steps')
        .option(...WAIT),
    ),
    rm: {
      summary: 'delete units',
      example: '--older-than 7d',
      options: (command) =>
        selectors(command)
          .option('--older-than <time>', 'only those unchanged for this long')
          .option('-f, --force', 'also running units and unacknowledged results'),
      load: async () => (await import('./commands/rm.js')).rm,
    },
  },
  'For programs:': {
    serve: {
      summary: 'serve an HTTP API and a status page',
      example: '--port 8642 --token-file ~/.dcapi-token',
      options: (command) =>
        command
          .option('--host <address>', 'where to listen; default: 127.0.0.1')
          .option('--port <n>', 'default: 8642; 0 takes a free one')
          .option('--token-file <file>', 'keep the token here; made if missing'),
      load: async () => (await import('./commands/serve.js')).serve,
    },
    send: {
      summary: 'send a message to a unit',
      example: "3f2a 'new bound 17'",
      options: (command) => command.argument('<name>').argument('<text>'),
      load: async () => (await import('./commands/send.js')).send,
    },
    events: {
      summary: 'list the events that nobody has acknowledged',
      example: '--json --follow',
      options: (command) => selectors(command).option('-f, --follow', 'keep printing new events'),
      load: async () => (await import('./commands/events.js')).events,
    },
    ack: {
      summary: 'acknowledge events',
      example: '- <handled.txt',
      options: (command) => command.argument('<ids...>', 'event ids; - reads them from standard input'),
      load: async () => (await import('./commands/ack.js')).ack,
    },
  },
};
