// Starts a supervisor for the work that this master leaves behind.
import type { Backends } from '../../backends/backends.js';
import { keeperFile, startLocalSupervisor } from '../../backends/local/supervisor-keeper.js';
import { supervisorCommand } from '../../backends/supervisor-command.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import type { Config } from '../../config/config.js';
import { messageOf } from '../../errors.js';
import type { BackendName } from '../../model/schema.js';
import { leaseHolder } from '../../storage/leases.js';
import { atExit } from '../../support/at-exit.js';
import { lstat } from '../../support/files.js';
import type { Lifetime } from '../lifetime.js';
import type { NotifyFailure } from '../notify/campaign-files.js';
import type { Notifier } from '../notify/notifier.js';
import type { StatusSync } from '../status-sync.js';
import { firstInNeed } from './demand.js';

/** A master that stays open for this long after a submit may be killed, or may never wait. */
const STILL_OPEN_MS = 10_000;
const PATIENCE_MS = 15_000;
const WHAT_WAITS =
  'Jobs in the queue run on. Retries, postponed submits, dependent units and notifications wait until you run `dcapi supervise` or `dcapi wait`.';

/** `missing` means that there is work for a supervisor and none runs, and `off` is the same under `Supervisor = no`. */
export interface SupervisorStatus {
  state: 'running' | 'starting' | 'unneeded' | 'missing' | 'held' | 'off';
  /** Which process it is, while it runs. */
  process: string | null;
  /** The tags whose last notify command failed. */
  notifyFailures: NotifyFailure[];
}

type Presence = Omit<SupervisorStatus, 'notifyFailures'>;

export class Handover {
  readonly #batches = new Set<number>();
  #unhook: (() => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #startsUnderWay = 0;
  #everywhere = false;
  #isSupervisor = false;

  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
    private readonly config: Config,
    private readonly backends: Backends,
    private readonly notifier: Notifier,
    private readonly lifetime: Lifetime,
  ) {}

  /** Takes note of a batch that this master has worked on. */
  note(batch: number): void {
    this.#batches.add(batch);
    if (this.#isEnabled()) this.#unhook ??= atExit(() => this.#startBeforeExit());
  }

  /** For a master that has been the supervisor, or has restarted a unit that others may be waiting for. */
  noteAll(): void {
    this.#everywhere = true;
    this.note(1);
  }

  afterSubmit(): void {
    if (this.#timer || !this.#isEnabled()) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      void this.lifetime.finishBeforeClose(this.#startIfNeeded());
    }, STILL_OPEN_MS).unref();
  }

  /** For the supervisor's own process, which has nobody to hand over to. */
  disable(): void {
    this.#isSupervisor = true;
  }

  /** Never rejects. */
  async beforeClose(): Promise<void> {
    clearTimeout(this.#timer);
    if (this.#batches.size === 0 || this.#isSupervisor) return;
    await this.notifier.sendDue().catch((error: unknown) => this.lifetime.warn('Cannot notify', error));
    await this.#startIfNeeded();
    this.#unhook?.();
  }

  async startUnlessRunning(backend: BackendName): Promise<void> {
    if (this.#isEnabled() && !this.#holder()) await this.start(backend);
  }

  /** Never rejects: a supervisor that cannot start is a warning. */
  async start(backend: BackendName): Promise<void> {
    const { paths } = this.catalog.instance;
    this.#startsUnderWay += 1;
    try {
      const command = supervisorCommand(backend, paths, this.config);
      if (backend === 'local') await startLocalSupervisor(paths, command);
      else {
        const ofUnit = firstInNeed(this.catalog, this.sync, { midSubmit: true })?.spec.condor ?? [];
        await this.backends.condor.supervisorJob.submit(command, ofUnit, AbortSignal.timeout(PATIENCE_MS));
      }
    } catch (error) {
      this.#warn(error);
    } finally {
      this.#startsUnderWay -= 1;
    }
  }

  /** Starts one if any unit of the instance needs it. Never rejects. */
  startForAll(): Promise<void> {
    this.#everywhere = true;
    return this.#startIfNeeded();
  }

  async status(signal: AbortSignal | undefined): Promise<SupervisorStatus> {
    return { ...(await this.#presence(signal)), notifyFailures: this.notifier.failures() };
  }

  async #presence(signal: AbortSignal | undefined): Promise<Presence> {
    const running = (): Presence | undefined => {
      const holder = this.#holder();
      return holder ? { state: 'running', process: this.catalog.instance.owners.describe(holder) } : undefined;
    };
    const backend = running() ? undefined : this.#backendInNeed(firstInNeed(this.catalog, this.sync));
    if (!backend) return running() ?? { state: 'unneeded', process: null };
    if (!this.#isEnabled()) return { state: 'off', process: null };
    if (this.#timer || this.#startsUnderWay > 0) return { state: 'starting', process: null };
    const state = await this.#stateOn(backend, signal);
    return running() ?? { state, process: null };
  }

  async #stateOn(backend: BackendName, signal: AbortSignal | undefined): Promise<Presence['state']> {
    if (backend === 'local') return lstat(keeperFile(this.catalog.instance.paths)) ? 'starting' : 'missing';
    return this.backends.condor.supervisorJob.state(signal).catch(() => 'missing');
  }

  async #startIfNeeded(): Promise<void> {
    const backend = this.#wanted(false);
    if (backend) await this.start(backend);
  }

  /** Nothing can be awaited once the process is exiting, so a helper process does the starting. */
  #startBeforeExit(): void {
    const backend = this.#wanted(true);
    if (!backend) return;
    const { program, args, env } = supervisorCommand(backend, this.catalog.instance.paths, this.config);
    const { spawnSync } = process.getBuiltinModule('node:child_process');
    spawnSync(program, [...args, 'start'], { env, stdio: ['ignore', 'ignore', 'inherit'], timeout: 2 * PATIENCE_MS });
  }

  /** The back end on which a supervisor has to be started, if one has. */
  #wanted(midSubmit: boolean): BackendName | undefined {
    try {
      if (!this.#isEnabled() || !lstat(this.catalog.instance.paths.dir) || this.#holder()) return undefined;
      return this.#backendInNeed(
        firstInNeed(this.catalog, this.sync, { batches: this.#everywhere ? undefined : this.#batches, midSubmit }),
      );
    } catch (error) {
      return void this.#warn(error);
    }
  }

  #backendInNeed(unit: UnitRecord | undefined): BackendName | undefined {
    if (!unit && !this.notifier.isPending()) return undefined;
    return unit?.history.attempts.findLast(({ job }) => job)?.job?.backend ?? this.backends.choose().backend.name;
  }

  #holder(): string | undefined {
    const { owners, paths } = this.catalog.instance;
    return leaseHolder(owners, paths.supervisorLease);
  }

  #isEnabled(): boolean {
    return this.config.setting('Supervisor') && !this.#isSupervisor;
  }

  #warn(error: unknown): void {
    this.lifetime.log('warning', `No supervisor could be started: ${messageOf(error)}\n${WHAT_WAITS}`);
  }
}
