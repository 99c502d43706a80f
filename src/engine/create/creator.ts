// Turns plans into units: new ones, or those that their keys already name.
import fs from 'node:fs';
import { CLIENT_CONFIG } from '../../box/names.js';
import type { Catalog } from '../../catalog/catalog.js';
import { snapshotsOf } from '../../catalog/summarize.js';
import type { UnitRecord } from '../../catalog/unit-record.js';
import type { Log } from '../../config/logger.js';
import { messageOf } from '../../errors.js';
import { limitsOf } from '../../model/history.js';
import type { Limits, NewEntry } from '../../model/schema.js';
import { canonicalJson } from '../../model/work.js';
import type { SnapshotSource } from '../../storage/snapshot-sources.js';
import type { Snapshots } from '../../storage/snapshots.js';
import { lstat } from '../../support/files.js';
import { paced } from '../../support/time.js';
import { removeTree } from '../../support/trees.js';
import type { Directories } from '../actions/directories.js';
import type { JournalWriter } from '../journal-writer.js';
import type { StatusSync } from '../status-sync.js';
import { checkSameWork, writtenPaths } from './comparison.js';
import { checkReadable } from './inputs.js';
import type { Plan } from './planner.js';

export interface Created {
  plan: Plan;
  unit: UnitRecord;
  isNew: boolean;
}

export class Creator {
  constructor(
    private readonly catalog: Catalog,
    private readonly writer: JournalWriter,
    private readonly sync: StatusSync,
    private readonly snapshots: Snapshots,
    private readonly directories: Directories,
    private readonly log: Log,
  ) {}

  movedSources({ spec }: Plan): string[] {
    const { paths } = this.catalog.instance;
    return spec.inputs
      .filter(({ mode, source }) => mode === 'move' && source)
      .map(({ source = '' }) => paths.source(source));
  }

  /** The unit that has the plan's key. */
  existing({ spec }: Plan): UnitRecord | undefined {
    return spec.key === undefined ? undefined : this.sync.load(this.catalog.find(spec.id))?.unit;
  }

  /** Throws if a key belongs to other work. `guard` wraps each plan's check. */
  async checkKeys(plans: Plan[], rerun: boolean, guard: (index: number, check: () => void) => void): Promise<void> {
    const units = new Map<Plan, UnitRecord[]>();
    await paced(plans, (plan) => {
      const unit = plan.isCompared ? undefined : this.existing(plan);
      if (unit) units.set(plan, unit.damage ? [] : [unit]);
    });
    const written = rerun ? undefined : writtenPaths(units);
    await paced(plans.entries(), ([index, plan]) =>
      guard(index, () => {
        const found = units.get(plan);
        if (found?.[0]) checkSameWork(plan, found[0], written);
        // The source of a moved input may be gone only if its unit exists.
        for (const source of found || plan.isCompared ? [] : this.movedSources(plan))
          checkReadable('The input to move', source);
        plan.isCompared ||= found !== undefined;
      }),
    );
  }

  /** Runs work that calls `takeSnapshots` and `create`. */
  whileCreating<T>(work: () => Promise<T>): Promise<T> {
    this.catalog.instance.make();
    return this.snapshots.whileAdding(work);
  }

  /** After this, the plan's sources may change or go. */
  async takeSnapshots(plans: Plan[]): Promise<void> {
    const sources = new Set<SnapshotSource>();
    for (const { spec, sources: own } of plans) {
      if (own.every((source) => sources.has(source))) continue;
      const unit = spec.key === undefined ? undefined : this.catalog.find(spec.id);
      if (!unit || unit.isDestroyed || unit.lostItsDirectory) for (const source of own) sources.add(source);
    }
    await paced(sources, (source) => this.snapshots.add(source));
  }

  async create(plans: Plan[]): Promise<Created[]> {
    const units = this.writer.create(
      plans.map(({ spec }) => ({
        id: spec.id,
        entries: [{ type: 'created', at: spec.createdAt, spec }],
        isRandom: spec.key === undefined,
      })),
    );
    const created: Created[] = [];
    const made = new Set<UnitRecord>();
    for (const plan of plans) {
      const { unit, isNew } = units.get(plan.spec.id) as Omit<Created, 'plan'>;
      if (!isNew && !this.sync.load(unit)) {
        await this.directories.freeId(unit);
        await this.takeSnapshots([plan]);
        created.push(...(await this.create([plan])));
        continue;
      }
      const isFirst = isNew && !made.has(unit);
      // Another process may have taken the key since it was checked.
      if (!isFirst && !plan.isCompared && !unit.damage) checkSameWork(plan, unit, writtenPaths([[plan, [unit]]]));
      made.add(unit);
      created.push({ plan, unit, isNew: isFirst });
    }
    return created;
  }

  /** Creates one unit that is not being submitted, so its directory is made here. */
  async createReady(plans: Plan[]): Promise<UnitRecord> {
    const created = await this.whileCreating(() => this.takeSnapshots(plans).then(() => this.create(plans)));
    const { unit, plan, isNew } = created[0] as Created;
    if (isNew) {
      this.catalog.instance.makeUnitDir(unit.id);
      fs.writeFileSync(unit.paths.file(CLIENT_CONFIG), plan.configText);
    } else this.askAgain(created);
    await this.finishMoves(created);
    return unit;
  }

  /** Makes existing units current again, with the limits asked for now. Returns those whose resources or time changed. */
  askAgain(existing: Created[]): Set<UnitRecord> {
    const asked = new Map(
      existing.flatMap(({ unit, plan }) => (unit.damage ? [] : [[unit, limitsOf(plan.spec)] as const])),
    );
    const changed = new Set<UnitRecord>();
    const room = ({ resources, timeLimit, steps }: Limits): string => canonicalJson([resources, timeLimit, steps]);
    this.writer.updateAll(asked.keys(), (unit) => {
      const { superseded, askedLimits: before } = unit.history;
      const limits = asked.get(unit) ?? before;
      const entries: NewEntry[] = superseded ? [{ type: 'superseded', superseded: false }] : [];
      if (room(limits) !== room(before)) changed.add(unit);
      else if ((['retries', 'priority', 'bundle'] as const).every((name) => limits[name] === before[name]))
        return entries;
      return [...entries, { type: 'limits', limits }];
    });
    return changed;
  }

  /** Removes the sources of moved inputs, once their units would survive a power cut. */
  async finishMoves(created: Created[]): Promise<void> {
    const moving = created.filter(({ plan, unit }) => !unit.damage && this.movedSources(plan).some(lstat));
    if (moving.length === 0) return;
    await this.snapshots.sync(snapshotsOf(moving.map(({ unit }) => unit)));
    await this.writer.sync(moving.map(({ unit }) => unit));
    for (const { plan, unit } of moving) {
      const isKept = ({ name, digest }: { name: string; digest?: string }): boolean =>
        digest === undefined || unit.history.files.some((file) => file.name === name && file.digest === digest);
      // After a rerun with other content, the unit does not have it yet.
      if (!plan.spec.files.every((file) => file.use !== 'copy' || isKept(file))) continue;
      for (const source of this.movedSources(plan)) {
        await removeTree(source).catch((error: unknown) =>
          this.log('warning', `${source} was copied, but cannot be removed: ${messageOf(error)}`),
        );
      }
    }
  }
}
