// From a command and its options to one spec.
import fs from 'node:fs';
import path from 'node:path';
import type { Spec } from '../../index.js';
import { badUsage } from '../exit.js';
import { bundleSize, resourcesOf, wholeNumber } from '../values.js';
import { inputsOf, type MatchedFile } from './inputs.js';
import type { Fill, SpecOptions, ValueOption } from './options.js';

/** `fillForJob` fills what the job itself sees, where the file of `--each-file` may have another path than here. */
export type BuildSpec = (fill: Fill, fillForJob?: Fill, matched?: MatchedFile) => Spec;

/** Options are split before they are filled, so a value may hold any character. */
export function specBuilder(command: string[], options: SpecOptions): BuildSpec {
  const exclude = excludedFromProject(options);
  return (fill, fillForJob = fill, matched = undefined) => {
    // The program is looked up here.
    const words = command.map((word, index) => (index === 0 && options.client === undefined ? fill : fillForJob)(word));
    const text = (name: ValueOption): string | undefined =>
      options[name] === undefined ? undefined : fill(options[name]);
    // A relative executable is sent anyway, under the name that the input would get.
    const isProgram =
      matched !== undefined && words[0]?.includes('/') && path.relative(words[0], matched.source) === '';
    const inputs = inputsOf(options, fill, isProgram || !matched?.send ? undefined : matched);
    const client = text('client');
    return {
      client,
      executable: client === undefined ? words[0] : undefined,
      args: client === undefined ? words.slice(1) : words,
      inputs,
      ...outputsOf(options.out, fill, fillForJob),
      env: pairs(options.env, fillForJob, (name) => [
        name,
        process.env[name] ?? badUsage(`--env ${name}: expected NAME=VALUE, or the name of a variable that is set.`),
      ]),
      condor: pairs(options.condor, fill, (word) => badUsage(`--condor ${word}: expected COMMAND=VALUE.`)),
      stdin: text('stdin'),
      container: text('container'),
      after: options.after?.map(fill),
      gather: text('gather'),
      tag: text('tag'),
      owner: text('owner'),
      key: text('key'),
      priority: wholeNumber('priority', text('priority')),
      resources: resourcesOf({ cpus: text('cpus'), memory: text('memory'), disk: text('disk'), gpus: text('gpus') }),
      retries: wholeNumber('retries', text('retries')),
      timeLimit: text('timeLimit'),
      bundle: bundleSize(text('bundle')),
      ...(options.project !== undefined && { project: { path: fill(options.project), exclude } }),
      ...((options.checkpoint ?? options.checkpointExit ?? options.checkpointSignal) !== undefined && {
        checkpoint: {
          files: (options.checkpoint ?? []).flatMap(splitFiles).map(fillForJob),
          exitCode: wholeNumber('checkpoint-exit', text('checkpointExit')),
          signal: text('checkpointSignal'),
        },
      }),
    };
  };
}

/** A name such as `lr=0.1/model.pt` is common, so the part after the sign must start as only a place does. */
function outputsOf(words: string[] | undefined, fill: Fill, fillForJob: Fill): Pick<Spec, 'outputs' | 'destinations'> {
  const split = words?.map((word) => /^(.+?)=((?:[a-z][a-z0-9+.-]*:\/|\.{0,2})\/.*)$/is.exec(word)?.slice(1) ?? [word]);
  const sent = split?.flatMap(([name = '', to]) => (to === undefined ? [] : [[fillForJob(name), fill(to)]])) ?? [];
  return {
    outputs: split?.map(([name = '']) => fillForJob(name)),
    ...(sent.length > 0 && { destinations: Object.fromEntries(sent) }),
  };
}

/** A new row in the table, or a collected result, must not make every row new work. */
function excludedFromProject({ each, collect }: SpecOptions): string[] {
  const table = each === undefined || each === '-' ? [] : [each];
  // A folder that exists may hold files that the jobs need.
  const results = collect === undefined || fs.existsSync(collect) ? [] : [collect];
  return [...table, ...results].map((file) => path.resolve(file));
}

function pairs(
  texts: string[] | undefined,
  fill: Fill,
  bare: (word: string) => [string, string],
): Record<string, string> {
  return Object.fromEntries(
    (texts ?? []).map((pair) => {
      const [, left, right = ''] = /^([^=/]+)=(.*)$/s.exec(pair) ?? [];
      return left === undefined ? bare(fill(pair)) : [fill(left).trim(), fill(right)];
    }),
  );
}

/** A comma inside braces belongs to a glob or to a column's name. */
function splitFiles(list: string): string[] {
  const files = list.split(/,(?![^{]*\})/).map((file) => file.trim());
  return files.includes('')
    ? badUsage(`--checkpoint takes file names with commas between them, not "${list}".`)
    : files;
}
