// From the options of `run` and `submit` to specs.
import type { Master } from '../index.js';
import { badUsage } from './exit.js';
import { specBuilder } from './spec/build.js';
import { flagOf, isSweep, type SpecOptions, SWEEP_OPTIONS, UNIT_OPTIONS } from './spec/options.js';
import { readSpecFile } from './spec/spec-file.js';
import { Specs } from './spec/spec-list.js';
import { checkStrayPlaceholders } from './spec/stray-placeholders.js';
import type { SweepContext } from './sweep/sources.js';

export async function readSpecs(
  master: Master,
  command: string[],
  options: SpecOptions,
  context: SweepContext,
): Promise<Specs> {
  if (options.submitFile !== undefined)
    return (await import('./spec/submit-file.js')).submitFileSpecs(
      master,
      options.submitFile,
      command,
      options,
      context,
    );
  if (options.spec !== undefined) {
    const other = [...UNIT_OPTIONS, ...SWEEP_OPTIONS].find((name) => options[name] !== undefined);
    if (other || command.length > 0)
      badUsage(`--spec takes whole specs, and cannot go with ${other ? flagOf(other) : 'a command'}.`);
    return readSpecFile(options.spec, context.signal);
  }
  if (command.length === 0 && options.client === undefined)
    badUsage('Give the command to run, as in: dcapi run -- ./simulate 42');
  if (options.columns !== undefined && options.each === undefined)
    badUsage('--columns names the columns of a table. Give the table with --each.');
  if (isSweep(options)) return (await import('./sweep/sweep-specs.js')).sweepSpecs(command, options, context);
  const build = specBuilder(...checkStrayPlaceholders(command, options));
  return new Specs([build((text) => text)], (options.key ?? options.after) !== undefined);
}
