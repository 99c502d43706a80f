// What happens to a job that is executing, through no wish of its user: an eviction, or the death of its carrier.
import { carrierAbove, interrupt } from '../soak/carriers.mjs';
import { until } from './patience.mjs';

export class Interrupter {
  constructor({ project, master, oracle }) {
    Object.assign(this, { project, master, oracle });
  }

  /** Lets a member finish, if it has a sibling that waits, and resolves once that one executes. */
  async advance() {
    const statuses = await this.master.statuses({ state: 'running' });
    for (const job of this.project.executing().filter(({ parent }) => carrierAbove(parent))) {
      const { jobId, name, attempt } = statuses.find(({ id }) => id === job.unit) ?? {};
      const sibling = statuses.find(
        (other) => other.jobId === jobId && other.id !== job.unit && other.phase === 'queued',
      );
      if (!sibling) continue;
      this.project.letPass(job);
      const phaseOf = async (unit) => (await (await this.master.get(unit)).status()).phase;
      await until(async () => {
        await this.master.pending();
        // With file transfer it may not even show as executing yet.
        const now = await (await this.master.get(name)).status();
        if (now.state === 'running' && now.attempt === attempt) return false;
        // An automatic bundle may have handed the sibling back, and then it can lack a slot.
        return this.project.executing().length > 0 || (await phaseOf(sibling.name)) !== 'queued';
      });
      return true;
    }
    return false;
  }

  /** The executing jobs, each with its status, and with its carrier if it is a member. */
  async targets() {
    const statuses = await this.master.statuses({ state: 'running' });
    return this.project.executing().flatMap((job) => {
      const status = statuses.find(({ id, jobId }) => id === job.unit && jobId);
      return status ? { job, status, carrier: carrierAbove(job.parent) } : [];
    });
  }

  /** Resolves once the execution is over, so that the interruption cannot hit a later one unnoticed. */
  async strike(how, { job, status, carrier }) {
    // Behind a closed gate nothing is near its end, and so nothing may be computed twice.
    const exposed = this.project.gateIsOpen ? await this.master.statuses({ state: 'running' }) : [];
    for (const other of exposed) if (other.jobId === status.jobId) this.oracle.interrupted(other);
    if (this.project.gateIsOpen && !exposed.some(({ jobId }) => jobId === status.jobId)) return false;
    if (!(await interrupt(how, carrier ?? {}, status.jobId))) return false;
    await until(() => !this.project.executing().some(({ pid }) => pid === job.pid));
    return true;
  }
}
