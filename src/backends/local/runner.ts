import os from 'node:os';
import { Removal } from '../../model/verdict.js';
import type { Instance } from '../../storage/instance.js';
import { takeLease } from '../../storage/leases.js';
import type { Owners } from '../../storage/owners.js';
import { lstat, unlink } from '../../support/files.js';
import { Bell, now, sleep } from '../../support/time.js';
import { EventCode } from '../../userlog/event.js';
import { shareVariables } from './devices.js';
import { type Ending, Execution, endOrphans } from './execution.js';
import { CpuMeter } from './meter.js';
import { type EventDetails, type LocalJob, LocalQueue } from './queue.js';
import { SupervisorKeeper } from './supervisor-keeper.js';

const POLL_MS = 25;
const IDLE_MS = 750;

interface Waiting {
  id: string;
  priority: number;
  cpus: number;
  gpus: LocalJob['gpus'];
}

/** Takes jobs from the local queue and runs them, until there has been nothing to do for a moment. */
export class Runner {
  readonly #owners: Owners;
  readonly #queue: LocalQueue;
  readonly #keeper: SupervisorKeeper;
  readonly #bell = new Bell();
  readonly #meter = new CpuMeter();
  readonly #running = new Map<string, { execution: Execution; cpus: number; gpus: string[] }>();
  /** The next to start is the last. */
  #waiting: Waiting[] = [];

  constructor(
    instance: Instance,
    private readonly slots: number,
  ) {
    this.#owners = instance.owners;
    this.#keeper = new SupervisorKeeper(instance);
    this.#queue = new LocalQueue(instance, os.hostname());
  }

  async run(): Promise<void> {
    try {
      while (this.#queue.list('idle').length + this.#queue.list('running').length > 0) {
        const lease = takeLease(this.#owners, this.#queue.runnerLease);
        if (!lease) return;
        await this.#clearUpAfterDeadRunner();
        await this.#serve();
        lease.release();
      }
    } finally {
      for (const { execution } of this.#running.values()) execution.kill();
      this.#owners.leave();
    }
  }

  /** Only a job's parent learns its exit status. Running it again unasked could be a double run, so it ends aborted. */
  async #clearUpAfterDeadRunner(): Promise<void> {
    for (const id of this.#queue.list('running')) {
      const job = this.#queue.read('running', id);
      if (job && this.#queue.isOfTheOriginal(job)) {
        await this.#queue.endRun(id, false);
        continue;
      }
      await endOrphans(job && `${job.call}/${id}`, this.#queue.file('pids', id));
      const reason = `${Removal.vanished}: the local runner died while it ran, so its exit status is lost`;
      await this.#record(id, job, [{ code: EventCode.aborted, reason }]);
      await this.#queue.endRun(id, false);
    }
  }

  async #serve(): Promise<void> {
    let ring: string | undefined;
    let scanned = 0;
    for (let busy = now(); now() - busy < IDLE_MS; await this.#bell.wait(POLL_MS)) {
      if (!lstat(this.#queue.dir)) return;
      const rung = this.#queue.lastRing();
      // Whoever queued a job may have been killed before ringing.
      if (rung !== ring || now() - scanned > 2000 + this.#waiting.length) {
        [ring, scanned] = [rung, now()];
        this.#scan();
      }
      this.#fillSlots();
      if (this.#keeper.tend() || this.#running.size > 0) busy = now();
    }
  }

  #scan(): void {
    for (const id of this.#queue.list('stop')) {
      const stop = this.#queue.readStop(id);
      const execution = this.#running.get(id)?.execution;
      if (stop && execution) execution.stop(stop);
      else {
        if (stop) this.#queue.stopWaiting(id, stop);
        unlink(this.#queue.file('stop', id));
      }
    }
    const known = new Map(this.#waiting.map((job) => [job.id, job]));
    this.#waiting = this.#queue.list('idle').flatMap((id) => {
      const waiting = known.get(id);
      if (waiting) return [waiting];
      const job = this.#queue.read('idle', id);
      if (job && !this.#queue.isOfTheOriginal(job))
        return [{ id, priority: job.priority, cpus: Math.min(job.cpus, this.slots), gpus: job.gpus }];
      unlink(this.#queue.file('idle', id));
      return [];
    });
    const age = ({ id }: Waiting): number => id.split('.').reduce((sum, part) => sum * 1e6 + Number(part), 0);
    const ages = new Map(this.#waiting.map((job) => [job, age(job)]));
    this.#waiting.sort((a, b) => a.priority - b.priority || (ages.get(b) ?? 0) - (ages.get(a) ?? 0));
  }

  #fillSlots(): void {
    for (let next = this.#waiting.at(-1); next; next = this.#waiting.at(-1)) {
      const { id, cpus } = next;
      if ([...this.#running.values()].reduce((used, job) => used + job.cpus, cpus) > this.slots) return;
      const busy = [...this.#running.values()].flatMap((job) => job.gpus);
      const gpus = next.gpus?.of.filter((device) => !busy.includes(device)).slice(0, next.gpus.count);
      if (busy.length > 0 && gpus && gpus.length < (next.gpus?.count ?? 0)) return;
      this.#waiting.pop();
      const job = this.#queue.move(id, 'idle', 'running');
      if (!job) continue;
      const execution = new Execution(
        { ...job, env: [...shareVariables(job.cpus, gpus), ...job.env] },
        `${job.call}/${id}`,
        this.#queue.file('pids', id),
        this.#meter,
      );
      this.#running.set(id, { execution, cpus, gpus: gpus ?? [] });
      void this.#see(id, job, execution);
    }
  }

  async #see(id: string, job: LocalJob, execution: Execution): Promise<void> {
    const pending: EventDetails[] = [];
    if (execution.started) {
      try {
        this.#queue.log(id, job, execution.startEvent);
      } catch {
        pending.push(execution.startEvent);
      }
    }
    const ending: Ending = await execution.ended;
    await this.#record(id, job, [...pending, ...ending.events]);
    this.#running.delete(id);
    this.#bell.ring();
    await this.#queue.endRun(id, ending.held);
  }

  /** With the disk full, the job keeps its slot until its end can be written. */
  async #record(id: string, job: LocalJob | undefined, events: EventDetails[]): Promise<void> {
    for (;;) {
      try {
        return job && this.#queue.log(id, job, ...events);
      } catch {
        await sleep(1000);
      }
    }
  }
}
