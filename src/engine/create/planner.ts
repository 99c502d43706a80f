// From a spec to everything that creating its unit needs. Nothing is written, so a refusal leaves nothing behind.

import type fs from 'node:fs';
import path from 'node:path';
import { CLIENT_CONFIG } from '../../box/names.js';
import { type ClientSettings, clientSettings } from '../../config/client-settings.js';
import type { Config } from '../../config/config.js';
import { hasCode, messageOf } from '../../errors.js';
import { pathsInArguments } from '../../model/argument-files.js';
import { checkRoom } from '../../model/limits.js';
import { STDIN } from '../../model/names.js';
import { plainPath } from '../../model/paths.js';
import type { StoredSpec } from '../../model/schema.js';
import {
  type CheckedSpec,
  checkLogicalName,
  checkPath,
  checkRow,
  checkSpec,
  checkText,
  currentUmask,
  inheritedVariables,
  LIMITS,
  quoted,
  ROW_FIELDS,
  refuse,
} from '../../model/spec.js';
import { commandHashesLike, idOfKey, isSystemPath, rowOf } from '../../model/work.js';
import { Inspector } from '../../storage/dependencies.js';
import type { Digests } from '../../storage/digests.js';
import type { InstancePaths } from '../../storage/paths.js';
import { type SnapshotSource, sourceFromConfig, sourceFromText } from '../../storage/snapshot-sources.js';
import { isAlikeBut } from '../../support/alike.js';
import { nonce, randomUUID } from '../../support/crypto.js';
import { stat } from '../../support/files.js';
import { checkPlaces, checkpointOf, checkScriptIsSent, programInImage, upstreamOf } from './checks.js';
import { Executables } from './executables.js';
import { Images } from './images.js';
import { checkReadable, planInput } from './inputs.js';
import { placementOf } from './placement.js';

export interface Plan {
  spec: StoredSpec;
  /** The hash of the spec's command, if it has a key or is to get one. */
  command: string;
  sources: SnapshotSource[];
  configText: string;
  /** The unit that has its key, if any, is known to do the same work. */
  isCompared?: boolean;
  hasAutomaticKey?: boolean;
}

interface Planned {
  plan: Plan;
  given: CheckedSpec;
  hashCommand(spec: StoredSpec): string;
}

const DIFFERING = new Set<string>(ROW_FIELDS);

/** Plans the specs of one call. It looks up what they have in common once, so they all get one version of each file. */
export class Planner {
  readonly #clients = new Map<string | undefined, ClientSettings & { source: SnapshotSource }>();
  readonly #readable = new Map<string, fs.Stats>();
  readonly #inherited = inheritedVariables();
  readonly #umask = currentUmask();
  readonly #inspector: Inspector;
  readonly #images: Images;
  readonly #executables: Executables;
  #last: (Planned & { value: unknown; willGetKey: boolean }) | undefined;

  constructor(
    private readonly paths: InstancePaths,
    private readonly config: Config,
    digests: Digests,
  ) {
    this.#inspector = new Inspector(paths, digests);
    this.#executables = new Executables(paths, config, this.#inherited);
    this.#images = new Images(paths, config);
    checkPath('The working directory', paths.dir);
    for (const [name, value] of this.#inherited) checkText(`The variable ${name}`, value, LIMITS.textBytes);
  }

  /** `willGetKey` reads all that a spec with a key would have read. */
  async plan(value: unknown, willGetKey = false): Promise<Plan> {
    const { plan, given, hashCommand } =
      this.#likeTheLast(value, willGetKey) ?? (await this.#planAnew(value, willGetKey));
    const { spec } = plan;
    if (willGetKey || spec.key !== undefined) {
      plan.command = hashCommand(spec);
      spec.row = rowOf(spec, plan.command, given.executable);
    }
    return plan;
  }

  /** Undefined unless the spec needs the same checks and files as the last one that was planned anew. */
  #likeTheLast(value: unknown, willGetKey: boolean): Planned | undefined {
    if (this.#last?.willGetKey !== willGetKey || !isAlikeBut(DIFFERING, value, this.#last.value)) return undefined;
    const { plan, given, hashCommand } = this.#last;
    const { args, meta, key } = checkRow(value, given);
    if ((key === undefined) !== (given.key === undefined) || pathsInArguments(args).length > 0) return undefined;
    const copy = copyOf(plan);
    const { spec } = copy;
    spec.id = this.#idOf(key, given.owner);
    spec.nonce = nonce();
    spec.createdAt = Date.now();
    spec.key = key;
    spec.meta = meta;
    spec.args = args;
    checkScriptIsSent(spec);
    return { plan: copy, given, hashCommand };
  }

  #idOf(key: string | undefined, owner: string | undefined): string {
    return key === undefined ? randomUUID() : idOfKey(this.paths.instance, key, owner);
  }

  async #planAnew(value: unknown, willGetKey: boolean): Promise<Planned> {
    const given = checkSpec(value);
    given.inputs = given.inputs.map(([name, input]) => [plainPath(name), input]);
    given.outputs = given.outputs.map(plainPath);
    const project = this.#projectOf(given);
    const settings = this.#settingsOf(given.client);
    const container = this.#images.containerOf(given);
    const texts = new Map<string, string>();
    for (const [name] of given.inputs) checkLogicalName('An input', name, settings.layout);
    for (const name of given.outputs) checkLogicalName('An output', name, settings.layout);
    const stdin =
      given.inputs.find(([name]) => name === given.stdin)?.[0] ?? (given.stdin === undefined ? undefined : STDIN);
    const inputs = given.inputs.map(([name, input]) => planInput(this.paths, name, input, texts));
    if (stdin === STDIN) inputs.push(planInput(this.paths, STDIN, given.stdin ?? '', texts));

    const { id: snapshot, digest } = settings.source;
    const room = checkRoom(given);
    const { after, gather } = upstreamOf(given, settings.layout);
    const { destinations, placement } = placementOf(given, this.paths);
    const spec: StoredSpec = {
      id: this.#idOf(given.key, given.owner),
      nonce: nonce(),
      createdAt: Date.now(),
      tag: given.tag || undefined,
      owner: given.owner,
      outsideLinks: given.outsideLinks,
      key: given.key,
      meta: given.meta,
      client: given.client,
      executable:
        programInImage(given, container) ?? this.#executables.find(given, project && this.paths.source(project.source)),
      project,
      checkpoint: checkpointOf(given, settings.layout),
      after,
      gather,
      container,
      destinations,
      placement,
      args: given.args,
      env: given.env,
      inherited: this.#inherited,
      umask: this.#umask,
      stdin,
      inputs,
      outputs: [...new Set(given.outputs)],
      priority: given.priority,
      resources: room.resources,
      timeLimit: room.timeLimit,
      steps: room.steps,
      bundle: given.bundle,
      retries: given.retries ?? 0,
      condor: given.condor.map(([command, text]) => [command, String(text)]),
      layout: settings.renamed,
      files: [{ use: 'config', name: CLIENT_CONFIG, digest, snapshot }],
      row: undefined,
    };
    if (spec.executable.name) checkLogicalName('The executable', spec.executable.name, settings.layout);
    this.#checkFiles(spec);
    checkPlaces(spec, settings.layout);
    checkScriptIsSent(spec);

    const plan: Plan = { spec, command: '', sources: [settings.source], configText: settings.configText };
    const keyed = willGetKey || spec.key !== undefined;
    await this.#addFiles(plan, texts, keyed);
    const hashCommand = commandHashesLike(spec);
    if (!spec.placement && pathsInArguments(spec.args).length === 0)
      this.#last = { plan: copyOf(plan), given, hashCommand, value, willGetKey };
    return { plan, given, hashCommand };
  }

  #settingsOf(client: string | undefined): ClientSettings & { source: SnapshotSource } {
    let found = this.#clients.get(client);
    if (!found) {
      const settings = clientSettings(this.config, client);
      found = { ...settings, source: sourceFromConfig(settings.configText, this.#umask) };
      this.#clients.set(client, found);
    }
    return found;
  }

  async #addFiles({ spec, sources }: Plan, texts: Map<string, string>, keyed: boolean): Promise<void> {
    for (const [name, text] of texts) {
      const source = sourceFromText(text, this.#umask);
      spec.files.push({ use: 'copy', name, digest: source.digest, snapshot: source.id });
      sources.push(source);
    }
    for (const dependency of this.#inspector.dependenciesOf(spec)) {
      const { use, name } = dependency;
      if (!keyed && (use === 'argument' || (use === 'program' && isSystemPath(name)))) continue;
      const isMoved = spec.inputs.some((input) => input.mode === 'move' && input.name === name);
      const { file, source } =
        isMoved && !stat(dependency.source)
          ? { file: { use, name }, source: undefined }
          : await this.#inspector
              .inspect(dependency, keyed)
              .catch((cause: unknown) =>
                hasCode(cause, 'BAD_SPEC')
                  ? Promise.reject(cause)
                  : refuse(`Cannot read ${quoted(name)}: ${messageOf(cause)}`, cause),
              );
      spec.files.push(file);
      if (source) sources.push(source);
    }
  }

  #projectOf({ project }: CheckedSpec): StoredSpec['project'] {
    if (project === undefined) return undefined;
    const { path: written, exclude = [] } = typeof project === 'string' ? { path: project } : project;
    const source = path.resolve(written);
    const stats = this.#readable.get(source) ?? checkReadable('The project', source);
    this.#readable.set(source, stats);
    if (!stats.isDirectory()) refuse(`The project, ${source}, is not a directory.`);
    const logFile = this.config.setting('LogFile');
    const ours = [this.config.file, logFile && path.resolve(this.paths.workingDirectory, logFile)].flatMap(
      (file) => file || [],
    );
    const stored = (file: string): string => this.paths.storedSource('', path.resolve(source, file));
    return { source: this.paths.storedSource(written, source), exclude: [...exclude, ...ours].map(stored) };
  }

  #checkFiles(spec: StoredSpec): void {
    const program = spec.executable.name;
    if (program && [...spec.inputs.map(({ name }) => name), ...spec.outputs].includes(program)) {
      refuse(`${quoted(program)} is the executable's name in the unit, so no input or output can have it.`);
    }
    for (const { name, mode, source: stored = '' } of spec.inputs) {
      const source = this.paths.source(stored);
      if (mode === 'url' && name === spec.stdin)
        refuse('stdin cannot be a URL. Fetch it as an input, and let the job open it.');
      if ((mode === 'link' || mode === 'url') && spec.outputs.includes(name)) {
        refuse(`${quoted(name)} is an output, so as an input it must be a copy that the job may change.`);
      }
      // A rerun finds the source of a moved input gone; whoever finds no unit for the key checks this again.
      if (mode === 'text' || mode === 'url' || (mode === 'move' && spec.key !== undefined && !stat(source))) continue;
      const stats = this.#readable.get(source) ?? checkReadable(`The input ${quoted(name)}`, source);
      this.#readable.set(source, stats);
      if (!stats.isDirectory()) continue;
      if (name === spec.stdin) refuse(`stdin, ${source}, is a directory.`);
      if (mode !== 'link' && `${this.paths.dir}/`.startsWith(path.join(source, '/'))) {
        refuse(`The input ${quoted(name)}, ${source}, holds the working directory, and cannot be put inside itself.`);
      }
    }
  }
}

/** Later steps change a plan's spec, and add to its files. */
function copyOf({ spec, sources, configText }: Plan): Plan {
  return { spec: { ...spec, files: [...spec.files] }, command: '', sources: [...sources], configText };
}
