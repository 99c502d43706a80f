// Turns the specs of one call into units: new ones, or those that their keys already name.
import type { Backend, JobRequest } from '../backend/backend.js';
import { checkExtraCommands } from '../backend/condor/commands.js';
import { hasCode } from '../errors.js';
import { makeDurable } from '../support/durable.js';
import { lstat, stat } from '../support/files.js';
import { sleep } from '../support/time.js';
import { removeTree } from '../support/trees.js';
import { hashOf } from '../workunit/digest.js';
import { checkSameWork } from '../workunit/keys.js';
import { UnitPaths } from '../workunit/paths.js';
import { checkReadable, type Plan, Planner } from '../workunit/plan.js';
import { UnitRecord } from '../workunit/record.js';
import { refuse, type Spec } from '../workunit/spec.js';
import { stageUnit } from '../workunit/stage.js';
import type { Status } from '../workunit/status.js';
import type { StoredSpec } from '../workunit/stored.js';
import { clearAway } from './clear-away.js';
import type { Context } from './context.js';
import { sight } from './sight.js';

/** A unit, or the status of the damaged one that has its key. */
export type Created = UnitRecord | Status;

export function movedSources({ inputs }: StoredSpec): string[] {
  return inputs.flatMap(({ mode, source }) => (mode === 'move' && source ? [source] : []));
}

export class Creator {
  readonly #planner: Planner;
  readonly #backend: Backend;
  /** The unit that each moved file goes to. */
  readonly #moved = new Map<string, string>();
  /** Units whose moved inputs are still at their sources too. */
  readonly #moving: UnitRecord[] = [];

  constructor(private readonly context: Context) {
    this.#planner = new Planner(context.instance, context.digests);
    this.#backend = context.backends.choose().backend;
  }

  /** Makes every check that can be made without writing. */
  async plan(value: unknown): Promise<Plan> {
    const plan = await this.#planner.plan(value);
    const { spec } = plan;
    checkExtraCommands(spec.condor);
    this.#backend.check(this.requestOf(plan));
    const known = this.#existing(spec);
    for (const source of movedSources(spec)) {
      if (!known) checkReadable('The input to move', source);
      if ((this.#moved.get(source) ?? spec.id) !== spec.id)
        refuse(`${source} cannot be moved into two units. Copy or link it.`);
      this.#moved.set(source, spec.id);
    }
    return plan;
  }

  requestOf({ spec }: Plan): JobRequest {
    const { paths } = this.context.instance;
    return {
      name: paths.unitName(spec.id, spec.tag),
      paths: new UnitPaths(paths.unit(spec.id), spec.layout),
      spec,
      attempt: 1,
      resources: spec.resources,
    };
  }

  async create(plan: Plan): Promise<Created> {
    const { instance, store } = this.context;
    const { spec } = plan;
    for (;;) {
      let created = this.#existing(spec);
      if (!created && spec.key !== undefined && lstat(instance.paths.unit(spec.id)))
        await this.#clearDestroyed(spec.id);
      else if (!created && (await stageUnit(instance, store, plan))) created = new UnitRecord(instance, spec);
      if (!created) continue;
      if (created instanceof UnitRecord && movedSources(spec).some(lstat)) this.#moving.push(created);
      return created;
    }
  }

  /** Removes the sources of moved inputs, once their units would survive a power cut. */
  async finishMoves(): Promise<void> {
    const records = this.#moving.splice(0);
    await makeDurable(records.map(({ paths }) => paths.dir));
    for (const source of records.flatMap(({ spec }) => movedSources(spec))) {
      await removeTree(source).catch((error: unknown) =>
        this.context.log('warning', `${source} was copied, but cannot be removed: ${error}`),
      );
    }
  }

  /** A key that stands for all of the spec, and for the content of each file that it names by a path. */
  async keyOf(value: Spec): Promise<string> {
    const { spec } = await this.#planner.plan({ ...value, key: undefined }, true);
    const inPlace = spec.inputs.flatMap(({ mode, source = '' }) => (mode === 'link' ? [source] : []));
    // What PATH finds is the system's, and an upgrade of it is no reason to run everything again.
    if (!spec.executable.name && value.executable?.includes('/') !== false && stat(spec.executable.source))
      inPlace.push(spec.executable.source);
    const contents: string[] = [];
    for (const source of inPlace) contents.push(await this.#planner.digestOf(source, source));
    return hashOf(JSON.stringify([spec.fingerprint, spec.digests.toSorted(), contents.sort()]));
  }

  #existing(spec: StoredSpec): Created | undefined {
    if (spec.key === undefined || !lstat(this.context.instance.paths.unit(spec.id))) return undefined;
    const found = sight(this.context, spec.id);
    if (!found?.record) return found?.status;
    const { record } = found;
    checkSameWork(spec, { ...record.spec, digests: record.digests }, record.name);
    return record;
  }

  async #clearDestroyed(id: string): Promise<void> {
    let record: UnitRecord | undefined;
    try {
      record = UnitRecord.open(this.context.instance, id);
      record.refresh();
    } catch (error) {
      if (!hasCode(error, 'NOT_FOUND')) throw error;
      if (record?.history.destroyed && !(await clearAway(this.context, id, record))) await sleep(20);
    }
  }
}
