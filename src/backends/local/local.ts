import os from 'node:os';
import type { Log } from '../../config/logger.js';
import { asStorageError, messageOf } from '../../errors.js';
import { writePlan } from '../../launcher/plan.js';
import { planVariable, Script, storeLongPlan } from '../../launcher/scripts.js';
import { holdOf } from '../../model/job-log.js';
import type { StoredResources } from '../../model/schema.js';
import { refuse } from '../../model/spec.js';
import { Removal } from '../../model/verdict.js';
import type { Hints } from '../../storage/hints.js';
import type { Instance } from '../../storage/instance.js';
import { isLeased } from '../../storage/leases.js';
import { now, paced, sleep } from '../../support/time.js';
import { EventCode } from '../../userlog/event.js';
import { homeSteps } from '../apptainer.js';
import type { Backend, Call, JobRef, JobRequest, Obstacle, PreparedJob, QueuedJob, Slots } from '../backend.js';
import { Apptainer } from './container.js';
import { visibleGpus } from './devices.js';
import { JOB_STATES, type JobState, type LocalJob, LocalQueue } from './queue.js';
import { RunnerProcess } from './runner-process.js';

interface LocalPrepared extends PreparedJob {
  request: JobRequest;
  plan: string;
}

const NUDGE_MS = 1000;
/** A host that has queued a job has its runner going long before this. */
const RUNNER_START_MS = 10_000;

/** Runs jobs on one machine, through a detached runner that is started on demand. */
export class LocalBackend implements Backend<LocalPrepared> {
  readonly name = 'local';
  readonly #slots: number;
  readonly #queue: LocalQueue;
  readonly #runner: RunnerProcess;
  readonly #launcher: Script;
  readonly #apptainer = new Apptainer();
  #gpus: string[] | undefined;
  #warnedOfGpus = false;
  #nudgeAt = 0;

  constructor(
    private readonly instance: Instance,
    private readonly host: string,
    slots: number | undefined,
    private readonly hints: Hints,
    private readonly log: Log,
  ) {
    this.#slots = slots ?? os.availableParallelism();
    this.#queue = new LocalQueue(instance, host);
    this.#runner = new RunnerProcess(instance.paths, this.#slots);
    this.#launcher = new Script(instance, 'launcher');
  }

  async place(): Promise<string> {
    return this.host;
  }

  check(request: JobRequest): void {
    const { spec, limits } = request;
    if (spec.container !== undefined) this.#apptainer.check(request);
    const url = spec.inputs.find(({ mode }) => mode === 'url');
    if (url) refuse(`The input ${url.name} is a URL, which only HTCondor can fetch, and the back end is local.`);
    this.#gpus ??= visibleGpus();
    const { gpus = 0 } = limits.resources;
    if (gpus <= this.#gpus.length) return;
    if (this.#gpus.length > 0) refuse(`The unit asks for ${gpus} GPUs, and this machine offers ${this.#gpus.length}.`);
    if (!this.#warnedOfGpus)
      this.log(
        'warning',
        'No GPU was found on this machine, so local jobs are given none. CUDA_VISIBLE_DEVICES can name some.',
      );
    this.#warnedOfGpus = true;
  }

  cannotBundle(): undefined {
    return undefined;
  }

  async slots({ cpus = 1, gpus = 0 }: StoredResources): Promise<Slots> {
    this.#gpus ??= visibleGpus();
    const byGpus = gpus > 0 && this.#gpus.length > 0 ? this.#gpus.length / gpus : this.#slots;
    const total = Math.max(1, Math.floor(Math.min(this.#slots / cpus, byGpus)));
    return { total, free: total };
  }

  async transfers(): Promise<boolean> {
    return false;
  }

  prepare(request: JobRequest): LocalPrepared {
    this.check(request);
    const { executable, stdin } = request.spec;
    const program = executable.name ? `./${executable.name}` : executable.source;
    const steps = request.spec.container === undefined ? [] : homeSteps(request.spec);
    const plan = [...steps, writePlan(request, { program, stdin, ownStdout: true })].join('; ');
    storeLongPlan(this.instance, request.paths, plan);
    return { request, plan, group: '', userCommands: '', bytes: 0, facts: () => ({}) };
  }

  async submit(jobs: LocalPrepared[], call: Call): Promise<string[]> {
    this.#queue.make();
    this.#launcher.install();
    const cluster = this.#queue.newCluster();
    const hintLog = this.hints.jobLog(this.name);
    await paced(jobs.entries(), ([proc, { request, plan }]) => {
      const { spec, paths, limits } = request;
      const job: LocalJob = {
        format: 1,
        unit: spec.id,
        call: call.id,
        dir: paths.dir,
        home: this.instance.home,
        logs: [paths.named('CondorLog'), hintLog],
        ...this.#apptainer.wrap(request, {
          program: '/bin/sh',
          args: [`../../scripts/${this.#launcher.name}`, ...spec.args],
          env: [...spec.env, ['_DCAPI_PLAN', planVariable(plan)], ['_DCAPI_JOB_ID', `local${cluster}`]],
        }),
        priority: limits.priority ?? 0,
        cpus: limits.resources.cpus ?? 1,
        gpus: this.#gpus?.length ? { count: limits.resources.gpus ?? 0, of: this.#gpus } : undefined,
        timeLimit: limits.timeLimit,
        checkpoints: spec.checkpoint && true,
      };
      this.#queue.put('staged', `${cluster}.${proc}`, job);
      this.#queue.log(`${cluster}.${proc}`, { ...job, logs: job.logs.slice(0, 1) }, { code: EventCode.submit });
    });
    return jobs.map((_, proc) => `${cluster}.${proc}`);
  }

  async placeOf(): Promise<undefined> {
    return undefined;
  }

  start(jobs: JobRef[]): Promise<void> {
    return this.#each(jobs, (id) => this.#queue.move(id, 'staged', 'idle'));
  }

  remove(jobs: JobRef[], reason: string, which: 'all' | 'waiting'): Promise<void> {
    const stop = { action: 'remove', reason } as const;
    return this.#each(
      jobs,
      (id) => this.#queue.stopWaiting(id, stop) || (which === 'all' && this.#queue.requestStop(id, stop)),
    );
  }

  hold(jobs: JobRef[]): Promise<void> {
    const stop = {
      action: 'hold',
      reason: `Held through dcapi (by user ${process.env.USER ?? process.getuid?.()})`,
    } as const;
    return this.#each(jobs, (id) => this.#queue.stopWaiting(id, stop) || this.#queue.requestStop(id, stop));
  }

  release(jobs: JobRef[], { cpus, gpus }: StoredResources): Promise<void> {
    return this.#each(jobs, (id) => {
      const job = this.#queue.read('held', id);
      if (!job) return;
      const more = { cpus: cpus ?? job.cpus, gpus: job.gpus && { ...job.gpus, count: gpus ?? job.gpus.count } };
      if (cpus || gpus) this.#queue.put('held', id, { ...job, ...more });
      // First, or it could land after the runner's next events.
      this.#queue.log(id, job, { code: EventCode.released, reason: 'Released through dcapi' });
      this.#queue.move(id, 'held', 'idle');
    });
  }

  async queue(jobs: JobRef[] | 'all'): Promise<QueuedJob[]> {
    this.nudge();
    const found = new Map<string, QueuedJob>();
    const look = (state: JobState, id: string): void => {
      const job = found.has(id) ? undefined : this.#queue.read(state, id);
      if (job)
        found.set(id, { id, unit: job.unit, call: job.call, state, hold: state === 'held' ? holdOf() : undefined });
    };
    // Twice, for the job that moves to a state that has just been looked at.
    for (const state of [...JOB_STATES, ...JOB_STATES]) {
      await paced(jobs === 'all' ? this.#queue.list(state) : jobs.map(({ id }) => id), (id) => look(state, id));
    }
    return [...found.values()];
  }

  async count(): Promise<number> {
    return new Set(JOB_STATES.flatMap((state) => this.#queue.list(state))).size;
  }

  async history(): Promise<QueuedJob[]> {
    return [];
  }

  /** A local job has no release policy. */
  async stayingHeld(jobs: JobRef[]): Promise<string[]> {
    return jobs.map(({ id }) => id);
  }

  async explain(): Promise<Obstacle> {
    this.#nudgeAt = 0;
    this.nudge();
    // A runner that is going to fail does so at once.
    if (!this.#hasRunner()) await Promise.race([this.#runner.settled, sleep(1500)]);
    if (this.#runner.failure && !this.#hasRunner()) return { hopeless: false, text: this.#runner.failure };
    const [running, idle] = [this.#queue.list('running').length, this.#queue.list('idle').length];
    const where = this.#isHere() ? `one of this machine's ${this.#slots} slots` : `a slot on the host ${this.host}`;
    return { hopeless: false, text: `It is queued for ${where}: ${running} jobs are running, and ${idle} waiting.` };
  }

  /** Makes sure, cheaply, that queued jobs have a runner. Returns what is in the way, if anything. */
  nudge(): string | undefined {
    if (now() < this.#nudgeAt) return undefined;
    this.#nudgeAt = now() + NUDGE_MS;
    try {
      if (this.#ensureRunner()) return this.#runner.failure;
    } catch (error) {
      return messageOf(asStorageError(error));
    }
    if (this.#isHere() || this.#queue.list('idle').length === 0) return undefined;
    return `they are queued on the host ${this.host}. They move here if its runner is silent for a minute`;
  }

  async #each(jobs: JobRef[], act: (id: string) => unknown): Promise<void> {
    if (jobs.length === 0) return;
    this.#queue.make();
    await paced(jobs, ({ id }) => act(id));
    if (this.#isHere() || this.#hasRunner()) this.#queue.ring();
    this.#ensureRunner();
  }

  #isHere(): boolean {
    return this.host === os.hostname();
  }

  #hasRunner(): boolean {
    return isLeased(this.instance.owners, this.#queue.runnerLease);
  }

  /**
   * Returns whether one had to be started. A runner gives up its lease before its last look at the queue, so either it
   * sees our job or we see no runner.
   */
  #ensureRunner(): boolean {
    if (this.#hasRunner() || this.#queue.list('running').length + this.#queue.list('idle').length === 0) return false;
    if (this.#isHere()) this.#runner.start();
    else if (this.#queue.sinceLastRing() > RUNNER_START_MS) this.#evacuate();
    return this.#isHere();
  }

  /** The other host is gone or has been renamed. Its waiting jobs are submitted again, here. */
  #evacuate(): void {
    for (const id of this.#queue.list('idle')) this.#queue.stopWaiting(id, { action: 'remove', reason: Removal.moved });
    const reason = `${Removal.vanished}: it ran on the host ${this.host}, whose runner is gone`;
    for (const id of this.#queue.list('running')) this.#queue.drop('running', id, reason);
  }
}
