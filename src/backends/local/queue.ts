// The local back end's queue: a file for each job, in a directory for each state. Whoever wins the rename of that
// file decides what happens to the job.
import fs from 'node:fs';
import path from 'node:path';
import * as v from 'valibot';
import type { Instance } from '../../storage/instance.js';
import { highest } from '../../support/collections.js';
import { nonce } from '../../support/crypto.js';
import {
  createExclusive,
  listDir,
  lstat,
  makeDirs,
  readText,
  rename,
  replaceFile,
  syncFile,
  unlink,
} from '../../support/files.js';
import { EventCode, type UserLogEvent } from '../../userlog/event.js';
import { formatEvent } from '../../userlog/write.js';

const jobSchema = v.object({
  /** Of this file, which has not changed: a runner of an earlier release may still be at work on the queue. */
  format: v.literal(1),
  unit: v.string(),
  call: v.string(),
  dir: v.string(),
  home: v.optional(v.object({ path: v.string(), inode: v.optional(v.string()) })),
  /** The unit's own log, and the hint log. */
  logs: v.array(v.string()),
  program: v.string(),
  args: v.array(v.string()),
  env: v.array(v.tuple([v.string(), v.string()])),
  stdin: v.optional(v.string()),
  priority: v.number(),
  cpus: v.number(),
  gpus: v.optional(v.object({ count: v.number(), of: v.array(v.string()) })),
  timeLimit: v.optional(v.number()),
  /** Whether the job needs time to save when it is stopped. */
  checkpoints: v.optional(v.boolean()),
});
const stopSchema = v.object({ action: v.picklist(['remove', 'hold']), reason: v.string() });

export type LocalJob = v.InferOutput<typeof jobSchema>;
export type Stop = v.InferOutput<typeof stopSchema>;
export type EventDetails = Omit<UserLogEvent, 'cluster' | 'proc' | 'subproc' | 'time'>;

export const JOB_STATES = ['staged', 'idle', 'running', 'held'] as const;
export type JobState = (typeof JOB_STATES)[number];
type Shelf = JobState | 'stop' | 'pids' | 'clusters';

export class LocalQueue {
  readonly dir: string;

  constructor(
    private readonly instance: Instance,
    host: string,
  ) {
    this.dir = `${instance.paths.file('local')}/${host}`;
  }

  get runnerLease(): string {
    return `${this.dir}/runner`;
  }

  make(): void {
    for (const shelf of [...JOB_STATES, 'stop', 'pids', 'clusters']) makeDirs(`${this.dir}/${shelf}`);
  }

  file(shelf: Shelf, id: string): string {
    return `${this.dir}/${shelf}/${id}`;
  }

  list(shelf: Shelf): string[] {
    return listDir(`${this.dir}/${shelf}`);
  }

  /** Only the highest number is kept, so one that is not the highest when it has been made may have been used before. */
  newCluster(): number {
    for (;;) {
      const cluster = highest(this.list('clusters').map(Number)) + 1;
      if (!createExclusive(this.file('clusters', String(cluster)), '')) continue;
      const all = this.list('clusters').map(Number);
      if (highest(all) !== cluster) continue;
      syncFile(`${this.dir}/clusters`);
      for (const older of all) if (older < cluster) unlink(this.file('clusters', String(older)));
      return cluster;
    }
  }

  put(state: JobState, id: string, job: LocalJob): void {
    replaceFile(this.file(state, id), JSON.stringify(job), this.instance.owners.temporary());
  }

  /** Undefined if the job is not in that state, or a power cut emptied its file. Its paths lead into this instance. */
  read(state: JobState, id: string): LocalJob | undefined {
    const job = readAs(jobSchema, this.file(state, id));
    if (!job) return undefined;
    const { paths } = this.instance;
    const home = job.home ?? { path: path.resolve(job.dir, '../..') };
    const dir = paths.unit(job.unit);
    const logs = job.logs.map((log, index) => `${index === 0 ? dir : paths.file('hints')}/${path.basename(log)}`);
    return { ...job, home, dir, logs };
  }

  /** A copy of an instance has the original's queue too. */
  isOfTheOriginal(job: LocalJob): boolean {
    return this.instance.relocation(job.home, job.unit) === 'copied';
  }

  /** Takes a job out of the queue, as aborted. False if it is not in that state. */
  drop(state: JobState, id: string, reason: string): boolean {
    const job = this.read(state, id);
    if (!job || !unlink(this.file(state, id))) return false;
    this.log(id, job, { code: EventCode.aborted, reason });
    return true;
  }

  move(id: string, from: JobState, to: JobState): LocalJob | undefined {
    const job = this.read(from, id);
    return job && rename(this.file(from, id), this.file(to, id)) ? job : undefined;
  }

  /** Removes or holds a job that is not running. False if there is no such job. */
  stopWaiting(id: string, { action, reason }: Stop): boolean {
    if (action === 'hold') {
      const job = this.move(id, 'idle', 'held');
      if (job) this.log(id, job, { code: EventCode.held, reason, holdCode: 1, holdSubcode: 0 });
      return job !== undefined;
    }
    return (['staged', 'idle', 'held'] as const).some((state) => this.drop(state, id, reason));
  }

  /** Takes a job whose end is in its log off the running ones. */
  async endRun(id: string, held: boolean): Promise<void> {
    if (held) {
      unlink(this.file('pids', id));
      // A removal that came during the hold is still to be done.
      if (this.readStop(id)?.action !== 'remove') unlink(this.file('stop', id));
      this.move(id, 'running', 'held');
      return this.ring();
    }
    // Freeing a file's block can take as long as starting a process, so the next job does not wait for it.
    const left = (['pids', 'stop', 'running'] as const).map((shelf) => this.file(shelf, id)).filter(lstat);
    for (const file of left) await fs.promises.unlink(file).catch(() => {});
  }

  /** Leaves a running job's stop to the runner. A removal is never replaced by a hold. */
  requestStop(id: string, stop: Stop): void {
    if (!lstat(this.file('running', id)) || this.readStop(id)?.action === 'remove') return;
    replaceFile(this.file('stop', id), JSON.stringify(stop), this.instance.owners.temporary());
  }

  readStop(id: string): Stop | undefined {
    return readAs(stopSchema, this.file('stop', id));
  }

  /** Writes events to the job's own log, and then to the hint log. A unit that has been deleted needs none. */
  log(id: string, { logs }: LocalJob, ...events: EventDetails[]): void {
    const [cluster = 0, proc = 0] = id.split('.').map(Number);
    const text = events.map((event) => formatEvent({ ...event, cluster, proc, subproc: 0, time: new Date() })).join('');
    for (const [index, file] of logs.entries()) {
      try {
        fs.appendFileSync(file, text);
      } catch (error) {
        if (index === 0 && lstat(file.slice(0, file.lastIndexOf('/')))) throw error;
      }
    }
  }

  /** Tells the runner to look at the queue again. */
  ring(): void {
    fs.writeFileSync(`${this.dir}/bell`, nonce());
  }

  sinceLastRing(): number {
    return Math.abs(Date.now() - (lstat(`${this.dir}/bell`)?.mtimeMs ?? 0));
  }

  lastRing(): string | undefined {
    return readText(`${this.dir}/bell`);
  }
}

function readAs<T>(schema: v.GenericSchema<unknown, T>, file: string): T | undefined {
  const parsed = v.safeParse(v.pipe(v.string(), v.parseJson(), schema), readText(file));
  return parsed.success ? parsed.output : undefined;
}
