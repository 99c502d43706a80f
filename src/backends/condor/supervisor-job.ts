// The supervisor as a job on the submit host. It has no user log and no DcapiInstance, so it is never taken for a unit's.
import { SchedulerError } from '../backend.js';
import type { SupervisorCommand } from '../supervisor-command.js';
import { HELD, IDLE } from './ads.js';
import { failureOf } from './failures.js';
import { escapeDollars, quoteWord } from './quote.js';
import type { Tools } from './tools.js';

const UNIVERSES = ['scheduler', 'local'] as const;
const RUNNING = 2;
const HELD_BY_USER = 1;

export class SupervisorJob {
  /** `tag` gives the ClassAd string that names the instance. */
  constructor(
    private readonly tools: Tools,
    private readonly tag: () => string,
  ) {}

  isQueued(signal?: AbortSignal): Promise<boolean> {
    return this.#exists(`(JobStatus == ${IDLE} || JobStatus == ${RUNNING})`, signal);
  }

  /** An idle one will do, since it has yet to look at the instance. A running one may be about to leave. */
  async submit(command: SupervisorCommand, signal: AbortSignal): Promise<void> {
    if (await this.#exists(`JobStatus == ${IDLE}`, signal)) return;
    const refusals = new Set<string>();
    for (const universe of UNIVERSES) {
      // The schedd accepts a job of a universe that it never starts.
      const knob = `START_${universe.toUpperCase()}_UNIVERSE`;
      if (/^false$/i.test((await this.tools.run('condor_config_val', [knob], { signal })).stdout.trim())) {
        refusals.add(`${knob} is false.`);
        continue;
      }
      const input = this.#submitFile(universe, command);
      const { ok, stderr } = await this.tools.run('condor_submit', ['-terse', '-'], { input, cwd: '/', signal });
      if (ok) return;
      if (failureOf(stderr) === 'transient') throw new SchedulerError('transient', 'condor_submit failed.', { stderr });
      refusals.add(stderr);
    }
    const message = 'This site accepts no job in the scheduler universe or the local universe.';
    throw new SchedulerError('rejected', message, { stderr: [...refusals].join('\n') });
  }

  async #exists(state: string, signal: AbortSignal | undefined): Promise<boolean> {
    const constraint = `DcapiSupervisor =?= ${this.tag()} && ${state}`;
    return /\d/.test(await this.tools.ask('condor_q', ['-af', 'ClusterId', '-constraint', constraint], signal));
  }

  #submitFile(universe: string, { program, args, env }: SupervisorCommand): string {
    const variables = Object.entries(env).map(([name, value]) => `${name}=${quoteWord(value)}`);
    return [
      `universe = ${universe}`,
      `executable = ${escapeDollars(program)}`,
      `arguments = "${args.map(quoteWord).join(' ')}"`,
      `environment = "${variables.join(' ')}"`,
      // A job whose directory has been deleted would go on hold instead of leaving.
      'initialdir = /',
      'transfer_executable = false',
      'should_transfer_files = NO',
      'notification = never',
      'batch_name = dcapi-supervisor',
      `MY.DcapiSupervisor = ${this.tag()}`,
      // A job that is not removed at its exit is started again.
      'on_exit_remove = ExitBySignal =?= false',
      `periodic_remove = JobStatus == ${HELD} && HoldReasonCode =!= ${HELD_BY_USER}`,
      'queue',
      '',
    ].join('\n');
  }
}
