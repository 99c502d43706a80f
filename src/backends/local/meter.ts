// What local jobs use, from /proc: Node does not pass on a child's resource usage.
import { procStat, readProc } from '../../support/processes.js';
import { nextTurn } from '../../support/time.js';
import type { EventUsage } from '../../userlog/event.js';

const TICKS_A_SECOND = 100;

/** The memory and CPU time of a process and its descendants. */
export function sampleTree(pid: number): { memoryMb: number; ticks: number } {
  const peakKb = Number(/VmHWM:\s*(\d+)/.exec(readProc(`${pid}/status`) ?? '')?.[1] ?? 0);
  const total = {
    memoryMb: Math.ceil(peakKb / 1024),
    ticks: (procStat(pid)?.slice(11, 15) ?? []).reduce((sum, n) => sum + Number(n), 0),
  };
  for (const child of readProc(`${pid}/task/${pid}/children`)?.match(/\d+/g) ?? []) {
    const { memoryMb, ticks } = sampleTree(Number(child));
    total.memoryMb += memoryMb;
    total.ticks += ticks;
  }
  return total;
}

/** The kernel adds a child's CPU time to its parent's account when it is reaped. Jobs reaped together share the increase. */
export class CpuMeter {
  #account = { user: 0, system: 0 };
  #round: { weight: number; increase: Promise<{ user: number; system: number }> } | undefined;

  /** `ticks` is the job's last sample, which decides its share. */
  async reaped(ticks: number): Promise<EventUsage> {
    this.#round ??= { weight: 0, increase: this.#readIncrease() };
    const round = this.#round;
    round.weight += ticks + 1;
    const { user, system } = await round.increase;
    const share = (ticks + 1) / round.weight / TICKS_A_SECOND;
    return { remoteUserCpu: user * share, remoteSysCpu: system * share, bytesSent: 0, bytesReceived: 0 };
  }

  async #readIncrease(): Promise<{ user: number; system: number }> {
    await nextTurn();
    const [user = 0, system = 0] = procStat('self')?.slice(13, 15).map(Number) ?? [];
    const increase = { user: user - this.#account.user, system: system - this.#account.system };
    this.#account = { user, system };
    this.#round = undefined;
    return increase;
  }
}
