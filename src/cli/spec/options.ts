// The options of `run` and `submit` that describe units.

const LISTS = ['in', 'link', 'out', 'env', 'condor', 'checkpoint', 'after'] as const;
const VALUES = [
  'stdin',
  'tag',
  'owner',
  'key',
  'client',
  'priority',
  'cpus',
  'memory',
  'disk',
  'gpus',
  'retries',
  'timeLimit',
  'project',
  'container',
  'checkpointExit',
  'checkpointSignal',
  'gather',
  'bundle',
] as const;

/** The options in which placeholders are filled. */
export const UNIT_OPTIONS = [...LISTS, ...VALUES] as const;
export const SWEEP_OPTIONS = ['each', 'eachFile', 'grid', 'columns'] as const;

export type ValueOption = (typeof VALUES)[number];

export type SpecOptions = { [K in (typeof LISTS)[number] | 'grid']?: string[] } & {
  [K in ValueOption | 'each' | 'eachFile' | 'columns' | 'spec' | 'submitFile' | 'collect']?: string;
};

/** Replaces the placeholders in a word of the command, or in the value of an option. */
export type Fill = (text: string) => string;

export function isSweep({ each, eachFile, grid, submitFile }: SpecOptions): boolean {
  return (each ?? eachFile ?? grid ?? submitFile) !== undefined;
}

/** For `timeLimit`: `--time-limit`. */
export function flagOf(option: keyof SpecOptions): string {
  return `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
