// Gives specs the keys of the units that already do their work, or new keys where there are none.
import type { Catalog } from '../../catalog/catalog.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import { isWaiting, replacedFiles } from '../../model/argument-files.js';
import { keepsNoCopy, stopsWhenSuperseded } from '../../model/placement.js';
import type { StoredInput, StoredSpec } from '../../model/schema.js';
import { changedFiles, contentOf, idOfKey, policyOf, workHash } from '../../model/work.js';
import { groupBy } from '../../support/collections.js';
import { hashOf } from '../../support/crypto.js';
import { paced } from '../../support/time.js';
import type { StatusSync } from '../status-sync.js';
import { writtenPaths } from './comparison.js';
import type { Plan } from './planner.js';

const SWEEP_KEY = /^[0-9a-f]{32}-\d+$/;

export interface Assignment {
  /** The current versions of rows that have a new one. */
  outdated: UnitRecord[];
  /** The names of the files in which they differ. */
  changed: string[];
}

export class AutomaticKeys {
  constructor(
    private readonly catalog: Catalog,
    private readonly sync: StatusSync,
  ) {}

  /** A key that stays the same for as long as the work does. */
  keyOf(plan: Plan): string {
    const units = this.#versionsOf(plan).filter(({ spec }) => /[0-9a-f]{32}/.test(spec.key ?? ''));
    const written = writtenPaths([[plan, units]]);
    const same = units.filter((unit) => changedFiles(plan.spec.files, unit, written).length === 0);
    let key = workHash(plan.spec, plan.command);
    const hasKey = ({ spec }: UnitRecord): boolean => spec.key?.includes(key) ?? false;
    const earlier = same.some(hasKey) ? undefined : /[0-9a-f]{32}/.exec(same.at(-1)?.spec.key ?? '')?.[0];
    // A unit that was retried after an edit has this key, and other work.
    while (same.length === 0 && units.some(hasKey)) key = hashOf(key);
    return earlier ?? key;
  }

  /** Sets the key and id of each plan. Equal rows get a unit each. */
  async assign(plans: Plan[], rerun: boolean, check: () => void): Promise<Assignment> {
    const rows: { plans: Plan[]; units: UnitRecord[] }[] = [];
    await paced(groupBy(plans, ({ spec }) => spec.row).values(), (equal) => {
      check();
      rows.push({
        plans: equal,
        units: this.#versionsOf(equal[0]).filter(({ spec }) => SWEEP_KEY.test(spec.key ?? '')),
      });
    });
    const asked: [Plan, UnitRecord[]][] = [];
    for (const { plans: equal, units } of rows) for (const plan of equal) asked.push([plan, units]);
    const written = writtenPaths(asked);

    // Only what was read above may decide a key: a process that runs the same sweep at this moment must choose the same.
    const taken = new Set<string | undefined>();
    for (const { units } of rows) for (const { spec } of units) taken.add(spec.key);
    // The number at the end tells equal rows apart, and stays the same for all versions of each.
    const giveNewKey = (plan: Plan, number: number): void => {
      for (let stem = workHash(plan.spec, plan.command); ; stem = hashOf(stem)) {
        this.#giveKey(plan, `${stem}-${number}`);
        if (!taken.has(plan.spec.key) && this.#suits(plan, rerun)) return;
      }
    };

    const reused = new Set<UnitRecord>();
    const outdated = new Set<UnitRecord>();
    const changed = new Set<string>();
    await paced(rows, ({ plans: equal, units }) => {
      check();
      if (units.length === 0) {
        for (const [index, plan] of equal.entries()) giveNewKey(plan, index + 1);
        return;
      }
      const files = equal[0]?.spec.files ?? [];
      // A job that has yet to start will read an argument's file as it is then, and the launcher will record that.
      const fixed = files.filter(({ use }) => use !== 'argument');
      const differences = new Map(
        units.map((unit) => [unit, changedFiles(isWaiting(unit) ? fixed : files, unit, written)]),
      );
      const fits = (unit: UnitRecord): boolean =>
        !rerun &&
        differences.get(unit)?.length === 0 &&
        !needsAnotherRun(unit, equal[0]?.spec ?? unit.spec) &&
        !(unit.history.superseded && (keepsNoCopy(unit.spec) || replacedFiles(unit, units).length));
      // A later entry wins: the newest of the superseded, unless a current one fits.
      const fitting = units.filter((unit) => fits(unit) && !reused.has(unit));
      const preferred = fitting.toSorted((a, b) => Number(b.history.superseded) - Number(a.history.superseded));
      const byNumber = new Map(preferred.map((unit) => [Number(unit.spec.key?.split('-')[1]), unit]));
      for (const [index, plan] of equal.entries()) {
        const unit = byNumber.get(index + 1);
        if (unit) {
          reused.add(unit);
          this.#giveKey(plan, unit.spec.key ?? '');
        } else giveNewKey(plan, index + 1);
      }
      const current = units.filter(({ history }) => !history.superseded);
      for (const unit of current) if (!fits(unit)) outdated.add(unit);
      // A dependent has no current version once its upstream units have been superseded.
      const isOrphan = equal[0]?.spec.after && current.length === 0 && fitting.length === 0;
      const replaced = isOrphan ? units.slice(-1) : current;
      for (const unit of replaced)
        for (const name of this.#onceEach(differences.get(unit) ?? [], equal[0]?.spec.inputs)) changed.add(name);
    });
    for (const unit of reused) outdated.delete(unit);
    return { outdated: [...outdated], changed: [...changed] };
  }

  #giveKey(plan: Plan, key: string): void {
    plan.spec.key = key;
    plan.spec.id = idOfKey(this.catalog.instance.paths.instance, key, plan.spec.owner);
    plan.isCompared = true;
  }

  /** An input that an argument names too is listed by its name and by its path. */
  #onceEach(names: string[], inputs: StoredInput[] = []): string[] {
    const { paths } = this.catalog.instance;
    const sources = inputs.flatMap(({ name, source }) => (source && names.includes(name) ? paths.source(source) : []));
    return names.filter((name) => !sources.includes(name));
  }

  /** A key does not say where files came from, so a unit of another row may have it. That will do if its work is the same. */
  #suits(plan: Plan, rerun: boolean): boolean {
    const unit = this.catalog.find(plan.spec.id);
    if (!unit || unit.isDestroyed || unit.damage || unit.row === plan.spec.row) return true;
    return !rerun && contentOf(unit.history.files) === contentOf(plan.spec.files);
  }

  // A unit of format 1 has the command for its row.
  #versionsOf({ spec, command }: Plan): UnitRecord[] {
    const units = [...this.catalog.ofRow(command), ...this.catalog.ofRow(spec.row ?? '')];
    return units.filter((unit) => (this.sync.load(unit, true)?.status.state ?? 'unknown') !== 'unknown');
  }
}

/** Whether its job was stopped by an edit that is now undone, or perhaps by a policy that has now changed. */
function needsAnotherRun({ spec, history }: UnitRecord, asked: StoredSpec): boolean {
  const state = history.attempts.at(-1)?.verdict?.state;
  if (history.superseded && stopsWhenSuperseded(spec) && state !== 'finished') return true;
  return state === 'aborted' && policyOf(spec) !== policyOf(asked);
}
