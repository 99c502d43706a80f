// What is left to run of one tag. It reads logs only as far as jobs have started, and counts the rest from summaries.
import { hasCode } from '../errors.js';
import type { RunningJob } from '../model/forecast/simulate.js';
import type { Bundle } from '../storage/bundles.js';
import { paced } from '../support/time.js';
import type { Catalog } from './catalog.js';
import { type PlacedExecution, SAMPLES, unjournaledExecution } from './executions.js';
import type { UnitRecord } from './unit-record.js';

const ALWAYS_READ = 2000;

export interface Remaining {
  /** Whether the tag has any current unit. */
  exists: boolean;
  /** The first unit that is still to end. */
  example: UnitRecord | undefined;
  running: RunningJob[];
  /** The number of units in each queued job. */
  queued: number[];
  /** Units that have no job yet, or whose job was not looked at. */
  others: number;
  held: number;
  ended: PlacedExecution[];
}

export async function remainingOf(catalog: Catalog, tag: string | null): Promise<Remaining> {
  const left: Remaining = { exists: false, example: undefined, running: [], queued: [], others: 0, held: 0, ended: [] };
  const bundles = new Map<Bundle, { units: number; since: number | undefined }>();
  const elapsed = (since = Date.now()): number => Math.max(0, Date.now() - since) / 1000;
  const count = (unit: UnitRecord): void => {
    const { log, member, attempt } = unit;
    if (log.end?.type === 'exit' || attempt?.cancel) {
      const execution = left.ended.length < SAMPLES && unjournaledExecution(unit);
      if (execution) left.ended.push(execution);
    } else if (log.hold) left.held += 1;
    else {
      left.example ??= unit;
      if (!attempt?.job || log.end) left.others += 1;
      else if (member) {
        const { units = 0, since = log.executingSince } = bundles.get(member.bundle) ?? {};
        bundles.set(member.bundle, { units: units + 1, since });
      } else if (log.executingSince === undefined) left.queued.push(1);
      else left.running.push({ elapsed: elapsed(log.executingSince), waiting: 0 });
    }
  };

  let read = 0;
  let isPastStarts = false;
  await paced(catalog.batchesFor({ superseded: false }), ({ number, groups }) => {
    left.exists ||= groups.some((group) => group.tag === tag);
    const open = groups.find((group) => group.tag === tag && group.outcome === 'running')?.units ?? 0;
    if (isPastStarts) left.others += open;
    if (isPastStarts || open === 0) return;
    const units = catalog.batch(number).present();
    const own = units.filter((unit) => isOpen(unit, tag) && readsLog(unit));
    for (const unit of own) count(unit);
    read += own.length;
    isPastStarts =
      read >= ALWAYS_READ &&
      left.example !== undefined &&
      own.every(({ log, member }) => (member?.bundle.carrier ?? log).usage.starts === 0 && !log.hold && !log.end);
  });
  for (const [{ carrier }, { units, since }] of bundles) {
    if (carrier.executingSince === undefined) left.queued.push(units);
    else left.running.push({ elapsed: elapsed(since), waiting: units - 1 });
  }
  return left;
}

function isOpen(unit: UnitRecord, tag: string | null): boolean {
  return !unit.damage && (unit.spec.tag ?? null) === tag && !unit.history.superseded && unit.attempt !== undefined;
}

function readsLog(unit: UnitRecord): boolean {
  try {
    unit.readLog();
    return true;
  } catch (error) {
    if (!hasCode(error, 'DAMAGED')) throw error;
    return false;
  }
}
