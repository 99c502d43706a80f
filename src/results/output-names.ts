// Finds the file that a name stands for in each unit.
import fs from 'node:fs';
import { DcapiError } from '../errors.js';
import { isGlob } from '../model/paths.js';
import type { Result, Status } from '../model/status.js';
import { groupBy } from '../support/collections.js';
import { didYouMean } from '../support/near-miss.js';
import { globPattern } from './glob.js';
import { placeholdersOf } from './parameters.js';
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

/** The files that a glob matches among the outputs and in output directories. Any other name stands for itself. */
export function namesMatching(name: string, result: Result): string[] {
  if (!isGlob(name) || fs.existsSync(pathOf(name, result) ?? '')) return [name];
  const pattern = globPattern(name);
  const names = Object.entries(result.outputs).flatMap(([output, file]) =>
    mayGive(output, name) ? filesIn(output, file) : [],
  );
  const matches = [...new Set(names)].filter((each) => pattern.test(each));
  return matches.length > 0 ? matches.sort() : [name];
}

function filesIn(name: string, file: string): string[] {
  if (!fs.lstatSync(file, { throwIfNoEntry: false })?.isDirectory()) return [name];
  return fs.readdirSync(file).flatMap((child) => filesIn(`${name}/${child}`, `${file}/${child}`));
}

/** For a name that no successful unit has. Throws unless one of the other units may yet write it. */
export function checkExpected(name: string, statuses: Status[], declaredBy: (status: Status) => string[]): void {
  if (name === 'stdout') return;
  checkColumns(name, statuses);
  const names = new Set(statuses.flatMap(({ result }) => Object.keys(result?.outputs ?? {})));
  const others = statuses.filter(({ result, state }) => !result?.ok && state !== 'unknown');
  // The units of a campaign declare the same outputs, so one stands for all.
  for (const [status] of [...groupBy(others, ({ tag }) => tag).values()].slice(0, TAGS_CHECKED)) {
    const outputs = declaredBy(status);
    const wanted = fillName(name, placeholdersOf(status));
    if (outputs.some((output) => mayGive(output, wanted))) return;
    for (const output of outputs) names.add(output);
  }
  const listed = [...names].slice(0, NAMES_LISTED).join(', ');
  const more = names.size > NAMES_LISTED ? `, and ${names.size - NAMES_LISTED} more` : '';
  const have = names.size > 0 ? `They have stdout and these outputs: ${listed}${more}.` : 'They have only stdout.';
  refuse(name, `none of these units has that file. ${have}${didYouMean(name, [...names, 'stdout'])}`);
}

function checkColumns(name: string, statuses: Status[]): void {
  const wanted = [...name.matchAll(PLACEHOLDER)].flatMap((match) => match[2] ?? []);
  if (wanted.length === 0) return;
  const columns = [...new Set(statuses.flatMap((status) => [...placeholdersOf(status).keys()]))];
  const unknown = wanted.find((each) => !columns.some((column) => column.toLowerCase() === each.toLowerCase()));
  if (unknown === undefined) return;
  const have = columns.length > 0 ? `Their columns are: ${columns.join(', ')}.` : 'They have no parameters.';
  refuse(name, `these units have no column "${unknown}". ${have}${didYouMean(unknown, columns)}`);
}

function refuse(name: string, why: string): never {
  throw new DcapiError('BAD_ARGUMENT', `Cannot read ${name}: ${why}`);
}

function mayGive(output: string, name: string): boolean {
  if (isGlob(name)) {
    const [declared = '', wanted = ''] = [`${output}/`, name].map((each) => each.split(/[*?[]/)[0]);
    return declared.startsWith(wanted) || wanted.startsWith(declared);
  }
  const pattern = isGlob(output) ? globPattern(output) : undefined;
  const steps = name.split('/');
  const folders = steps.map((_, index) => steps.slice(0, index + 1).join('/'));
  return folders.some((path) => path === output || pattern?.test(path));
}
