// The commands, their options and their help. A command's own code is loaded when it runs.
import fs from 'node:fs';
import { Command, CommanderError } from 'commander';
import { hasErrno } from '../errors.js';
import type { Verb } from './commands/change.js';
import { badUsage, Exit } from './exit.js';
import { common, resources, selectors, specOptions } from './options.js';
import { Session } from './session.js';

const EPILOGUE = `
Examples:
  dcapi run -- ./simulate 42
  dcapi run --each rows.csv --out out.txt --collect results -- ./simulate {seed}
  dcapi why
  dcapi retry --failed --wait

Exit codes: 0 done, 1 not done for some unit, 2 bad usage or config, 3 stopped
at held or suspended units, 4 --timeout passed, 5 scheduler unreachable.`;

const COLLECT = ['--collect <dir>', 'copy the outputs of the units that succeed there'] as const;
const KEY = ['--key <key>', 'the unit with this key'] as const;
const WAIT = ['--wait', 'wait for the units, as `dcapi wait` does'] as const;

/** Returns the exit code. */
export async function main(argv: string[]): Promise<number> {
  // A reader that has had enough is no error, and must not stop a command halfway through its changes.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error) => {
      if (!hasErrno(error, 'EPIPE')) throw error;
    });
  }
  let exitCode: number = Exit.done;
  const json = argv.slice(0, argv.includes('--') ? argv.indexOf('--') : undefined).includes('--json');
  const program = define((code) => {
    exitCode = code;
  }, json);
  try {
    await program.parseAsync(argv, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return Exit.done;
    if (error.code === 'commander.help' && !json) return Exit.usage;
    const message =
      error.code === 'commander.help' ? 'Give a command.' : error.message.replace(/^error: /, '').replace('\n', ' ');
    return Session.run({ json }, async () => badUsage(message));
  }
  return exitCode;
}

function define(exit: (code: number) => void, json: boolean): Command {
  const { version } = JSON.parse(fs.readFileSync(new URL('../../package.json', import.meta.url), 'utf8')) as {
    version: string;
  };
  const program = new Command('dcapi')
    .description('Runs work units on HTCondor, or on this machine.')
    .version(version, '--version', 'show the version')
    .enablePositionalOptions()
    .helpCommand('help [command]', "show a command's options and an example")
    .configureOutput({ outputError: () => {}, ...(json && { writeErr: () => {} }) })
    .addHelpText('after', EPILOGUE)
    .exitOverride();
  common(program);
  const command = (name: string, summary: string, example: string): Command =>
    program
      .command(name)
      .summary(summary)
      .description(`${summary.replace(/^./, (first) => first.toUpperCase())}.`)
      .addHelpText('after', `\nExample:\n  dcapi ${name} ${example}`);
  const runs = (
    each: Command,
    action: (session: Session, operands: string[], options: object) => Promise<void>,
  ): void => {
    common(each).action(async () => {
      const options = { ...program.opts(), ...each.opts() };
      exit(await Session.run(options, (session) => action(session, each.processedArgs.flat() as string[], options)));
    });
  };
  const changes = (
    verb: Verb,
    summary: string,
    example: string,
    more: (each: Command) => Command = (each) => each,
  ): void =>
    runs(more(selectors(command(verb, summary, example))), async (session, names, options) =>
      (await import('./commands/change.js')).change(session, verb, names, options),
    );

  program.commandsGroup('Running:');
  runs(
    specOptions(
      command('run', 'submit units and wait for them', '--each rows.csv --in {file} --out out.txt -- ./count {file}'),
    ).option(...COLLECT),
    async (...all) => (await import('./commands/run.js')).run(...all),
  );
  runs(
    specOptions(command('submit', 'submit units and print their names', '--tag night --memory 2GB -- ./simulate 42')),
    async (...all) => (await import('./commands/submit.js')).submit(...all),
  );
  runs(
    selectors(command('wait', 'wait until units are settled; by default all', '--tag night --collect results')).option(
      ...COLLECT,
    ),
    async (...all) => (await import('./commands/wait.js')).wait(...all),
  );

  program.commandsGroup('Looking:');
  runs(
    selectors(command('ls', 'list units', '--state held,suspended')).option('-q, --quiet', 'print only names'),
    async (...all) => (await import('./commands/ls.js')).ls(...all),
  );
  runs(
    command('show', "tell one unit's story", '3f2a')
      .argument('[name]')
      .option(...KEY),
    async (session, [name], options) => (await import('./commands/show.js')).show(session, name, options),
  );
  runs(selectors(command('why', 'explain units that failed or are not moving', '3f2a')), async (...all) =>
    (await import('./commands/why.js')).why(...all),
  );
  runs(
    command('logs', "print a unit's stdout and stderr, attempt by attempt", '--follow 3f2a')
      .argument('[name]')
      .option(...KEY)
      .option('-f, --follow', 'go on until the unit has ended')
      .option('--attempt <n>', 'only this attempt')
      .option('--stdout', 'only stdout')
      .option('--stderr', 'only stderr'),
    async (session, [name], options) => (await import('./commands/logs.js')).logs(session, name, options),
  );
  runs(selectors(command('watch', 'print each status, and then each change', '--tag night --json')), async (...all) =>
    (await import('./commands/watch.js')).watch(...all),
  );
  runs(
    command('doctor', 'check config, directory, tools and pool', '--timeout 5min').option(
      '--client <name>',
      "with this client's file transfer setting",
    ),
    async (session, _, options) => (await import('./commands/doctor.js')).doctor(session, options),
  );

  program.commandsGroup('Changing:');
  changes('cancel', 'end units for good', '--tag night');
  changes('suspend', 'ask units to checkpoint and stop', '--all --timeout 5min', (each) =>
    each.option('--force', 'evict them, losing the work since the last checkpoint'),
  );
  changes('resume', 'let suspended units go on', '--all --wait', (each) => each.option(...WAIT));
  changes('hold', 'keep jobs in the queue, but not running', '3f2a');
  changes('release', 'let held jobs go on', '--state held --memory 4GB', (each) => resources(each).option(...WAIT));
  changes('retry', 'start failed units anew, with fresh copies of their files', '--failed --wait', (each) =>
    each.option(...WAIT),
  );
  runs(
    selectors(command('rm', 'delete units', '--older-than 7d'))
      .option('--older-than <time>', 'only those unchanged for this long')
      .option('-f, --force', 'also live units and unacknowledged results'),
    async (...all) => (await import('./commands/rm.js')).rm(...all),
  );

  program.commandsGroup('For programs:');
  runs(
    command('send', 'send a message to a unit', "3f2a 'new bound 17'").argument('<name>').argument('<text>'),
    async (session, [name = '', text = '']) => (await import('./commands/send.js')).send(session, name, text),
  );
  runs(
    selectors(command('events', 'list the events that nobody has acknowledged', '--json --follow')).option(
      '-f, --follow',
      'go on with each new one',
    ),
    async (...all) => (await import('./commands/events.js')).events(...all),
  );
  runs(
    command('ack', 'acknowledge events', '- <handled.txt').argument(
      '<ids...>',
      'event ids; - reads them from standard input',
    ),
    async (session, ids) => (await import('./commands/ack.js')).ack(session, ids),
  );
  command('client', 'inside a job: messages, checkpoints, progress', 'help')
    .argument('[action...]')
    .passThroughOptions()
    .action(async (words: string[]) => exit((await import('./commands/client.js')).client(words)));
  return program;
}
