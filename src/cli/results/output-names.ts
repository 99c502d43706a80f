// Finds the file that a `--read` name stands for in each unit.
import type { Master, Result, Status } from '../../index.js';
import { groupBy } from '../../support/collections.js';
import { didYouMean } from '../../support/near-miss.js';
import { badUsage } from '../exit.js';
import { parametersOf } from './parameters.js';
import { type Fields, textOf } from './value.js';

const PLACEHOLDER = /\{\{([^{}]+)\}\}|\{([^{}]+)\}/g;
const NAMES_LISTED = 12;
const TAGS_CHECKED = 50;

/** Fills in each `{column}`. One that the unit does not have stays as it is. */
export function fillName(name: string, parameters: Fields): string {
  if (!name.includes('{')) return name;
  return name.replace(PLACEHOLDER, (whole, doubled: string | undefined, column: string) => {
    if (doubled !== undefined) return `{${doubled}}`;
    const known = [column, ...parameters.keys()].find(
      (each) => parameters.has(each) && each.toLowerCase() === column.toLowerCase(),
    );
    return known === undefined ? whole : textOf(parameters.get(known));
  });
}

/** The path of an output, of a file in an output directory, or of stdout. */
export function pathOf(name: string, { outputs, stdout }: Result): string | undefined {
  for (let end = name.length; end > 0; end = name.lastIndexOf('/', end - 1)) {
    const output = name.slice(0, end);
    if (Object.hasOwn(outputs, output)) return outputs[output] + name.slice(end);
  }
  return name === 'stdout' ? stdout : undefined;
}

/** For a name that no successful unit has. Throws unless one of the other units may yet write it. */
export async function checkExpected(master: Master, name: string, statuses: Status[]): Promise<void> {
  if (name === 'stdout') return;
  const names = new Set(statuses.flatMap(({ result }) => Object.keys(result?.outputs ?? {})));
  const others = statuses.filter(({ result, state }) => !result?.ok && state !== 'unknown');
  // The units of a campaign declare the same outputs, so one stands for all.
  for (const [status] of [...groupBy(others, ({ tag }) => tag).values()].slice(0, TAGS_CHECKED)) {
    const { outputs } = await (await master.get(status.id)).details();
    const wanted = fillName(name, parametersOf(status));
    if (outputs.some((output) => mayGive(output, wanted))) return;
    for (const output of outputs) names.add(output);
  }
  const listed = [...names].slice(0, NAMES_LISTED).join(', ');
  const more = names.size > NAMES_LISTED ? `, and ${names.size - NAMES_LISTED} more` : '';
  const have = names.size > 0 ? `They have stdout and these outputs: ${listed}${more}.` : 'They have only stdout.';
  badUsage(`--read ${name}: none of these units has that file. ${have}${didYouMean(name, [...names, 'stdout'])}`);
}

function mayGive(output: string, name: string): boolean {
  const globAt = output.search(/[*?[{]/);
  return globAt < 0 ? `${name}/`.startsWith(`${output}/`) : name.startsWith(output.slice(0, globAt));
}
