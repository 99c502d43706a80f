import which from 'which';
import { DcapiError } from '../errors.js';
import { readText } from '../support/files.js';
import type { Instance } from '../workunit/instance.js';
import type { BackendName, Job } from '../workunit/stored.js';
import type { Backend } from './backend.js';
import { CondorBackend } from './condor/condor.js';
import { LocalBackend } from './local/local.js';

/** Chooses the back end for a new attempt, and finds that of an existing one. */
export class Backends {
  readonly condor: CondorBackend;
  readonly local: LocalBackend;
  #remembered: BackendName | undefined;

  constructor(private readonly instance: Instance) {
    this.condor = new CondorBackend(instance);
    this.local = new LocalBackend(instance);
  }

  /** The back end that a unit would go to, and why. `previous` is that of its last job. */
  choose(previous?: BackendName): { backend: Backend; why: string } {
    const configured = this.instance.config.setting('Backend');
    if (configured) return { backend: this[configured], why: 'Backend is set' };
    const remembered = previous ?? this.#remembered ?? readText(this.instance.paths.file('backend'))?.trim();
    if (remembered === 'condor' || remembered === 'local')
      return { backend: this[remembered], why: 'this instance has used it before' };
    if (which.sync('condor_submit', { nothrow: true }))
      return { backend: this.condor, why: 'condor_submit is on PATH' };
    return { backend: this.local, why: 'condor_submit is not on PATH' };
  }

  /** As `choose`, but the instance's first choice is kept, so that a short PATH cannot change it later. */
  chooseForSubmit(previous?: BackendName): Backend {
    // A trial run with `--backend local` must not keep later work off the pool.
    if (this.instance.config.setting('Backend') === 'local') return this.local;
    this.#remembered ??= this.instance.remember('backend', this.choose(previous).backend.name) as BackendName;
    return this.choose(previous).backend;
  }

  async isHere({ backend, place }: Pick<Job, 'backend' | 'place'>): Promise<boolean> {
    return place === undefined || place === (await this[backend].place());
  }

  /** Another schedd or host knows nothing of the job, or has another one with its id. */
  async of(job: Job, unit: string): Promise<Backend> {
    if (await this.isHere(job)) return this[job.backend];
    const here = await this[job.backend].place();
    throw new DcapiError('ELSEWHERE', `Job ${job.id} is at ${job.place}, and this is ${here}. Run the command there.`, {
      unit,
    });
  }
}
