// From the options of `run` and `submit` to specs.
import path from 'node:path';
import { hasCode } from '../errors.js';
import { DcapiError, type Input, type Spec } from '../index.js';
import { paced, throwIfAborted } from '../support/time.js';
import { badUsage } from './exit.js';
import { parseJsonLines, readInput, sourceName } from './input.js';
import { resourcesOf, wholeNumber } from './values.js';

const LISTS = ['in', 'link', 'out', 'env', 'condor'] as const;
const VALUES = [
  'stdin',
  'tag',
  'key',
  'client',
  'priority',
  'cpus',
  'memory',
  'disk',
  'gpus',
  'retries',
  'timeLimit',
] as const;

export type SpecOptions = { [K in (typeof LISTS)[number]]?: string[] } & {
  [K in (typeof VALUES)[number] | 'each' | 'spec']?: string;
};

export class Specs {
  constructor(
    readonly list: Spec[],
    /** Whether the same command again finds the same units. */
    readonly keyed: boolean,
    private readonly origins: string[] = [],
  ) {}

  /** Puts the line that a refused spec came from into the error. */
  async blame<T>(work: Promise<T>): Promise<T> {
    try {
      return await work;
    } catch (error) {
      if (!hasCode(error, 'BAD_SPEC', 'KEY_CONFLICT')) throw error;
      const origin = this.origins[error.index ?? (this.list.length === 1 ? 0 : -1)];
      throw origin
        ? new DcapiError(error.code, `${origin}: ${error.message.replace(/^Spec \d+: /, '')}`, { cause: error })
        : error;
    }
  }
}

export async function readSpecs(command: string[], options: SpecOptions, signal: AbortSignal): Promise<Specs> {
  if (options.spec !== undefined) {
    const other = [...LISTS, ...VALUES, 'each' as const].find((name) => options[name] !== undefined);
    if (other || command.length > 0)
      badUsage(`--spec takes whole specs, and cannot go with ${other ? `--${other}` : 'a command'}.`);
    const lines = parseJsonLines(await readInput(options.spec, signal), options.spec);
    const specs = lines.map(({ value }) => value as Spec);
    return new Specs(
      specs,
      specs.every((spec) => spec?.key),
      lines.map(({ line }) => `${sourceName(options.spec ?? '')}:${line}`),
    );
  }
  if (command.length === 0 && options.client === undefined)
    badUsage('Give the command to run, as in: dcapi run -- ./simulate 42');
  if (options.each !== undefined) return sweep(command, options, options.each, signal);
  return new Specs([specOf(command, options, (text) => text)], options.key !== undefined);
}

async function sweep(command: string[], options: SpecOptions, file: string, signal: AbortSignal): Promise<Specs> {
  const [{ readTable }, { namesIn, Placeholders }] = await Promise.all([
    import('./sweep/table.js'),
    import('./sweep/placeholders.js'),
  ]);
  const table = await readTable(
    file,
    namesIn([...command, ...[...LISTS, ...VALUES].flatMap((name) => options[name] ?? [])]),
    signal,
  );
  const placeholders = new Placeholders(
    table,
    (options.env ?? []).map((pair) => pair.split('=')[0] ?? ''),
  );
  const list: Spec[] = [];
  await paced(table.rows, (row) => {
    throwIfAborted(signal);
    const used = new Map<string, string>();
    const spec = specOf(command, options, (text) => placeholders.fill(text, row, used));
    list.push({ ...spec, meta: { sweepRow: Object.fromEntries(used) } });
  });
  const specs = new Specs(
    list,
    true,
    table.rows.map(({ line }) => `${table.source}:${line}`),
  );
  if (options.key !== undefined && list.length > 1 && list.every(({ key }) => key === options.key)) {
    badUsage(`With --each, every row needs a key of its own: put a {column} into --key, or leave --key out.`);
  }
  return specs;
}

/** Options are split before they are filled, so a value may hold any character. */
function specOf(command: string[], options: SpecOptions, fill: (text: string) => string): Spec {
  const words = command.map(fill);
  const text = (name: (typeof VALUES)[number]): string | undefined =>
    options[name] === undefined ? undefined : fill(options[name]);
  const pairs = (
    name: 'env' | 'condor' | 'in' | 'link',
    bare: (word: string) => [string, string],
  ): [string, string][] =>
    (options[name] ?? []).map((pair) => {
      const [, left, right = ''] = /^([^=/]+)=(.*)$/s.exec(pair) ?? [];
      return left === undefined ? bare(fill(pair)) : [fill(left).trim(), fill(right)];
    });
  const byBaseName = (file: string): [string, string] => [path.basename(file), file];
  const inputs: [string, Input][] = [
    ...pairs('in', byBaseName),
    ...pairs('link', byBaseName).map(([name, file]): [string, Input] => [name, { path: file, mode: 'link' }]),
  ];
  const twice = inputs.find(([name], index) => inputs.findIndex(([other]) => other === name) !== index)?.[0];
  if (twice !== undefined) badUsage(`Two inputs are named "${twice}". Name them as in --in NAME=PATH.`);
  const client = text('client');
  return {
    client,
    executable: client === undefined ? words[0] : undefined,
    args: client === undefined ? words.slice(1) : words,
    inputs: Object.fromEntries(inputs),
    outputs: options.out?.map(fill),
    env: Object.fromEntries(
      pairs('env', (name) => [
        name,
        process.env[name] ?? badUsage(`--env ${name}: expected NAME=VALUE, or the name of a variable that is set.`),
      ]),
    ),
    condor: Object.fromEntries(pairs('condor', (word) => badUsage(`--condor ${word}: expected COMMAND=VALUE.`))),
    stdin: text('stdin'),
    tag: text('tag'),
    key: text('key'),
    priority: wholeNumber('priority', text('priority')),
    resources: resourcesOf({ cpus: text('cpus'), memory: text('memory'), disk: text('disk'), gpus: text('gpus') }),
    retries: wholeNumber('retries', text('retries')),
    timeLimit: text('timeLimit'),
  };
}
