// Keeps the tail of a campaign short. When slots fall idle while an automatic bundle still has a long way to go, the
// later half of its waiting members goes back to the queue, and is shared out again.
import type { Backends } from '../../backends/backends.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { WORTH_TAKING_BACK } from '../../model/bundle-sizes.js';
import type { Job } from '../../model/schema.js';
import { Removal } from '../../model/verdict.js';
import type { Bundle } from '../../storage/bundles.js';
import { groupBy } from '../../support/collections.js';
import { now } from '../../support/time.js';
import { refOf } from '../submit/job-request.js';
import { usableSlots } from './bundler.js';
import { removeEndedBundles } from './cleanup.js';

const PAUSE_MS = 500;
const CLEAN_MS = 60_000;
const LONGEST_START_SECONDS = 120;
/** A bundle's events may be this old. */
const NEWS_SECONDS = 0.3;
/** About what it costs to take a member back and to submit it again. */
const SUBMIT_SECONDS = 0.002;

export class BundleUpkeep {
  #cleanAt = now() + CLEAN_MS;

  constructor(
    private readonly catalog: Catalog,
    private readonly backends: Backends,
    private readonly closing: AbortSignal,
  ) {}

  /** Takes the running units. Returns the pause until the next run. */
  async run(units: UnitRecord[]): Promise<number> {
    const open = units.filter((unit) => !unit.damage && unit.attempt && !unit.attempt.waiting);
    const isAutomatic = (unit: UnitRecord): boolean => (unit.history.limits.bundle ?? 'auto') === 'auto';
    for (const campaign of groupBy(open.filter(isAutomatic), ({ spec }) => spec.tag).values())
      await this.#rebalance(campaign);
    if (now() > this.#cleanAt) {
      await removeEndedBundles(this.catalog);
      this.#cleanAt = now() + CLEAN_MS;
    }
    return PAUSE_MS + units.length / 5;
  }

  async #rebalance(units: UnitRecord[]): Promise<void> {
    const byBundle = groupBy(units, ({ member }) => member?.bundle);
    const single = (byBundle.get(undefined) ?? []).filter(({ log }) => !log.hold);
    const bundles = [...byBundle].flatMap(([bundle, members]) =>
      bundle && !members[0].log.hold ? { bundle, members } : [],
    );
    const first = bundles[0]?.members[0];
    const job = first?.attempt?.job;
    // A job that is still queued will take the next free slot.
    const isQueued =
      bundles.some(({ bundle }) => !bundle.carrier.executingSince) || single.some(({ log }) => !log.executingSince);
    if (!first || !job || isQueued) return;

    const delays = bundles.map(
      ({ bundle, members }) => (bundle.carrier.executingSince ?? 0) - (members[0].attempt?.startedAt ?? 0),
    );
    const worth =
      WORTH_TAKING_BACK[job.backend] + Math.min(LONGEST_START_SECONDS, Math.max(0, Math.min(...delays) / 1000));
    const donors = bundles
      .map(({ bundle, members }) => {
        bundle.refresh();
        const waiting = members.filter(({ member }) => member && bundle.log.isWaiting(member.index));
        return { waiting, seconds: waiting.length * secondsEach(bundle) };
      })
      .filter(({ seconds }) => seconds > worth)
      .sort((a, b) => b.seconds - a.seconds);
    const backend = donors.length > 0 && (await this.backends.locate(job, refOf(first, job)));
    if (!backend) return;
    const idle = (await usableSlots(backend, first.history.limits, this.closing)) - bundles.length - single.length;
    const taken = donors.slice(0, Math.max(0, idle)).flatMap(({ waiting }) => waiting.slice(waiting.length >> 1));
    const jobs = taken.flatMap((unit) => (unit.member ? refOf(unit, unit.attempt?.job as Job) : []));
    await backend.remove(jobs, Removal.requeue, 'waiting', this.closing);
  }
}

/** The member that is running counts with the time that it has had so far, unless that may be only old news. */
export function secondsEach({ log, carrier }: Pick<Bundle, 'log' | 'carrier'>): number {
  const since = log.running === undefined ? undefined : log.logOf(log.running, carrier).executingSince;
  const seen = since === undefined ? 0 : (Date.now() - since) / 1000;
  const running = seen > NEWS_SECONDS ? seen : 0;
  return Math.max((log.ended.seconds + running) / (log.ended.count + 1), running / 2) - SUBMIT_SECONDS;
}
