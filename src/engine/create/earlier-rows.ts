// A submit file's rows are replaced as a whole, because its jobs write to the user's own files.
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import type { Log } from '../../config/logger.js';
import { hasCode } from '../../errors.js';
import { stopsWhenSuperseded } from '../../model/placement.js';
import { paced } from '../../support/time.js';
import type { Commands } from '../actions/commands.js';
import type { StatusSync } from '../status-sync.js';
import type { Plan } from './planner.js';

export class EarlierRows {
  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
    private readonly commands: Commands,
    private readonly log: Log,
  ) {}

  /** The other units of the plans' submit files. Superseded ones count, because a crash may have left them running. */
  async notAmong(plans: Plan[]): Promise<UnitRecord[]> {
    const files = [...new Set(plans.flatMap(({ spec }) => spec.placement?.submitFile?.id ?? []))];
    if (files.length === 0) return [];
    const asked = new Set(plans.map(({ spec }) => spec.id));
    const found: UnitRecord[] = [];
    await paced(this.catalog.batchesFor({}), ({ number }) => {
      for (const unit of this.catalog.batch(number).present()) {
        // Parsing a unit costs more than searching its spec.
        if (asked.has(unit.id) || !files.some((id) => unit.lines[0]?.includes(id)) || unit.damage) continue;
        if (files.includes(unit.spec.placement?.submitFile?.id ?? '')) found.push(unit);
      }
    });
    return found;
  }

  /** Cancels the superseded jobs that could overwrite newer results, and waits until they have ended. */
  async stop(units: UnitRecord[], signal: AbortSignal | undefined): Promise<void> {
    const running = [...new Set(units)].filter(
      (unit) =>
        !unit.damage &&
        unit.history.superseded &&
        stopsWhenSuperseded(unit.spec) &&
        this.sync.load(unit)?.status.state === 'running',
    );
    if (running.length === 0) return;
    const jobs = running.length === 1 ? '1 superseded job' : `${running.length} superseded jobs`;
    this.log('warning', `Cancelling ${jobs}, which could overwrite the new results.`);
    const unlessGone = (error: unknown): void => {
      if (!hasCode(error, 'NOT_FOUND')) throw error;
    };
    await Promise.all(running.map((unit) => this.commands.cancel(unit, signal).catch(unlessGone)));
  }
}
