// From `--in` and `--link` to a spec's inputs.
import fs from 'node:fs';
import path from 'node:path';
import type { Input } from '../../index.js';
import { badUsage } from '../exit.js';
import type { Fill, SpecOptions } from './options.js';

interface Given {
  name: string;
  path: string;
  mode: 'copy' | 'link';
  /** The relative path, if the input was given no name and is in a subfolder. */
  nested?: string | undefined;
}

/** A file of `--each-file`. */
export interface MatchedFile {
  source: string;
  inJob: string;
  /** False if it reaches the job in another way. */
  send: boolean;
}

const URL_LIKE = /^[a-z][a-z0-9+.-]*:\/\//i;

/** `matched` is a file of `--each-file` that is to be sent as well. */
export function inputsOf(options: SpecOptions, fill: Fill, matched?: MatchedFile): Record<string, Input> {
  const given = [
    ...(options.in ?? []).map((text) => parse(text, 'copy', fill)),
    ...(options.link ?? []).map((text) => parse(text, 'link', fill)),
  ];
  if (matched && options.project !== undefined) {
    // Under its base name too, it could replace another file of the project.
    if (!given.some((input) => brings(input, matched)))
      given.push({ name: matched.inJob, path: matched.source, mode: 'copy' });
  } else if (matched) {
    const extra = unnamed(matched.source, 'copy');
    if (!given.some((input) => input.name === extra.name && path.relative(input.path, extra.path) === ''))
      given.push(extra);
  }
  const inputs = given.map((input) =>
    input.nested && given.some((other) => other !== input && other.name === input.name)
      ? { ...input, name: input.nested }
      : input,
  );
  const names = inputs.map(({ name }) => name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice !== undefined) badUsage(`Two inputs are named "${twice}". Name them as in --in NAME=PATH.`);
  return Object.fromEntries(inputs.map((input) => [input.name, toInput(input, names)]));
}

/** Whether the input is the matched file or a folder with it, and puts it in its place. */
function brings({ name, nested = name, path: file }: Given, { source, inJob }: MatchedFile): boolean {
  return [name, nested].some(
    (place) => path.join(place, path.relative(file, source)) === inJob && `${inJob}/`.startsWith(`${place}/`),
  );
}

/** The text is split before it is filled, so a row's value may hold `=`. */
function parse(text: string, mode: Given['mode'], fill: Fill): Given {
  const [, left, right = ''] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
  if (left === undefined || URL_LIKE.test(left) || /^\.{0,2}\//.test(left)) return unnamed(fill(text), mode);
  const [name, file] = [fill(left), fill(right)];
  // Folders such as `results/seed=7` are common, because `--collect` makes them.
  const isPath = fs.existsSync(`${name}=${file}`) && (left.includes('/') || !fs.existsSync(file));
  return isPath ? unnamed(`${name}=${file}`, mode) : { name: name.trim(), path: file, mode };
}

function unnamed(file: string, mode: Given['mode']): Given {
  const parts = file.split('/').filter((part) => part !== '' && part !== '.');
  const isNested = parts.length > 1 && !parts.includes('..') && !path.isAbsolute(file) && !URL_LIKE.test(file);
  return { name: path.basename(file), path: file, mode, nested: isNested ? parts.join('/') : undefined };
}

function toInput({ path: file, mode, nested }: Given, names: string[]): Input {
  // With `--in data --in data/a.txt`, the folder already fills that place.
  const isFree = nested !== undefined && !names.some((name) => `${nested}/`.startsWith(`${name}/`));
  if (isFree) return { path: file, mode, alsoAt: nested };
  return mode === 'link' ? { path: file, mode } : file;
}
