import { notFound, type UnitRecord } from '../../catalog/unit-record.js';
import type { Status } from '../../model/status.js';
import { StatusSync } from '../status-sync.js';

/** Gives statuses without journaling verdicts, so a unit whose job has just ended is still running. */
export class StatusReader extends StatusSync {
  override syncStatus(unit: UnitRecord): Status {
    if (unit.refresh().lostItsDirectory) throw notFound(unit.name);
    unit.readLog();
    return unit.status();
  }
}
