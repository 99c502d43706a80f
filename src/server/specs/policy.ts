// What a request may have a client program do. The schema has already refused programs, paths and submit commands.
import path from 'node:path';
import type { Config } from '../../index.js';
import { Refusal } from '../errors.js';
import type { RequestSpec } from './schema.js';

const HARMLESS_VARIABLES = ['LANG', 'LC_ALL', 'TZ', '*_NUM_THREADS', 'PARAM_*'];
/** A job starts beside its program, and interpreters load files like these from there without being asked to. */
const LOADED_AS_CODE =
  /^[.-]|\.(?:py[cw]?|pth|so(?:\.\d+)*|node|pm|lua|class|m)$|^(?:node_modules|package\.json|pyvenv\.cfg)$/i;
const OURS = /^(?:_dcapi_|_condor_|\.dcapi$|\.chirp\.config$|\.(?:job|machine)\.ad$)/;

export function checkAllowed(spec: RequestSpec, config: Config): void {
  const { client, args, env, inputs, stdin, gather } = spec;
  if (!config.clients().includes(client))
    forbid(
      `The config that the server started with has no group [Client-${client.slice(0, 200)}] with a key, such as Executable.`,
    );
  const program = path.basename(config.setting('Executable', client) ?? client);
  for (const [index, text] of args.entries()) checkValue(`Argument ${index + 1}`, text, program);

  const variables = [...HARMLESS_VARIABLES, ...(config.setting('ServeEnv', client) ?? [])];
  for (const [name, text] of Object.entries(env)) {
    if (!matchesAny(variables, name))
      forbid(`A request cannot set the variable ${quoted(name)}. ServeEnv in the config can allow it.`);
    checkValue(`The variable ${name}`, text, program);
  }

  for (const name of [...Object.keys(inputs), ...(gather === undefined ? [] : [gather])])
    checkInputName(name, config.setting('ServeInputs', client));
  // The library takes any other text for a path.
  if (typeof stdin === 'string' && !Object.hasOwn(inputs, stdin))
    forbid(`stdin must be the name of one of the inputs, and ${quoted(stdin)} is not.`);
}

/** Nothing says which arguments are file names, so all that look like one count, as in `--in=/a`, `-I../a` and `@/a`. */
function checkValue(what: string, text: string, program: string): void {
  for (const part of text.split(/[=:,@]/)) {
    const file = part.trim().replace(/^-[a-z]+/i, '');
    const steps = file.split('/');
    if (/^(?:\/|~[\w-]*\/)/.test(file) || steps.includes('..'))
      forbid(`${what}, ${quoted(text)}, holds a URL or a path that leads out of the unit. Send the data as an input.`);
    if (steps.some((step) => OURS.test(step)) || path.normalize(file) === program)
      forbid(`${what}, ${quoted(text)}, names the client program or a file of dcapi.`);
  }
}

function checkInputName(name: string, allowed: string[] | undefined): void {
  const steps = name.split('/');
  if (steps.some((step) => ['', '.', '..'].includes(step)))
    forbid(`An input cannot be named ${quoted(name)}. Use a plain path inside the unit, such as data/a.csv.`);
  if (allowed && !matchesAny(allowed, name))
    forbid(`An input cannot be named ${quoted(name)}. This client takes ${allowed.join(', ') || 'none'}.`);
  if (!allowed && steps.some((step) => LOADED_AS_CODE.test(step)))
    forbid(`The program could load an input named ${quoted(name)} as code. ServeInputs in the config can allow it.`);
}

/** A star stands for any text within one step of a path. */
function matchesAny(patterns: string[], name: string): boolean {
  const source = (pattern: string): string => pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '[^/]*');
  return name.length <= 4096 && patterns.some((pattern) => new RegExp(`^${source(pattern)}$`).test(name));
}

function quoted(text: string): string {
  return JSON.stringify(text.slice(0, 200));
}

function forbid(message: string): never {
  throw new Refusal('FORBIDDEN', message);
}
