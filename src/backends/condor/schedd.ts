// Queries and acts on the jobs of one schedd.
import { messageOf } from '../../errors.js';
import { type JobRef, type QueuedJob, SchedulerError } from '../backend.js';
import { constraintsFor, HISTORY_ATTRIBUTES, parseJobs, QUEUE_ATTRIBUTES } from './ads.js';
import { errorOf } from './failures.js';
import type { Tools } from './tools.js';

export class Schedd {
  constructor(private readonly tools: Tools) {}

  async query(constraint: string, signal?: AbortSignal): Promise<QueuedJob[]> {
    const args = ['-json', '-attributes', QUEUE_ATTRIBUTES, '-constraint', constraint];
    const answer = await this.tools.ask('condor_q', args, signal);
    const jobs = parseJobs('condor_q', answer);
    // No match prints nothing, so a wrapper's banner is all that is left. But so is the output of a broken tool.
    if (jobs.length === 0 && answer.trim() !== '' && (await this.count(constraint, signal)) > 0)
      throw new SchedulerError('transient', 'The answer of condor_q cannot be read.', { stderr: answer.slice(0, 200) });
    return jobs;
  }

  /** Those of the jobs that are in the queue, and meet the condition. */
  async find(jobs: JobRef[], condition: string | undefined, signal?: AbortSignal): Promise<QueuedJob[]> {
    const found: QueuedJob[][] = [];
    for (const ours of constraintsFor(jobs))
      found.push(await this.query(condition ? `${ours} && ${condition}` : ours, signal));
    return found.flat();
  }

  async count(constraint: string, signal?: AbortSignal): Promise<number> {
    const totals = await this.tools.ask('condor_q', ['-totals', '-constraint', constraint], signal);
    const count = /(\d+) jobs;/.exec(totals)?.[1];
    if (count !== undefined) return Number(count);
    throw new SchedulerError('transient', 'The answer of condor_q cannot be read.', { stderr: totals.slice(0, 200) });
  }

  async history(jobs: JobRef[], since: number, signal?: AbortSignal): Promise<QueuedJob[]> {
    // It reads from the newest record back, which on a large schedd takes minutes unless it is told where to stop.
    const limits = [
      '-since',
      `EnteredCurrentStatus < ${Math.floor(since / 1000) - 86_400}`,
      '-match',
      `${jobs.length}`,
    ];
    const found: QueuedJob[][] = [];
    for (const constraint of constraintsFor(jobs)) {
      const args = ['-json', '-attributes', HISTORY_ATTRIBUTES, '-constraint', constraint, ...limits];
      const json = await this.tools.ask('condor_history', args, signal).catch((error: unknown) => {
        if (/No history file is defined/i.test(messageOf(error))) return '';
        throw error;
      });
      found.push(parseJobs('condor_history', json));
    }
    return found.flat();
  }

  /**
   * Returns what the tool said. The tools also fail when nothing matches, so after a failure the queue is asked whether
   * anything is left to do.
   */
  async act(tool: string, args: string[], jobs: JobRef[], state: string, signal?: AbortSignal): Promise<string> {
    let said = '';
    for (const ours of constraintsFor(jobs)) {
      const constraint = `${ours} && ${state}`;
      for (let tries = 1; ; tries += 1) {
        const output = await this.tools.run(tool, ['-constraint', constraint, ...args], { signal });
        said += output.stdout;
        if (output.ok || (await this.query(constraint, signal)).length === 0) break;
        // The job may have come into that state only just now.
        if (tries === 2) throw errorOf(tool, output);
      }
    }
    return said;
  }
}
