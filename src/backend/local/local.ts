import { spawn } from 'node:child_process';
import os from 'node:os';
import { packageFile } from '../../support/package-file.js';
import { paced } from '../../support/time.js';
import { EventCode } from '../../userlog/event.js';
import type { Instance } from '../../workunit/instance.js';
import { holdOf } from '../../workunit/job-log.js';
import { isLeased } from '../../workunit/lease.js';
import { refuse } from '../../workunit/spec.js';
import { FORMAT, type StoredResources } from '../../workunit/stored.js';
import type { Backend, Call, JobRef, JobRequest, Obstacle, PreparedJob, QueuedJob } from '../backend.js';
import { JOB_STATES, type JobState, type LocalJob, LocalQueue } from './queue.js';

interface LocalPrepared extends PreparedJob {
  request: JobRequest;
}

const NUDGE_MS = 1000;

/** Runs jobs on this machine, through a detached runner that is started on demand. */
export class LocalBackend implements Backend<LocalPrepared> {
  readonly name = 'local';
  readonly slots: number;
  readonly #queue: LocalQueue;
  #nudged = 0;
  #starting = false;

  constructor(private readonly instance: Instance) {
    this.slots = instance.config.setting('LocalSlots') ?? os.availableParallelism();
    this.#queue = new LocalQueue(instance.paths, instance.owners);
  }

  async place(): Promise<string> {
    return os.hostname();
  }

  check({ spec }: JobRequest): void {
    const url = spec.inputs.find(({ mode }) => mode === 'url');
    if (url) refuse(`The input ${url.name} is a URL, which only HTCondor can fetch, and the back end is local.`);
  }

  async prepare(request: JobRequest): Promise<LocalPrepared> {
    this.check(request);
    return { request, group: '', wording: '', bytes: 0, facts: () => ({}) };
  }

  async submit(jobs: LocalPrepared[], call: Call): Promise<string[]> {
    this.#queue.make();
    const cluster = this.#queue.newCluster();
    await paced(jobs.entries(), ([proc, { request }]) => {
      const { spec, paths, resources } = request;
      const job: LocalJob = {
        format: FORMAT,
        unit: spec.id,
        call: call.id,
        dir: paths.dir,
        logs: [paths.named('CondorLog'), call.hintLog],
        program: spec.executable.name ? paths.file(spec.executable.name) : spec.executable.source,
        args: spec.args,
        env: [...spec.inherited, ...spec.env],
        stdin: spec.stdin,
        priority: spec.priority ?? 0,
        cpus: resources.cpus ?? 1,
        timeLimit: spec.timeLimit,
      };
      this.#queue.put('staged', `${cluster}.${proc}`, job);
      this.#queue.log(`${cluster}.${proc}`, { ...job, logs: job.logs.slice(0, 1) }, { code: EventCode.submit });
    });
    return jobs.map((_, proc) => `${cluster}.${proc}`);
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

  release(jobs: JobRef[], { cpus }: StoredResources): Promise<void> {
    return this.#each(jobs, (id) => {
      const job = this.#queue.read('held', id);
      if (!job) return;
      if (cpus) this.#queue.put('held', id, { ...job, cpus });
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

  async explain(): Promise<Obstacle> {
    this.nudge();
    const [running, idle] = [this.#queue.list('running').length, this.#queue.list('idle').length];
    return {
      hopeless: false,
      text: `It is queued for one of this machine's ${this.slots} slots: ${running} jobs are running, and ${idle} waiting.`,
    };
  }

  /** Makes sure, cheaply, that queued jobs have a runner. */
  nudge(): void {
    if (Date.now() - this.#nudged < NUDGE_MS) return;
    this.#nudged = Date.now();
    this.#ensureRunner();
  }

  async #each(jobs: JobRef[], act: (id: string) => unknown): Promise<void> {
    if (jobs.length === 0) return;
    this.#queue.make();
    await paced(jobs, ({ id }) => act(id));
    this.#queue.ring();
    this.#ensureRunner();
  }

  // A runner gives up its lease before its last look at the queue, so either it sees our job or we see no runner.
  #ensureRunner(): void {
    if (this.#starting || isLeased(this.instance.owners, this.#queue.runnerLease)) return;
    if (this.#queue.list('running').length + this.#queue.list('idle').length === 0) return;
    const { workingDirectory, instance } = this.instance.paths;
    const args = [packageFile('dist/backend/local/runner-main.js'), workingDirectory, instance, String(this.slots)];
    const env = { TZ: process.env.TZ, LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH };
    const runner = spawn(process.execPath, args, { cwd: '/', env, detached: true, stdio: 'ignore' });
    // One that has been started takes a moment to get its lease, and looks at the queue after that.
    this.#starting = true;
    const started = (): void => {
      this.#starting = false;
    };
    setTimeout(started, 300).unref();
    runner.on('error', started).on('exit', started).unref();
  }
}
