import { UnitRecord } from '../../catalog/unit-record.js';
import type { Filter } from '../../model/filter.js';
import { abortable } from '../../support/time.js';
import type { Upstream } from '../dependencies/upstream.js';
import type { Lifetime } from '../lifetime.js';
import type { Queries } from '../queries.js';
import type { StatusSync, UnitSnapshot } from '../status-sync.js';
import type { Supervisor } from '../supervisor/supervisor.js';
import type { Events, UnitEvent } from './events.js';

/** Serves programs that poll for events. They never wait, so each poll also does the supervisor's work that is due. */
export class Poller {
  constructor(
    private readonly queries: Queries,
    private readonly sync: StatusSync,
    private readonly upstream: Upstream,
    private readonly events: Events,
    private readonly supervisor: Supervisor,
    private readonly lifetime: Lifetime,
  ) {}

  async pending(filter: Filter, signal: AbortSignal | undefined): Promise<UnitEvent[]> {
    const take = (snapshot: UnitSnapshot): UnitEvent[] | UnitRecord => {
      const { unit, status } = snapshot;
      if (status.state === 'unknown') this.lifetime.warn(`${status.name} cannot be read`, status.reason);
      if (status.state !== 'running') return this.events.read(snapshot);
      this.supervisor.see(unit);
      return unit;
    };
    const found = await this.queries.select(filter, take, true);
    const running = found.filter((each) => each instanceof UnitRecord);
    const before = this.upstream.runningBefore(running);
    for (const unit of before) this.supervisor.see(unit);
    try {
      await abortable(this.supervisor.tend(), signal);
    } finally {
      for (const { id } of [...running, ...before]) this.supervisor.forget(id);
    }
    return found.flatMap((each) => (each instanceof UnitRecord ? this.events.read(this.sync.load(each)) : each));
  }
}
