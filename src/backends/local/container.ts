// Starts a local job's launcher inside its image.
import which from 'which';
import { schemeOf } from '../../model/container.js';
import { refuse } from '../../model/spec.js';
import { imageFileOf } from '../../storage/images.js';
import { bindList, pathsToMount } from '../apptainer.js';
import type { JobRequest } from '../backend.js';
import type { LocalJob } from './queue.js';

type Command = Pick<LocalJob, 'program' | 'args' | 'env'>;

/** The user's settings for apptainer itself, such as its cache and the login to a registry. */
const SETTING = /^(APPTAINER|SINGULARITY)_(CACHEDIR|TMPDIR|CONFIGDIR|DOCKER_\w+)$/;

export class Apptainer {
  #program: string | undefined;

  /** Throws if the unit's image cannot be run here. */
  check(request: JobRequest): void {
    this.wrap(request, { program: '', args: [], env: [] });
  }

  /** `command.env` is for the job. apptainer itself gets the master's PATH and HOME, and passes neither on. */
  wrap(request: JobRequest, command: Command): Command {
    const { spec, paths, limits, resolve } = request;
    const { container } = spec;
    if (container === undefined) return { ...command, env: [...spec.inherited, ...command.env] };
    const scheme = schemeOf(container);
    if (scheme && scheme !== 'docker' && scheme !== 'oras')
      refuse(`Only HTCondor can fetch the image ${container}, and the back end is local. Give a .sif file instead.`);
    const file = imageFileOf(container, resolve);
    const options = ['--silent', 'exec', '--no-eval', '--no-home', '--pwd', paths.dir];
    options.push('--bind', bindList(pathsToMount(request, file)), ...(limits.resources.gpus ? ['--nv'] : []));
    const variables: Command['env'] = [...command.env, ['_DCAPI_IMAGE', file ?? '']];
    return {
      program: this.#find(container),
      args: [...options, scheme ? container : resolve(container), command.program, ...command.args],
      env: [
        ...spec.inherited,
        ...Object.entries(process.env).flatMap(([name, value = '']): Command['env'] =>
          SETTING.test(name) ? [[name, value]] : [],
        ),
        // The prefix lets a variable win over the image's. The launcher sets those that a shell cannot name.
        ...variables.flatMap(([name, value]): Command['env'] =>
          /\W/.test(name) ? [] : [[name.startsWith('_DCAPI_') ? name : `APPTAINERENV_${name}`, value]],
        ),
      ],
    };
  }

  #find(container: string): string {
    this.#program ??=
      which.sync('apptainer', { nothrow: true }) ??
      refuse(
        `The local back end needs apptainer to run the image ${container}, and it is not on PATH. Install it, or use HTCondor.`,
      );
    return this.#program;
  }
}
