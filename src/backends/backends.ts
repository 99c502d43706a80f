import os from 'node:os';
import which from 'which';
import type { Config } from '../config/config.js';
import type { Log } from '../config/logger.js';
import { DcapiError } from '../errors.js';
import { schedulerId } from '../model/member.js';
import type { BackendName, Job } from '../model/schema.js';
import type { Hints } from '../storage/hints.js';
import type { Instance } from '../storage/instance.js';
import { readText } from '../support/files.js';
import type { Backend, JobRef, JobRequest } from './backend.js';
import { BundlingBackend } from './bundle/bundling.js';
import { checkExtraCommands } from './condor/commands.js';
import { CondorBackend } from './condor/condor.js';
import { LocalBackend } from './local/local.js';

/** Where new units would go, and why. */
export interface Setup {
  backend: BackendName;
  why: string;
  /** The schedd or host. */
  place: string;
  /** How many jobs of this instance are in its queue. */
  queued: number;
  /** Null on the local back end. */
  fileTransfer: { transfer: boolean; why: string } | null;
}

/** Chooses the back end for a new attempt, and finds that of an existing one. */
export class Backends {
  readonly condor: CondorBackend;
  readonly local: LocalBackend;
  /** Whether a unit's next job goes where its last one went, whatever `Backend` says. */
  keepsUnitsInPlace = false;
  readonly #localByHost = new Map<string, LocalBackend>();
  /** By place: the schedds other than the one that new jobs go to, and earlier names of that one. */
  readonly #schedds = new Map<string, Promise<CondorBackend | undefined>>();
  readonly #bundling = new Map<Backend, Backend>();
  #remembered: BackendName | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly config: Config,
    private readonly hints: Hints,
    private readonly log: Log,
  ) {
    this.condor = new CondorBackend(instance, config, hints);
    this.local = this.localAt(os.hostname());
  }

  /** Each host has a local queue of its own. They are files, so any host can act on all of them. */
  localAt(host: string = os.hostname()): LocalBackend {
    const found =
      this.#localByHost.get(host) ??
      new LocalBackend(this.instance, host, this.config.setting('LocalSlots'), this.hints, this.log);
    this.#localByHost.set(host, found);
    return found;
  }

  /** The back end that a unit would go to, and why. `previous` is that of its last job. */
  choose(previous?: BackendName): { backend: Backend; why: string } {
    const configured = this.config.setting('Backend');
    if (configured) return { backend: this.#withBundles(this[configured]), why: 'Backend is set' };
    const remembered = previous ?? this.#remembered ?? readText(this.instance.paths.file('backend'))?.trim();
    if (remembered === 'condor' || remembered === 'local')
      return { backend: this.#withBundles(this[remembered]), why: 'this instance has used it before' };
    if (which.sync('condor_submit', { nothrow: true }))
      return { backend: this.#withBundles(this.condor), why: 'condor_submit is on PATH' };
    return { backend: this.#withBundles(this.local), why: 'condor_submit is not on PATH' };
  }

  named(name: BackendName): Backend {
    return this.#withBundles(this[name]);
  }

  /** As `choose`, but the instance's first choice is kept, so that a short PATH cannot change it later. */
  chooseForSubmit(previous?: BackendName): Backend {
    this.instance.make();
    if (previous && this.keepsUnitsInPlace) return this.#withBundles(this[previous]);
    // A trial run with `--backend local` must not keep later work off the pool.
    if (this.config.setting('Backend') === 'local') return this.#withBundles(this.local);
    this.#remembered ??= this.instance.remember('backend', this.choose(previous).backend.name) as BackendName;
    return this.choose(previous).backend;
  }

  /** Starts to ask what a submit will need to know, so that the answers come while its units are being made. */
  warmUp(): void {
    if (this.choose().backend.name !== 'condor') return;
    for (const question of [() => this.condor.place(), () => this.condor.transferFor(undefined)])
      question().catch(() => {});
  }

  /** Throws if the unit could never run there. */
  check(backend: Backend, request: JobRequest): void {
    checkExtraCommands([...this.config.submitCommands(request.spec.client), ...request.spec.condor]);
    backend.check(request);
  }

  isOfTheOriginal({ home }: Job, unit: string): boolean {
    return this.instance.relocation(home, unit) === 'copied';
  }

  /** Undefined if the job's schedd cannot be found from here. `ref` can show that a schedd is the one. */
  async locate({ backend, place }: Pick<Job, 'backend' | 'place'>, ref?: JobRef): Promise<Backend | undefined> {
    if (backend === 'local') return this.#withBundles(this.localAt(place));
    if (place === undefined || place === (await this.condor.place())) return this.#withBundles(this.condor);
    const search = this.#schedds.get(place) ?? this.#findSchedd(place, ref && { ...ref, id: schedulerId(ref.id) });
    this.#schedds.set(place, search);
    const found = await search;
    if (!found) this.#schedds.delete(place);
    return found && this.#withBundles(found);
  }

  /** Another schedd knows nothing of the job, or has another one with its id. */
  async of(job: Job, ref: JobRef, unit: string): Promise<Backend> {
    const backend = await this.locate(job, ref);
    if (backend) return backend;
    const message = `Job ${schedulerId(job.id)} is at ${job.place}, which cannot be reached from here. Run the command there.`;
    throw new DcapiError('ELSEWHERE', message, { unit });
  }

  async setup(client: string | undefined, signal: AbortSignal | undefined): Promise<Setup> {
    this.instance.make();
    const { backend, why } = this.choose();
    const place = await backend.place();
    const queued = await backend.count(signal);
    const fileTransfer = backend.name === 'condor' ? await this.condor.transferFor(client) : null;
    return { backend: backend.name, why, place, queued, fileTransfer };
  }

  /** A name leads straight to its schedd. For the schedd of another host, or of this one before a renaming, it is a guess. */
  async #findSchedd(place: string, ref: JobRef | undefined): Promise<CondorBackend | undefined> {
    const there = await this.condor.at(place);
    if (there.isCertain) return there;
    for (const guess of ref ? [this.condor, there] : [])
      if (await guess.knows(ref as JobRef).catch(() => false)) return guess;
    return undefined;
  }

  #withBundles(inner: Backend): Backend {
    const outer = this.#bundling.get(inner) ?? new BundlingBackend(inner, this.instance);
    this.#bundling.set(inner, outer);
    return outer;
  }
}
