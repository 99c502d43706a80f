// From a spec to everything that creating its unit needs. Nothing is written, so a refusal leaves nothing behind.

import fs from 'node:fs';
import path from 'node:path';
import which from 'which';
import { hasCode, hasErrno, messageOf } from '../errors.js';
import { randomUUID } from '../support/crypto.js';
import { stat } from '../support/files.js';
import { type ClientSettings, clientExecutable, clientSettings } from './client-settings.js';
import { type Digests, hashOf } from './digest.js';
import type { Instance } from './instance.js';
import { fingerprintOf, idOfKey } from './keys.js';
import { nonce } from './owner.js';
import { STDIN } from './paths.js';
import {
  type CheckedSpec,
  checkLogicalName,
  checkPath,
  checkResources,
  checkSpec,
  checkText,
  checkTimeLimit,
  type Input,
  inheritedVariables,
  LIMITS,
  quoted,
  refuse,
} from './spec.js';
import { FORMAT, type StoredInput, type StoredSpec } from './stored.js';

export interface Plan {
  spec: StoredSpec;
  /** The inputs that were given as text. */
  texts: Map<string, string>;
  configText: string;
}

const URL_LIKE = /^[a-z][a-z0-9+.-]*:\/\//i;

/** Plans the specs of one call, looking up what they have in common once. */
export class Planner {
  readonly #clients = new Map<string | undefined, ClientSettings>();
  readonly #programs = new Map<string, string>();
  readonly #inherited = inheritedVariables();

  constructor(
    private readonly instance: Instance,
    private readonly digests: Digests,
  ) {
    checkPath('The working directory', instance.paths.dir);
    for (const [name, value] of this.#inherited) checkText(`The variable ${name}`, value, LIMITS.textBytes);
  }

  /** `hashed` asks for the fingerprint and digests that a spec with a key always gets. */
  async plan(value: unknown, hashed = false): Promise<Plan> {
    const given = checkSpec(value);
    const settings = this.#clients.get(given.client) ?? clientSettings(this.instance.config, given.client);
    this.#clients.set(given.client, settings);
    const texts = new Map<string, string>();
    for (const [name] of given.inputs) checkLogicalName('An input', name, settings.layout);
    for (const name of given.outputs) checkLogicalName('An output', name, settings.layout);
    const stdin =
      given.inputs.find(([name]) => name === given.stdin)?.[0] ?? (given.stdin === undefined ? undefined : STDIN);
    const inputs = given.inputs.map(([name, input]) => planInput(name, input, texts));
    if (stdin === STDIN) inputs.push(planInput(STDIN, given.stdin ?? '', texts));

    const spec: StoredSpec = {
      format: FORMAT,
      id: given.key === undefined ? randomUUID() : idOfKey(this.instance.paths.instance, given.key),
      nonce: nonce(),
      createdAt: Math.round((performance.timeOrigin + performance.now()) * 1000) / 1000,
      tag: given.tag || undefined,
      key: given.key,
      meta: given.meta,
      client: given.client,
      executable: this.#executable(given),
      args: given.args,
      env: given.env,
      inherited: this.#inherited,
      stdin,
      inputs,
      outputs: [...new Set(given.outputs)],
      priority: given.priority,
      resources: checkResources(given.resources),
      retries: given.retries ?? 0,
      timeLimit: checkTimeLimit(given.timeLimit),
      condor: given.condor.map(([command, text]) => [command, String(text)]),
      layout: settings.renamed,
      digests: [],
    };
    if (spec.executable.name) checkLogicalName('The executable', spec.executable.name, settings.layout);
    this.#checkFiles(spec);
    await this.#hash(spec, texts, hashed || spec.key !== undefined);
    if (hashed || spec.key !== undefined) spec.fingerprint = fingerprintOf(spec, given.executable);
    return { spec, texts, configText: settings.configText };
  }

  #executable({ executable, client = '', env }: CheckedSpec): StoredSpec['executable'] {
    const { config } = this.instance;
    const written = executable ?? clientExecutable(config, client);
    if (executable !== undefined && !executable.includes('/')) return { source: this.#search(executable, env) };
    const source = path.resolve(executable === undefined ? config.dir : '.', written);
    const what = executable === undefined ? `The executable of client ${client}` : 'The executable';
    checkReadable(what, source);
    if (!stat(source)?.isFile()) refuse(`${what}, ${source}, is not a file.`);
    try {
      fs.accessSync(source, fs.constants.X_OK);
    } catch (cause) {
      refuse(`${what}, ${source}, is not executable. Run chmod +x on it.`, cause);
    }
    if (!path.isAbsolute(written)) return { source, name: path.basename(source) };
    checkPath(what, source);
    return { source };
  }

  #search(program: string, env: [string, string][]): string {
    const dirs = [...env, ...this.#inherited].flatMap(([name, value]) => (name === 'PATH' ? [value] : [])).join(':');
    const found =
      this.#programs.get(`${program}/${dirs}`) ?? (program && which.sync(program, { path: dirs, nothrow: true }));
    if (!found) {
      const hint = stat(program)?.isFile() ? ` For the file in this directory, write ./${program}.` : '';
      refuse(`The executable ${quoted(program)} was not found on PATH.${hint}`);
    }
    this.#programs.set(`${program}/${dirs}`, found);
    checkPath('The executable', found);
    return path.resolve(found);
  }

  #checkFiles(spec: StoredSpec): void {
    const program = spec.executable.name;
    if (program && [...spec.inputs.map(({ name }) => name), ...spec.outputs].includes(program)) {
      refuse(`${quoted(program)} is the executable's name in the unit, so no input or output can have it.`);
    }
    for (const { name, mode, source = '' } of spec.inputs) {
      if (mode === 'url' && name === spec.stdin)
        refuse('stdin cannot be a URL. Fetch it as an input, and let the job open it.');
      if ((mode === 'link' || mode === 'url') && spec.outputs.includes(name)) {
        refuse(`${quoted(name)} is an output, so as an input it must be a copy that the job may change.`);
      }
      // A rerun finds the source of a moved input gone; whoever finds no unit for the key checks this again.
      if (mode === 'text' || mode === 'url' || (mode === 'move' && spec.key !== undefined && !stat(source))) continue;
      if (!checkReadable(`The input ${quoted(name)}`, source).isDirectory()) continue;
      if (name === spec.stdin) refuse(`stdin, ${source}, is a directory.`);
      if (mode !== 'link' && `${this.instance.paths.dir}/`.startsWith(path.join(source, '/'))) {
        refuse(`The input ${quoted(name)}, ${source}, holds the working directory, and cannot be put inside itself.`);
      }
    }
  }

  async #hash(spec: StoredSpec, texts: Map<string, string>, inputsToo: boolean): Promise<void> {
    const { name, source } = spec.executable;
    if (name) spec.digests.push([name, await this.digestOf(name, source)]);
    for (const { name, mode, source = '' } of inputsToo ? spec.inputs : []) {
      if (mode === 'text') spec.digests.push([name, hashOf(texts.get(name) ?? '')]);
      else if (mode === 'copy' || (mode === 'move' && stat(source)))
        spec.digests.push([name, await this.digestOf(name, source)]);
    }
  }

  digestOf(name: string, source: string): Promise<string> {
    return this.digests
      .of(source)
      .catch((cause: unknown) => refuse(`Cannot read ${quoted(name)}: ${messageOf(cause)}`, cause));
  }
}

function planInput(name: string, input: Input, texts: Map<string, string>): StoredInput {
  const given = typeof input === 'string' ? { path: input } : input;
  if ('text' in given) {
    if (!given.text.isWellFormed()) refuse(`The text of ${quoted(name)} holds half of a surrogate pair.`);
    texts.set(name, given.text);
    return { name, mode: 'text' };
  }
  const source = 'url' in given ? given.url : given.path;
  if (source === '' || source.includes('\0'))
    refuse(`The input ${quoted(name)} has no usable path: ${quoted(source)}.`);
  if (!('url' in given) && !URL_LIKE.test(source))
    return { name, mode: given.mode ?? 'copy', source: path.resolve(source) };
  checkPath('The URL', source);
  if (!URL_LIKE.test(source) || /[,\s]|\/$/.test(source))
    refuse(`${quoted(source)} must be the URL of a file, with any comma or blank percent-encoded.`);
  return { name, mode: 'url', source };
}

export function checkReadable(what: string, source: string): fs.Stats {
  try {
    fs.accessSync(source, fs.constants.R_OK);
    const stats = fs.statSync(source);
    return stats.isFile() || stats.isDirectory()
      ? stats
      : refuse(`${what}, ${source}, is neither a file nor a directory.`);
  } catch (cause) {
    if (hasCode(cause, 'BAD_SPEC')) throw cause;
    return refuse(
      `${what}, ${source}, ${hasErrno(cause, 'ENOENT') ? 'does not exist' : `cannot be read: ${messageOf(cause)}`}.`,
      cause,
    );
  }
}
