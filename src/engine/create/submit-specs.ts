// Creates and starts the units of one call, and builds each batch while the last is with the scheduler.
import type { UnitRecord } from '../../catalog/unit-record.js';
import { DcapiError, hasCode } from '../../errors.js';
import { unitsPerCall } from '../../model/bundle-sizes.js';
import type { Spec } from '../../model/spec.js';
import { hasFailed, isSettled } from '../../model/status.js';
import { wasVoid } from '../../model/verdict.js';
import { nextTurn, throwIfAborted } from '../../support/time.js';
import type { Commands } from '../actions/commands.js';
import type { Dependents } from '../dependencies/dependents.js';
import type { StatusSync } from '../status-sync.js';
import { BATCH } from '../submit/submit-batch.js';
import { MAX_ACTIVE, type Submitter, type UnitAttempt } from '../submit/submitter.js';
import type { AutomaticKeys } from './automatic-keys.js';
import type { Created, Creator } from './creator.js';
import type { EarlierRows } from './earlier-rows.js';
import type { Intake } from './intake.js';
import type { Plan } from './planner.js';
import { stagesOf } from './stages.js';

export type Specs = Iterable<Spec> | AsyncIterable<Spec>;

export interface SubmitOptions {
  signal?: AbortSignal | undefined;
  /** Gives each spec without a key one that stands for its work. */
  automaticKeys?: boolean;
  rerun?: boolean | undefined;
  /** Gets each spec's unit, in order. */
  onUnit(unit: UnitRecord): void;
  /** Gets each unit that this call starts, or finds on its way. */
  onMoving(unit: UnitRecord): void;
}

export interface Submitted {
  /** How many units this call has started, for the first time or again. */
  started: number;
  /** How many of the others had failed, or were cancelled. */
  failed: number;
  /** How many units that it has superseded still have jobs. */
  outdatedJobs: number;
  /** The files whose content made rows outdated. */
  changed: string[];
  /** The dependents that this call has superseded, and has made no new version of. */
  dependents: Set<UnitRecord>;
}

// A slow source of specs must not keep the first ones from running.
const GATHER_MS = 1000;
// Of many units, a few go ahead, so that jobs run while the rest are being made.
export const FIRST_BATCH = 200;

export class SpecSubmitter {
  constructor(
    private readonly intake: Intake,
    private readonly keys: AutomaticKeys,
    private readonly earlier: EarlierRows,
    private readonly creator: Creator,
    private readonly dependents: Dependents,
    private readonly sync: StatusSync,
    private readonly submitter: Submitter,
    private readonly commands: Commands,
    private readonly closing: AbortSignal,
  ) {}

  async submit(specs: Specs, options: SubmitOptions): Promise<Submitted> {
    if (typeof specs !== 'object' || specs === null || !(Symbol.iterator in specs || Symbol.asyncIterator in specs)) {
      const message = 'Expected an array or another iterable of specs. For one unit, write [spec].';
      throw new DcapiError('BAD_ARGUMENT', message);
    }
    const { signal, automaticKeys, rerun = false } = options;
    const outcome: Submitted = { started: 0, failed: 0, outdatedJobs: 0, changed: [], dependents: new Set() };
    const superseded: UnitRecord[][] = [];
    const sent: Promise<unknown>[] = [];
    let failure: { error: unknown } | undefined;
    const fail = (error: unknown): void => {
      failure ??= { error };
    };
    const check = (): void => {
      for (const each of [signal, this.closing]) throwIfAborted(each);
      if (failure) throw failure.error;
    };
    const send = async (plans: Plan[]): Promise<void> => {
      const created = await this.creator.create(plans);
      for (const { unit } of created) options.onUnit(unit);
      forgetReplaced(outcome.dependents, plans);
      await this.creator.finishMoves(created);
      sent.push(this.#startAll(created, options, outcome, fail));
      // The calls under way advance only between turns.
      await nextTurn();
      while (sent.length >= MAX_ACTIVE) await sent.shift();
    };

    try {
      if (Array.isArray(specs) || automaticKeys) {
        const plans = await this.intake.plan(Array.isArray(specs) ? specs : await toArray(specs), {
          automaticKeys,
          rerun,
          check,
        });
        for (const stage of stagesOf(plans.splice(0))) {
          await Promise.all(sent);
          check();
          await this.intake.completeStage(stage, rerun);
          const keyless = automaticKeys ? stage.filter(({ spec }) => spec.key === undefined) : [];
          const { outdated: edited, changed } = await this.keys.assign(keyless, rerun, check);
          const earlier = automaticKeys ? await this.earlier.notAmong(stage) : [];
          const outdated = [...new Set([...edited, ...earlier.filter(({ history }) => !history.superseded)])];
          for (const plan of keyless) plan.hasAutomaticKey = true;
          outcome.changed = [...new Set([...outcome.changed, ...changed])];
          // First, so that a crash never leaves an outdated result on offer.
          for (const unit of await this.dependents.supersedeWith(outdated)) outcome.dependents.add(unit);
          superseded.push(outdated);
          await this.earlier.stop([...outdated, ...earlier, ...outcome.dependents], signal);
          outcome.outdatedJobs += outdated.filter((unit) => this.sync.load(unit) && unit.attempt).length;
          if (rerun) this.#beforeRerun(this.#keyedUnits(stage), outcome);
          if (stage.length > 0) await this.creator.whileCreating(() => this.#sendInBatches(stage, check, send));
        }
      } else await this.#sendStream(specs, check, send);
    } catch (error) {
      fail(error);
    }
    await Promise.all(sent);
    if (failure) throw failure.error;
    // A dependent may have listed these units before they were superseded, and have been submitted since.
    const stillSuperseded = superseded.flat().filter((unit) => !unit.isDestroyed && unit.history.superseded);
    for (const unit of this.dependents.supersedeAfter(stillSuperseded)) outcome.dependents.add(unit);
    return outcome;
  }

  #keyedUnits(plans: Plan[]): UnitRecord[] {
    return plans.flatMap((plan) => (plan.hasAutomaticKey ? [] : (this.creator.existing(plan) ?? [])));
  }

  /** Only a unit that has succeeded has results that others may have used. */
  #beforeRerun(units: UnitRecord[], outcome: Submitted): void {
    const succeeded = units.filter((unit) => !unit.damage && this.sync.syncStatus(unit).result?.ok);
    for (const unit of this.dependents.supersedeAfter(succeeded)) outcome.dependents.add(unit);
  }

  async #sendInBatches(plans: Plan[], check: () => void, send: (plans: Plan[]) => Promise<void>): Promise<void> {
    // One spec may copy the file that another moves.
    const atOnce = plans.some((plan) => this.creator.movedSources(plan).length > 0);
    if (atOnce) await this.creator.takeSnapshots(plans);
    plans.reverse();
    const [first, usual] = [FIRST_BATCH, BATCH].map((size) => unitsPerCall(plans.at(-1)?.spec.bundle, size)) as [
      number,
      number,
    ];
    for (let size = plans.length <= usual ? usual : first; plans.length > 0; size = usual) {
      check();
      const some = plans.splice(-size).reverse();
      if (!atOnce) await this.creator.takeSnapshots(some);
      await send(some);
    }
  }

  /** A generator may reuse a file for its next spec, so each spec's snapshots are taken before the next is asked for. */
  async #sendStream(specs: Specs, check: () => void, send: (plans: Plan[]) => Promise<void>): Promise<void> {
    const gathered: Plan[] = [];
    let sending = Promise.resolve();
    let timer: NodeJS.Timeout | undefined;
    const flush = (): Promise<void> => {
      clearTimeout(timer);
      timer = undefined;
      const plans = gathered.splice(0);
      sending = sending.then(() => (plans.length > 0 ? send(plans) : undefined));
      return sending;
    };
    await this.creator.whileCreating(async () => {
      let offset = 0;
      try {
        for await (const spec of specs) {
          check();
          // The units that it waits for may be among those that have not been created yet.
          const after: unknown[] = [spec?.after ?? []].flat();
          if (after.length > 0) await (gathered.some((plan) => after.includes(plan.spec.tag)) ? flush() : sending);
          const plans = await this.intake.plan([spec], { offset });
          await this.creator.takeSnapshots(plans);
          gathered.push(...plans);
          offset += 1;
          timer ??= setTimeout(() => flush().catch(() => {}), GATHER_MS);
          const size = offset > gathered.length ? BATCH : FIRST_BATCH;
          if (gathered.length >= unitsPerCall(gathered[0]?.spec.bundle, size)) await flush();
        }
      } finally {
        // The units before a bad spec are started, as those of earlier batches are.
        await flush();
      }
    });
  }

  #startAll(
    created: Created[],
    options: SubmitOptions,
    outcome: Submitted,
    fail: (error: unknown) => void,
  ): Promise<unknown> {
    const seen = new Set<UnitRecord>();
    const usable = created.filter(({ unit }) => !unit.damage && !seen.has(unit) && seen.add(unit));
    const moreRoom = this.creator.askAgain(usable.filter(({ isNew }) => !isNew));
    // A rejected unit has ended aborted, with the reason.
    const failed = (error: unknown): unknown =>
      hasCode(error, 'SUBMIT_REJECTED', 'NOT_FOUND', 'DAMAGED') || fail(error);
    const starting: UnitAttempt[] = [];
    const restarts: Promise<unknown>[] = [];
    const restart = async ({ unit, plan }: Created, isRerun: boolean, isRunning: boolean): Promise<void> => {
      // The job may succeed before the cancel reaches it.
      if (isRerun && isRunning && (await this.commands.cancel(unit, options.signal)).result?.ok)
        this.#beforeRerun([unit], outcome);
      await this.commands.restart(unit, plan, isRerun, options.signal);
    };
    const start = (each: Created): void => {
      const { unit, plan, isNew } = each;
      const status = isNew ? undefined : this.sync.syncStatus(unit);
      const isStuck = status && (hasFailed(status) || status.phase === 'held' || status.phase === 'queued');
      const isRerun = options.rerun && !plan.hasAutomaticKey && status && status.state !== 'ready';
      if (!status || status.state === 'ready' || !isSettled(status)) options.onMoving(unit);
      if (isRerun || wasVoid(unit.history.attempts.at(-1)?.verdict) || (isStuck && moreRoom.has(unit))) {
        outcome.started += 1;
        options.onMoving(unit);
        restarts.push(restart(each, Boolean(isRerun), status?.state === 'running').catch(failed));
      } else if (!status || status.state === 'ready' || status.phase === 'submitting' || status.phase === 'waiting') {
        outcome.started += Number(!status?.phase);
        starting.push({ unit, attempt: Math.max(status?.attempt ?? 0, 1) });
      } else outcome.failed += Number(hasFailed(status));
    };
    for (const each of usable) {
      try {
        start(each);
      } catch (error) {
        failed(error);
      }
    }
    const started = this.submitter.startAll(starting, 'submit', options.signal);
    return Promise.all([started.then((errors) => errors.map(failed), failed), ...restarts]);
  }
}

function forgetReplaced(dependents: Set<UnitRecord>, plans: Plan[]): void {
  if (dependents.size === 0) return;
  const rows = new Set(plans.flatMap(({ spec }) => spec.row ?? []));
  for (const unit of dependents) if (rows.has(unit.row ?? '')) dependents.delete(unit);
}

async function toArray(specs: Specs): Promise<Spec[]> {
  const all: Spec[] = [];
  for await (const spec of specs) all.push(spec);
  return all;
}
