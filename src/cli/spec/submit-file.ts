// From --submit-file, and the options that may go with it, to specs.
import type { Master, Spec } from '../../index.js';
import { badUsage } from '../exit.js';
import type { SweepContext } from '../sweep/sources.js';
import { specBuilder } from './build.js';
import { flagOf, type SpecOptions, SWEEP_OPTIONS, UNIT_OPTIONS } from './options.js';
import { remoteRefusal } from './remote.js';
import { Specs } from './spec-list.js';

const OVERRIDES = [
  'tag',
  'owner',
  'cpus',
  'memory',
  'disk',
  'gpus',
  'priority',
  'retries',
  'timeLimit',
  'condor',
  'after',
];

export async function submitFileSpecs(
  master: Master,
  file: string,
  words: string[],
  options: SpecOptions,
  { signal, warn }: SweepContext,
): Promise<Specs> {
  const other = [...UNIT_OPTIONS, ...SWEEP_OPTIONS, 'spec' as const].find(
    (name) => options[name] !== undefined && !OVERRIDES.includes(name),
  );
  if (other) badUsage(`--submit-file describes the jobs, and cannot go with ${flagOf(other)}.`);
  const variables = Object.fromEntries(words.map(assignment));
  const { resources, condor, tag, owner, priority, retries, timeLimit, after } = specBuilder(
    [],
    options,
  )((text) => text);
  const { specs, notes } = await master.readSubmitFile(file, { variables, signal });
  for (const note of notes) warn(note);
  const list = specs.map(
    (spec): Spec => ({
      ...spec,
      ...given({ tag, owner, priority, retries, timeLimit, after }),
      resources: { ...spec.resources, ...given(resources ?? {}) },
      condor: { ...spec.condor, ...condor },
    }),
  );
  return new Specs(list, true, (index) => (list[index] ? `${file}, job ${index}` : undefined));
}

function assignment(word: string): [string, string] {
  const [, name, value = ''] = /^([^=-][^=]*)=(.*)$/s.exec(word) ?? [];
  if (name !== undefined) return [name.trim(), value];
  return badUsage(
    remoteRefusal(word) ?? `After --submit-file, expected NAME=VALUE and not "${word}". Options come first.`,
  );
}

function given<T extends object>(fields: T): Partial<T> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<T>;
}
