// One local job's processes, from their start until the last of them is gone.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { STDERR, STDOUT } from '../../box/names.js';
import { isSystemError, messageOf } from '../../errors.js';
import { Removal } from '../../model/verdict.js';
import { listDir, readText } from '../../support/files.js';
import { isRunning, pidOf, processId, procStat, readProc, signalGroup } from '../../support/processes.js';
import { now, sleep } from '../../support/time.js';
import { EventCode } from '../../userlog/event.js';
import { type CpuMeter, sampleTree } from './meter.js';
import type { EventDetails, LocalJob, Stop } from './queue.js';

export interface Ending {
  events: EventDetails[];
  held: boolean;
}

/** From SIGTERM to SIGKILL. */
const GRACE_MS = 5000;
const CHECKPOINT_GRACE_MS = 60_000;
const CANNOT_START = 6;
/** In a job's environment, so that its processes can be found even if the runner died before noting their id. */
const MARK = '_DCAPI_JOB';

export class Execution {
  readonly ended: Promise<Ending>;
  readonly startEvent: EventDetails = { code: EventCode.execute, host: os.hostname() };
  #child: ChildProcess | undefined;
  #stop: Stop | undefined;
  #killAt = Number.POSITIVE_INFINITY;

  constructor(
    private readonly job: LocalJob,
    mark: string,
    private readonly pidFile: string,
    private readonly meter: CpuMeter,
  ) {
    this.ended = this.#run(mark).catch((error: unknown) => {
      const holdSubcode = isSystemError(error) ? Math.abs(error.errno ?? 0) : 0;
      const reason = `Failed to execute '${job.program}': ${messageOf(error)}`;
      return { events: [{ code: EventCode.held, reason, holdCode: CANNOT_START, holdSubcode }], held: true };
    });
  }

  get started(): boolean {
    return this.#child?.pid !== undefined;
  }

  stop(stop: Stop): void {
    if (!this.#stop) {
      // As under HTCondor, only the first process gets it, and the launcher passes it on.
      this.#child?.kill('SIGTERM');
      this.#killAt = now() + (this.job.checkpoints ? CHECKPOINT_GRACE_MS : GRACE_MS);
    }
    if (this.#stop?.action !== 'remove') this.#stop = stop;
  }

  kill(): void {
    this.#signal('SIGKILL');
  }

  /** Not at the start, since many jobs are over in a moment. Until then, and if this fails, the mark finds the job. */
  #notePid(pid: number): void {
    try {
      fs.writeFileSync(this.pidFile, processId(pid));
    } catch {
      // The disk is full.
    }
  }

  #signal(signal: NodeJS.Signals): boolean {
    return this.#child?.pid !== undefined && signalGroup(this.#child.pid, signal);
  }

  async #run(mark: string): Promise<Ending> {
    const child = this.#spawn(mark);
    const { pid } = child;
    this.#child = child;
    const deadline = now() + (this.job.timeLimit ?? Number.POSITIVE_INFINITY) * 1000;
    let peak = { memoryMb: 0, ticks: 0 };
    let beats = 0;
    const timer = setInterval(() => {
      if (pid && beats === 0) this.#notePid(pid);
      if (pid && (beats < 10 || beats % 10 === 0)) {
        const sample = sampleTree(pid);
        peak = { memoryMb: Math.max(peak.memoryMb, sample.memoryMb), ticks: Math.max(peak.ticks, sample.ticks) };
      }
      beats += 1;
      if (now() > deadline) this.stop({ action: 'remove', reason: `The job ran past its ${Removal.timeLimit}` });
      if (now() > this.#killAt) this.kill();
    }, 100);
    const [returnValue, name] = (await once(child, 'exit').finally(() => clearInterval(timer))) as [
      number | null,
      NodeJS.Signals | null,
    ];
    const stop = this.#stop;
    const usage = await this.meter.reaped(peak.ticks);
    // As under HTCondor, nothing of a job outlives it.
    if (pid && this.#signal('SIGKILL')) await groupGone(pid);
    // A launcher that was killed has not ended what the job left running.
    if (stop || name === 'SIGKILL') await endOrphans(mark);

    const events: EventDetails[] = peak.memoryMb > 0 ? [{ code: EventCode.imageSize, memoryMb: peak.memoryMb }] : [];
    if (stop) {
      const { action, reason } = this.#stop ?? stop;
      const last =
        action === 'hold'
          ? { code: EventCode.held, reason, holdCode: 1, holdSubcode: 0 }
          : { code: EventCode.aborted, reason };
      return { events: [...events, { code: EventCode.evicted, usage }, last], held: action === 'hold' };
    }
    const how = name === null ? { returnValue: returnValue ?? 0 } : { signal: os.constants.signals[name] ?? 0 };
    return { events: [...events, { code: EventCode.terminated, usage, ...how }], held: false };
  }

  // Not execa: it starts half as many processes a second.
  #spawn(mark: string): ChildProcess {
    const { program, args, env, dir, stdin } = this.job;
    const stdio: number[] = [];
    try {
      stdio.push(fs.openSync(stdin ? path.join(dir, stdin) : '/dev/null', 'r'));
      // The launcher opens stdout itself, once it knows that the job has not finished already.
      stdio.push(fs.openSync(path.join(dir, STDOUT), env.some(([name]) => name === '_DCAPI_PLAN') ? 'a' : 'w'));
      stdio.push(fs.openSync(path.join(dir, STDERR), 'w'));
      return spawn(program, args, { cwd: dir, env: Object.fromEntries([...env, [MARK, mark]]), stdio, detached: true });
    } finally {
      for (const fd of stdio) fs.closeSync(fd);
    }
  }
}

function pids(): number[] {
  return listDir('/proc')
    .map(Number)
    .filter((pid) => pid > 0);
}

/** Zombies do not count: where nothing reaps orphans, they stay for ever. */
async function groupGone(leader: number): Promise<void> {
  const alive = (fields: string[] | undefined): boolean => fields?.[2] === String(leader) && fields[0] !== 'Z';
  while (signalGroup(leader, 'SIGKILL') && pids().some((pid) => alive(procStat(pid)))) await sleep(10);
}

/** Kills what is left of a job: the group of the process noted in `pidFile`, and those of all that carry its mark. */
export async function endOrphans(mark: string | undefined, pidFile?: string): Promise<void> {
  const noted = pidFile && readText(pidFile);
  const marked = mark ? pids().filter((pid) => `\0${readProc(`${pid}/environ`)}`.includes(`\0${MARK}=${mark}\0`)) : [];
  const groups = marked.map((pid) => Number(procStat(pid)?.[2]));
  for (const leader of new Set(noted && isRunning(noted) ? [pidOf(noted), ...groups] : groups)) await groupGone(leader);
}
