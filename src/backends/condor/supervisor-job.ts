// The supervisor as a job on the submit host. It has no user log and no DcapiInstance, so it is never taken for a unit's.
import { SchedulerError } from '../backend.js';
import type { SupervisorCommand } from '../supervisor-command.js';
import { HELD, IDLE } from './ads.js';
import { errorOf } from './failures.js';
import { escapeDollars, quoteWord } from './quote.js';
import type { Tools } from './tools.js';

const UNIVERSES = ['scheduler', 'local'] as const;
/** The commands of the config that a site may require of every job. */
const ACCOUNTING = /^(\+|my\.|accounting_group)/i;
const ACCOUNT = /acc(oun)?t|project/i;
const RUNNING = 2;
const HELD_BY_USER = 1;
/** Long enough for the person to release it again. */
const USER_HOLD_SECONDS = 600;

export class SupervisorJob {
  /** `tag` gives the ClassAd string that names the instance. */
  constructor(
    private readonly tools: Tools,
    private readonly tag: () => string,
    private readonly siteCommands: [string, string][],
  ) {}

  async state(signal?: AbortSignal): Promise<'starting' | 'held' | 'missing'> {
    const statuses = await this.#jobStatuses(signal);
    if (statuses.includes(IDLE) || statuses.includes(RUNNING)) return 'starting';
    return statuses.includes(HELD) ? 'held' : 'missing';
  }

  /**
   * An idle one will do, since it has yet to look at the instance. A running one may be about to leave. It is charged to
   * the account that the submit commands `ofUnit` name.
   */
  async submit(command: SupervisorCommand, ofUnit: [string, string][], signal: AbortSignal): Promise<void> {
    const statuses = await this.#jobStatuses(signal);
    if (statuses.includes(HELD))
      await this.tools.run('condor_rm', ['-constraint', `${this.#constraint()} && JobStatus == ${HELD}`], { signal });
    if (statuses.includes(IDLE)) return;
    const refusals = new Set<string>();
    for (const universe of UNIVERSES) {
      // The schedd accepts a job of a universe that it never starts.
      const knob = `START_${universe.toUpperCase()}_UNIVERSE`;
      if (/^false$/i.test((await this.tools.knobs([knob], signal)).values[knob] ?? '')) {
        refusals.add(`${knob} is false.`);
        continue;
      }
      const input = this.#submitFile(universe, command, ofUnit);
      const output = await this.tools.run('condor_submit', ['-terse', '-'], { input, cwd: '/', signal });
      if (output.ok) return;
      const error = errorOf('condor_submit', output);
      // One that has only just started may have taken the last place that the site allows.
      if (error.failure === 'full' && statuses.includes(RUNNING)) return;
      if (['transient', 'full', 'fatal'].includes(error.failure)) throw error;
      refusals.add(error.stderr ?? '');
    }
    const message = 'This site has refused its job in the scheduler universe and in the local universe.';
    throw new SchedulerError('rejected', message, { stderr: [...refusals].join('\n') });
  }

  async #jobStatuses(signal: AbortSignal | undefined): Promise<number[]> {
    return (await this.tools.rows('condor_q', ['-constraint', this.#constraint()], ['JobStatus'], signal)).map(Number);
  }

  #constraint(): string {
    return `DcapiSupervisor =?= ${this.tag()}`;
  }

  #submitFile(universe: string, { program, args, env }: SupervisorCommand, ofUnit: [string, string][]): string {
    const variables = Object.entries(env).map(([name, value]) => `${name}=${quoteWord(value)}`);
    return [
      ...this.siteCommands.flatMap(([key, value]) => (ACCOUNTING.test(key) ? `${key} = ${value}` : [])),
      ...ofUnit.flatMap(([key, value]) => (ACCOUNTING.test(key) && ACCOUNT.test(key) ? `${key} = ${value}` : [])),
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
      `periodic_remove = JobStatus == ${HELD} && (HoldReasonCode =!= ${HELD_BY_USER} || time() - EnteredCurrentStatus > ${USER_HOLD_SECONDS})`,
      'queue',
      '',
    ].join('\n');
  }
}
