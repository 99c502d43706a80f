import fs from 'node:fs';
import { Command, CommanderError } from 'commander';
import { capitalize } from '../support/log-format.js';
import { packageFile } from '../support/package-file.js';
import { COMMANDS } from './definitions.js';
import { badUsage, Exit } from './exit.js';
import { common, refuseRepeats } from './options.js';
import { reportWriteErrors } from './output/write-errors.js';
import { Session } from './session.js';
import { remoteRefusal } from './spec/remote.js';

const EPILOGUE = `
Examples:
  dcapi run -- ./simulate 42
  dcapi run --each rows.csv --out out.txt --collect results -- ./simulate {seed}
  dcapi why
  dcapi retry --failed --wait

Exit codes: 0 done, 1 not done for some unit, 2 bad usage or config, 3 stopped
at held or suspended units, 4 --timeout passed, 5 scheduler unreachable.`;

/** Returns the exit code. */
export async function main(argv: string[]): Promise<number> {
  reportWriteErrors(Exit.failed);
  let exitCode: number = Exit.done;
  const json = argv.slice(0, argv.includes('--') ? argv.indexOf('--') : undefined).includes('--json');
  const program = define(argv[0] ?? '', json, (code) => {
    exitCode = code;
  });
  try {
    await program.parseAsync(argv, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return Exit.done;
    if (error.code === 'commander.help' && !json) return Exit.usage;
    const message =
      error.code === 'commander.help' ? 'Give a command.' : error.message.replace(/^error: /, '').replace('\n', ' ');
    const unknown = /^unknown option '(.*?)'/.exec(message)?.[1] ?? '';
    return Session.run({ json }, async () => badUsage(remoteRefusal(unknown) ?? message));
  }
  return exitCode;
}

function define(first: string, json: boolean, exit: (code: number) => void): Command {
  const program = common(new Command('dcapi'))
    .description('Runs work units on HTCondor, or on this machine.')
    .enablePositionalOptions()
    .configureOutput({ outputError: () => {}, ...(json && { writeErr: () => {} }) })
    .addHelpText('after', EPILOGUE)
    .exitOverride();
  const seen = new Set<string>();
  refuseRepeats(program, seen);
  // Defining every command takes as long as running a short one.
  const isKnown = Object.values(COMMANDS).some((group) => Object.hasOwn(group, first));
  for (const [heading, group] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const [name, { summary, example, options, load }] of Object.entries(group)) {
      if (isKnown && name !== first) continue;
      const command = program
        .command(name)
        .summary(summary)
        .description(`${capitalize(summary)}.`);
      common(options(command))
        .addHelpText('after', `\nExample:\n  dcapi ${name} ${example}`)
        .action(async () => {
          const given = { ...program.opts(), ...command.opts() };
          exit(await Session.run(given, async (session) => (await load())(session, command.args, given)));
        });
      refuseRepeats(command, seen);
    }
  }
  if (isKnown) return program;
  program
    .command('client')
    .description('inside a job: messages, checkpoints, progress')
    .argument('[action...]', 'see `dcapi client help`')
    .passThroughOptions()
    .action(async (words: string[]) => exit((await import('./commands/client.js')).client(words)));
  const { version } = JSON.parse(fs.readFileSync(packageFile('package.json'), 'utf8')) as { version: string };
  return program
    .optionsGroup('Options:')
    .version(version, '--version', 'show the version')
    .commandsGroup('Help:')
    .helpCommand('help [command]', "show a command's options and an example");
}
