// Keeps a dependent unit from the queue until its upstream units are ok, and then journals which results it runs with.
import type { UnitRecord } from '../../catalog/unit-record.js';
import { hasCode, messageOf } from '../../errors.js';
import { outcomeOf } from '../../model/counts.js';
import type { NewEntry } from '../../model/schema.js';
import { resultsDigest } from '../../model/upstream.js';
import type { Digests } from '../../storage/digests.js';
import type { Instance } from '../../storage/instance.js';
import type { Snapshots } from '../../storage/snapshots.js';
import { groupBy } from '../../support/collections.js';
import { unlink } from '../../support/files.js';
import type { JournalWriter } from '../journal-writer.js';
import type { Preparer } from '../submit/preparer.js';
import type { SubmitRequest } from '../submit/submit-request.js';
import { sourceFromResults } from './gather.js';
import { isWaitingForUpstream, type Upstream } from './upstream.js';
import { listIdOf } from './upstream-list.js';

export class Gate {
  constructor(
    private readonly instance: Instance,
    private readonly upstream: Upstream,
    private readonly writer: JournalWriter,
    private readonly preparer: Preparer,
    private readonly snapshots: Snapshots,
    private readonly digests: Digests,
  ) {}

  /** A quick test, which spares the upkeep a request for each unit that has to wait on. */
  isClosedFor(unit: UnitRecord): boolean {
    return isWaitingForUpstream(unit) && this.upstream.progressOf(unit).missing.length > 0;
  }

  /** Answers the requests whose units have to wait. The others can be submitted afterwards. It never rejects. */
  async admit(all: SubmitRequest[]): Promise<void> {
    const requests = all.filter((request) => request.guard(() => request.unit.spec.after));
    for (const [listId, group] of groupBy(requests, ({ unit }) => listIdOf(unit))) {
      try {
        await this.#admit(listId, group);
      } catch (error) {
        for (const request of group) request.fail(error);
      }
    }
  }

  async #admit(listId: string, requests: SubmitRequest[]): Promise<void> {
    const byUnit = new Map(requests.map((request) => [request.unit, request]));
    const opened = this.writer.updateAll(
      byUnit.keys(),
      (unit) => !unit.attempt && byUnit.get(unit)?.assignment(undefined),
    );
    for (const unit of opened) byUnit.get(unit)?.assigned(undefined, true);
    const waiting = [...byUnit.keys()].filter(isWaitingForUpstream);
    if (waiting.length > 0) await this.snapshots.whileAdding(() => this.#proceedIfReady(listId, waiting));
    await this.preparer.makeDurable(opened.filter(isWaitingForUpstream));
    for (const [unit, request] of byUnit) if (isWaitingForUpstream(unit)) request.succeed('waiting');
  }

  async #proceedIfReady(listId: string, waiting: UnitRecord[]): Promise<void> {
    const results = this.#results(listId);
    if (!results) return;
    let gathered: string | undefined;
    let failure: unknown;
    try {
      if (waiting.some(({ spec }) => spec.gather)) gathered = await this.#gather(results.units);
    } catch (error) {
      failure = error;
    }
    // A rerun or a destruction is journaled before it touches a file, so the same digest proves that the copy is whole.
    if (this.#results(listId)?.digest !== results.digest) return;
    if (failure && !hasCode(failure, 'BAD_SPEC')) throw failure;
    this.writer.updateAll(waiting, (unit): NewEntry | undefined => {
      const { attempt, spec } = unit;
      if (!attempt?.waiting || listIdOf(unit) !== listId) return undefined;
      if (spec.gather && failure) {
        const reason = `It could not start: ${messageOf(failure)}`;
        return { type: 'ended', attempt: attempt.number, verdict: { state: 'aborted', cause: 'changed', reason } };
      }
      const snapshot = spec.gather && gathered;
      return {
        type: 'proceed',
        attempt: attempt.number,
        digest: results.digest,
        gathered: snapshot ? { name: spec.gather ?? '', snapshot } : undefined,
      };
    });
  }

  /** Undefined unless all units of the list are ok now. */
  #results(listId: string): { units: UnitRecord[]; digest: string } | undefined {
    if (this.upstream.readProgress(listId).missing.length > 0) return undefined;
    const units = this.upstream.membersOf(listId).flatMap(({ unit }) => unit ?? []);
    for (const batch of new Set(units.map(({ batch }) => batch))) batch.refresh(true);
    const isOk = (unit: UnitRecord): boolean =>
      !unit.isDestroyed && !unit.history.superseded && outcomeOf(unit.history) === 'ok';
    return units.every(isOk) ? { units, digest: resultsDigest(units) } : undefined;
  }

  async #gather(units: UnitRecord[]): Promise<string> {
    const scratch = this.instance.owners.temporary();
    try {
      const source = await sourceFromResults(this.digests, units, scratch);
      await this.snapshots.add(source);
      return source.id;
    } finally {
      unlink(scratch);
    }
  }
}
