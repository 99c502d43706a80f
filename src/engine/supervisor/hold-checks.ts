// A hold that the job's own periodic_release will lift is waited through. This asks the scheduler whether it will.
import type { Backends } from '../../backends/backends.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { holdKey, mayPass } from '../../model/status.js';
import { groupBy } from '../../support/collections.js';
import { now } from '../../support/time.js';
import type { JournalWriter } from '../journal-writer.js';
import { refOf } from '../submit/job-request.js';

const NEW_HOLDS_MS = 1000;
// The expression may depend on the clock, so a yes does not stand for ever.
const ASK_AGAIN_MS = 60_000;

export class HoldChecks {
  onChange: (id: string) => void = () => {};
  readonly #asked = new WeakMap<UnitRecord, { hold: string; at: number }>();

  constructor(
    private readonly backends: Backends,
    private readonly writer: JournalWriter,
    private readonly closing: AbortSignal,
  ) {}

  /** Returns the time until the next run. */
  async run(units: UnitRecord[]): Promise<number> {
    const due = units.flatMap((unit) => {
      const { attempt, log } = unit;
      if (unit.damage || !attempt?.job || !mayPass(attempt, log)) return [];
      const [hold, last] = [holdKey(attempt, log), this.#asked.get(unit)];
      return last?.hold === hold && now() - last.at < ASK_AGAIN_MS ? [] : { unit, attempt, job: attempt.job, hold };
    });
    for (const some of groupBy(due, ({ job }) => job.place).values()) {
      const [{ unit, job }] = some;
      const backend = await this.backends.of(job, refOf(unit, job), unit.name);
      const refs = some.map((each) => refOf(each.unit, each.job));
      const staying = new Set(await backend.stayingHeld(refs, this.closing));
      for (const { unit, attempt, job, hold } of some) {
        this.#asked.set(unit, { hold, at: now() });
        if (!staying.has(job.id)) continue;
        this.writer.update(unit, () => ({ type: 'stays', attempt: attempt.number, hold }));
        this.onChange(unit.id);
      }
    }
    return NEW_HOLDS_MS;
  }
}
