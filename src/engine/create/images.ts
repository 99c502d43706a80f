// Finds the image that a spec runs in, and refuses one that no job could use.
import fs from 'node:fs';
import path from 'node:path';
import { commandsOf, readTemplate } from '../../backends/condor/template.js';
import type { Config } from '../../config/config.js';
import { hasCode, messageOf } from '../../errors.js';
import { imageNamedIn, isRemoteImage, keepsImageInPlace, schemeOf } from '../../model/container.js';
import { type CheckedSpec, checkPath, quoted, refuse } from '../../model/spec.js';
import type { InstancePaths } from '../../storage/paths.js';
import { stat } from '../../support/files.js';

const SCHEMES = ['docker', 'osdf'];

export class Images {
  readonly #templates = new Map<string, [string, string][]>();

  constructor(
    private readonly paths: InstancePaths,
    private readonly config: Config,
  ) {}

  /** The value for the stored spec. The field comes first, then the spec's submit commands, then the template. */
  containerOf({ container, condor, client }: CheckedSpec): string | undefined {
    const own = condor.map(([key, value]): [string, string] => [key, String(value)]);
    const inSpec = imageNamedIn(own);
    if (container !== undefined) {
      if (inSpec) refuse(`The image is given twice, as the container and as ${inSpec.command}. Leave out one.`);
      return this.#checked(container);
    }
    const commands = [...this.#templateCommands(client), ...own];
    const named = imageNamedIn(commands);
    if (!named) return undefined;
    const { command, image } = named;
    // HTCondor takes more than the field does: other schemes, macros, folders, and paths on the execute hosts.
    if (isRemoteImage(image) || (inSpec ? /\$\w*\(/ : /\$\w*\(|%/).test(image)) return image;
    const file = path.resolve(inSpec ? '.' : this.config.dir, image);
    const stats = stat(file);
    if (stats?.isDirectory()) return file;
    if (!stats && (command !== 'container_image' || keepsImageInPlace(commands))) return image;
    return this.#stored(image, file);
  }

  #checked(image: string): string {
    if (image === '') refuse('The container is empty. Give a .sif file, or a docker:// or osdf:// URL.');
    checkPath('The image', image);
    const scheme = schemeOf(image);
    if (scheme && (!SCHEMES.includes(scheme) || /[\s,"]|\/$/.test(image)))
      refuse(`The image ${quoted(image)} must be a .sif file, or a docker:// or osdf:// URL without blanks or commas.`);
    return isRemoteImage(image) ? image : this.#stored(image, path.resolve(image));
  }

  #stored(written: string, file: string): string {
    checkPath('The image', file);
    const stats = stat(file);
    if (!stats) {
      const hint = /^[\w./-]+:[\w.-]+$/.test(written) ? ` For an image in a registry, write docker://${written}.` : '';
      refuse(`The image ${file} does not exist.${hint}`);
    }
    if (!stats.isFile()) refuse(`The image ${file} is not a file. \`apptainer build\` makes a .sif file of a folder.`);
    try {
      fs.accessSync(file, fs.constants.R_OK);
    } catch (cause) {
      refuse(`The image ${file} cannot be read: ${messageOf(cause)}.`, cause);
    }
    return this.paths.storedSource(written, file);
  }

  #templateCommands(client: string | undefined): [string, string][] {
    const file = this.config.setting('CondorSubmitTemplate', client);
    if (!file) return [];
    const commands = this.#templates.get(file) ?? readCommands(file);
    this.#templates.set(file, commands);
    return commands;
  }
}

// The HTCondor back end reports a bad template, and the local one does not need it.
function readCommands(file: string): [string, string][] {
  try {
    return commandsOf(readTemplate(file));
  } catch (error) {
    if (hasCode(error, 'BAD_CONFIG')) return [];
    throw error;
  }
}
