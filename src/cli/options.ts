// The options that several commands share.
import type { Command } from 'commander';

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** Commander would keep only the last value. `seen` is shared, since an option may stand before the command or after it. */
export function refuseRepeats(command: Command, seen: Set<string>): void {
  for (const option of command.options.filter(({ required, parseArg }) => required && parseArg !== repeated)) {
    command.on(`option:${option.name()}`, (value: string) => {
      if (command.options.some(({ long }) => long === value))
        command.error(`${option.long} needs a value before ${value}.`);
      if (seen.has(option.name())) command.error(`${option.long} was given twice, but takes only one value.`);
      seen.add(option.name());
    });
  }
}

export function common(command: Command): Command {
  return command
    .optionsGroup('Common options:')
    .option('--config <file>', 'default: $DCAPI_CONFIG, ./dcapi.conf, ./dc-api.conf')
    .option('--backend <name>', 'condor or local, whatever the config says')
    .option('--json', 'print one JSON object a line')
    .option('--timeout <time>', 'stop waiting, with exit code 4; jobs keep running')
    .helpOption('-h, --help', 'show this');
}

export function selectors(command: Command): Command {
  return command
    .argument('[names...]', 'names or starts of ids; - reads them from standard input')
    .optionsGroup('Selecting units:')
    .option('--tag <tag>', 'those with this tag; give it again for more tags', repeated)
    .option('--owner <name>', "those of this portal's user")
    .option('--key <key>', 'the one with this key')
    .option('--state <states>', 'those in one of these states or phases, as in held,suspended', repeated)
    .option('--failed', 'those that failed or were aborted')
    .option('--superseded', 'those that a newer version of their row has replaced')
    .option('--all', 'all of them')
    .optionsGroup('Options:');
}

export function resources(command: Command): Command {
  return command
    .option('--cpus <n>', 'CPUs to ask for')
    .option('--memory <size>', 'memory, as in 2GB, or steps as in 1GB,4GB')
    .option('--disk <size>', 'disk to ask for, as in 10GB')
    .option('--gpus <n>', 'GPUs to ask for');
}

export function specOptions(command: Command): Command {
  command
    .usage('[options] -- COMMAND [ARG…]')
    .argument('[command...]')
    .passThroughOptions()
    .optionsGroup('The unit:')
    .option('--project <dir>', 'start the job in a private copy of this folder')
    .option('--container <image>', 'run in a .sif, docker:// or osdf:// image')
    .option('--in <[name=]path>', 'copy in a file or directory, or fetch a URL', repeated)
    .option('--link <[name=]path>', 'link to a large input, without a copy', repeated)
    .option('--out <name[=url]>', 'a file or directory that the job must write', repeated)
    .option('--stdin <path>', "a file for the job's standard input")
    .option('--env <name[=value]>', 'a variable; by default jobs get only PATH and HOME', repeated)
    .option('--tag <tag>', 'a label to select units by')
    .option('--owner <name>', "the portal's user whose unit it is")
    .option('--key <key>', 'the same key again gives the same unit')
    .option('--client <name>', "run a [Client-name] group's program on the ARGs");
  return resources(command)
    .option('--priority <n>', 'higher starts sooner')
    .option('--retries <n>', 'further attempts after a failure')
    .option('--time-limit <time>', 'for one execution, as in 2h, or steps: 1h,8h')
    .option('--bundle <n|auto>', 'run up to n short units in one job')
    .option('--condor <command=value>', 'another submit command', repeated)
    .option('--checkpoint <files>', 'files that survive an eviction, as in a,b', repeated)
    .option('--checkpoint-exit <code>', 'the exit code for "saved, start me again"')
    .option('--checkpoint-signal <sig>', 'the signal that asks the program to save')
    .option('--after <tag>', 'start once the units with this tag are ok', repeated)
    .option('--gather <dir>', 'put their outputs there, a folder for each')
    .optionsGroup('Sweeps, with a unit for each combination and {column} filled in:')
    .option('--grid <name=values>', 'values, as in a=0.5,2 or seed=1..100', repeated)
    .option('--each <table>', 'rows of CSV, TSV or JSON Lines; - is stdin')
    .option('--columns <names>', 'names for a table with no header, as in a,b')
    .option('--each-file <glob>', 'files, as {file}, {dir}, {name} and {stem}')
    .optionsGroup('Options:')
    .option('--spec <file>', 'take whole specs, as JSON Lines')
    .option('--submit-file <file>', "take the jobs of HTCondor's own submit file")
    .option('--rerun', 'run again what has been run before')
    .option('--dry-run', 'print the submit files, and create nothing');
}
