// Finds the unit of an event in a hint log, which carries nothing but the job's id.
import type { UnitRecord } from '../../catalog/unit-record.js';
import { jobIdOf, type UserLogEvent } from '../../userlog/event.js';

export class JobIndex {
  readonly #unitOfJob = new Map<string, string>();
  readonly #jobOfUnit = new Map<string, string>();

  /** Returns whether the unit has another job than before. The events of a carrier say nothing of its members. */
  update({ id, attempt, member }: UnitRecord): boolean {
    const job = attempt?.job && !member ? `${attempt.job.backend} ${attempt.job.id}` : undefined;
    if (job === this.#jobOfUnit.get(id)) return false;
    this.delete(id);
    if (job) this.#jobOfUnit.set(id, job);
    if (job) this.#unitOfJob.set(job, id);
    return true;
  }

  delete(id: string): void {
    this.#unitOfJob.delete(this.#jobOfUnit.get(id) ?? '');
    this.#jobOfUnit.delete(id);
  }

  unitOf(backend: string, event: UserLogEvent): string | undefined {
    return this.#unitOfJob.get(`${backend} ${jobIdOf(event)}`);
  }
}
