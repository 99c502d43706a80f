// Finds the program of a spec as a shell would, once for all the specs of a call.
import fs from 'node:fs';
import path from 'node:path';
import which from 'which';
import { clientExecutable } from '../../config/client-settings.js';
import type { Config } from '../../config/config.js';
import type { StoredSpec } from '../../model/schema.js';
import { type CheckedSpec, checkPath, quoted, refuse } from '../../model/spec.js';
import { searchPath } from '../../storage/dependencies.js';
import type { InstancePaths } from '../../storage/paths.js';
import { stat } from '../../support/files.js';
import { checkLineEnds } from './checks.js';
import { checkReadable } from './inputs.js';

export class Executables {
  readonly #found = new Map<string, StoredSpec['executable']>();

  constructor(
    private readonly paths: InstancePaths,
    private readonly config: Config,
    private readonly inherited: StoredSpec['inherited'],
  ) {}

  find({ executable, client = '', env }: CheckedSpec, project: string | undefined): StoredSpec['executable'] {
    const memo = `${executable}\0${client}\0${env.find(([name]) => name === 'PATH')?.[1]}\0${project}`;
    const onPath = executable !== undefined && !executable.includes('/');
    const found =
      this.#found.get(memo) ??
      (onPath
        ? search(executable, searchPath({ env, inherited: this.inherited }))
        : this.#byPath(executable, client, project));
    this.#found.set(memo, found);
    return found;
  }

  #byPath(executable: string | undefined, client: string, project: string | undefined): StoredSpec['executable'] {
    const written = executable ?? clientExecutable(this.config, client);
    // The job starts in the project, so a relative path is looked up there first.
    const inProject = project && executable !== undefined && stat(path.resolve(project, written))?.isFile();
    const source = path.resolve(inProject ? project : executable === undefined ? this.config.dir : '.', written);
    const what = executable === undefined ? `The executable of client ${client}` : 'The executable';
    if (!checkReadable(what, source).isFile()) refuse(`${what}, ${source}, is not a file.`);
    try {
      fs.accessSync(source, fs.constants.X_OK);
    } catch (cause) {
      refuse(`${what}, ${source}, is not executable. Run chmod +x on it.`, cause);
    }
    checkLineEnds(what, source);
    // A copy of a virtual environment's Python would not find its packages.
    if (!path.isAbsolute(written) && !stat(path.resolve(source, '../../pyvenv.cfg')))
      return {
        source: this.paths.storedSource(written, source),
        name: project && source.startsWith(`${project}/`) ? path.relative(project, source) : path.basename(source),
      };
    checkPath(what, source);
    return { source };
  }
}

function search(program: string, dirs: string): StoredSpec['executable'] {
  const found = program && which.sync(program, { path: dirs, nothrow: true });
  if (!found) {
    const hint = stat(program)?.isFile() ? ` For the file in this directory, write ./${program}.` : '';
    refuse(`The executable ${quoted(program)} was not found on PATH.${hint}`);
  }
  checkPath('The executable', found);
  return { source: path.resolve(found) };
}
