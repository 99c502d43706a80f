// Follows the whole instance for as long as anything needs a supervisor. Following is all it takes, because the
// monitor does the upkeep for the units that it follows. It reads no events, so it takes none from a handler.
import { SchedulerError } from '../../backends/backend.js';
import type { Catalog } from '../../catalog/catalog.js';
import { isSettled } from '../../model/status.js';
import { type Lease, leaseHolder, takeLease } from '../../storage/leases.js';
import { exactStat } from '../../support/files.js';
import { abortable, now, sleep, throwIfAborted } from '../../support/time.js';
import type { Lifetime } from '../lifetime.js';
import type { Following } from '../monitor/followers.js';
import type { Monitor } from '../monitor/monitor.js';
import type { Notifier } from '../notify/notifier.js';
import type { StatusSync } from '../status-sync.js';
import { firstInNeed } from './demand.js';
import { needsSupervisor } from './need.js';

const CHECK_MS = 500;
const GIVE_UP_MS = 3_600_000;
const STUCK_GAP_MS = 300_000;

export interface ServiceOptions {
  signal?: AbortSignal | undefined;
  /** Leaves at once if another supervisor is known to be running. */
  unlessRunning?: boolean;
}

export class SupervisorService {
  readonly #inNeed = new Set<string>();
  /** The tags of the units that are not settled, by id. */
  readonly #moving = new Map<string, string | null>();
  #lease: Lease | undefined;
  /** Trouble that no try of ours can end, such as expired credentials. */
  #stuck: { error: Error; since: number; last: number } | undefined;

  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
    private readonly monitor: Monitor,
    private readonly notifier: Notifier,
    private readonly lifetime: Lifetime,
  ) {}

  /** Resolves when nothing is left to do, or the instance's directory is gone. */
  async run({ signal, unlessRunning }: ServiceOptions): Promise<void> {
    const { instance } = this.catalog;
    // This file is written once, so its time tells the instance from a new one at the same path.
    const createdAt = (): bigint | undefined => exactStat(instance.paths.file('format'))?.mtimeNs;
    const created = createdAt();
    if (created === undefined) return;
    instance.make();
    const following = this.#follow();
    try {
      for (; createdAt() === created; await sleep(CHECK_MS, signal)) {
        throwIfAborted(this.lifetime.closing);
        if (this.#stuck && this.#stuck.last - this.#stuck.since > GIVE_UP_MS) throw this.#stuck.error;
        try {
          if (!this.#takeLease() && unlessRunning && this.#anotherRunsHere()) return;
          if (!(await abortable(this.#goesOn(following), signal))) return;
        } catch (error) {
          throwIfAborted(signal);
          this.lifetime.warn('Cannot supervise, and will try again', error);
        }
      }
    } finally {
      following.stop();
      this.#releaseLease();
    }
  }

  #follow(): Following {
    return this.monitor.follow({
      everything: { activeOnly: true },
      seen: (id, snapshot) => {
        if (
          snapshot?.status.state === 'running' &&
          !snapshot.status.blocked &&
          needsSupervisor(snapshot.unit.history, false)
        )
          this.#inNeed.add(id);
        else this.#inNeed.delete(id);
        if (snapshot && !isSettled(snapshot.status) && !snapshot.status.superseded)
          this.#moving.set(id, snapshot.status.tag);
        else this.#moving.delete(id);
      },
      failed: (error) => {
        this.lifetime.warn('Cannot supervise a unit', error);
        if (!(error instanceof SchedulerError) || error.failure !== 'fatal') return;
        const isNew = !this.#stuck || now() - this.#stuck.last > STUCK_GAP_MS;
        this.#stuck = { error, since: isNew ? now() : (this.#stuck?.since ?? now()), last: now() };
      },
    });
  }

  async #goesOn(following: Following): Promise<boolean> {
    if (this.notifier.isPending()) {
      const busyTags = new Set(this.#moving.values());
      void this.lifetime.background('Cannot notify', this.notifier.sendDue(busyTags));
    }
    if (this.#inNeed.size > 0 || this.#hasWork(following)) return true;
    await this.monitor.catchUp();
    // Whoever adds work looks for the lease afterwards. So either this last look finds the work, or they find no lease.
    this.#releaseLease();
    return this.#hasWork(following);
  }

  #hasWork(following: Following): boolean {
    if (this.notifier.isPending()) return true;
    const unit = firstInNeed(this.catalog, this.sync, { midSubmit: true });
    if (unit) following.add(unit.id);
    return unit !== undefined;
  }

  #takeLease(): boolean {
    const { owners, paths } = this.catalog.instance;
    if (this.#lease && leaseHolder(owners, paths.supervisorLease) === owners.self) return true;
    this.#lease = takeLease(owners, paths.supervisorLease);
    return this.#lease !== undefined;
  }

  #releaseLease(): void {
    this.#lease?.release();
    this.#lease = undefined;
  }

  /** A holder on another host, or from before a reboot, may be dead although its heartbeat has not expired yet. */
  #anotherRunsHere(): boolean {
    const { owners, paths } = this.catalog.instance;
    const holder = leaseHolder(owners, paths.supervisorLease);
    return holder !== undefined && owners.isHere(holder) && owners.liveness(holder) === 'alive';
  }
}
