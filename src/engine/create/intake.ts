// Checks specs and plans them, without writing anything.
import type { Backends } from '../../backends/backends.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { Config } from '../../config/config.js';
import { DcapiError, hasCode } from '../../errors.js';
import type { StoredSpec } from '../../model/schema.js';
import { quoted, refuse } from '../../model/spec.js';
import type { Digests } from '../../storage/digests.js';
import { paced } from '../../support/time.js';
import { makeList, type UpstreamList } from '../dependencies/upstream-list.js';
import type { Importer } from '../importer.js';
import { requestForSpec } from '../submit/job-request.js';
import { checkSameSpec } from './comparison.js';
import type { Creator } from './creator.js';
import { checkOwnDestinations } from './placement.js';
import { type Plan, Planner } from './planner.js';
import { waitsForAny } from './stages.js';

export interface IntakeOptions {
  /** Specs without a key are going to get one. */
  automaticKeys?: boolean;
  rerun?: boolean;
  /** Throws if the call has been aborted. */
  check?: () => void;
  /** The place of the first spec in a stream. */
  offset?: number;
}

const MANY_SPECS = 100;

export class Intake {
  constructor(
    private readonly catalog: Catalog,
    private readonly config: Config,
    private readonly digests: Digests,
    private readonly backends: Backends,
    private readonly creator: Creator,
    private readonly importer: Importer,
  ) {}

  /** Reads a spec's files, and checks nothing against other units. */
  async planAlone(spec: unknown): Promise<Plan> {
    const plan = await new Planner(this.catalog.instance.paths, this.config, this.digests).plan(spec, true);
    this.#listUpstream(plan, new Map());
    return plan;
  }

  /** Completes the plans that wait for earlier specs of their call, once the units of those exist. */
  async completeStage(plans: Plan[], rerun: boolean): Promise<void> {
    const lists = new Map<string, UpstreamList>();
    const late = plans.filter(({ spec }) => spec.after && !spec.files.some(({ use }) => use === 'upstream'));
    for (const plan of late) {
      this.#listUpstream(plan, lists);
      plan.isCompared = false;
    }
    await this.creator.checkKeys(late, rerun, (_, check) => check());
  }

  /** Makes every check that can be made before anything is created. */
  async plan(specs: readonly unknown[], { automaticKeys, rerun, check, offset }: IntakeOptions = {}): Promise<Plan[]> {
    const planner = new Planner(this.catalog.instance.paths, this.config, this.digests);
    const { backend } = this.backends.choose();
    if (specs.length >= MANY_SPECS) this.backends.warmUp();
    const blame = (index: number, error: unknown): never => {
      if ((offset === undefined && specs.length < 2) || !hasCode(error, 'BAD_SPEC', 'KEY_CONFLICT')) throw error;
      const place = index + (offset ?? 0);
      const details = { cause: error.cause, unit: error.unit, index: place };
      throw new DcapiError(error.code, `Spec ${place + 1}: ${error.message}`, details);
    };

    const plans: Plan[] = [];
    const byId = new Map<string, StoredSpec>();
    const destinations = new Map<string, string>();
    const moved = new Map<string, string>();
    const lists = new Map<string, UpstreamList>();
    const tags = new Set<string | undefined>();
    const awaited = new Set<string>();
    await paced(specs.entries(), async ([index, value]) => {
      check?.();
      try {
        const plan = await planner.plan(value, automaticKeys);
        const { spec } = plan;
        if (spec.tag && awaited.has(spec.tag))
          refuse(`An earlier spec waits for the tag ${quoted(spec.tag)}. Put all specs with that tag before it.`);
        if (!waitsForAny(spec, tags)) this.#listUpstream(plan, lists);
        tags.add(spec.tag);
        for (const tag of spec.after ?? []) awaited.add(tag);
        this.backends.check(backend, requestForSpec(this.catalog.instance.paths, spec));
        if (spec.key !== undefined) await this.importer.findUnit(spec.id);
        const earlier = byId.get(spec.id);
        if (earlier) checkSameSpec(spec, earlier);
        else if (spec.key !== undefined) byId.set(spec.id, spec);
        checkOwnDestinations(spec, destinations, this.catalog.instance.paths);
        for (const source of this.creator.movedSources(plan)) {
          if ((moved.get(source) ?? spec.id) !== spec.id)
            refuse(`${source} cannot be moved into two units. Copy or link it.`);
          moved.set(source, spec.id);
        }
        plans.push(plan);
      } catch (error) {
        blame(index, error);
      }
    });
    await this.creator.checkKeys(plans, rerun ?? false, (index, work) => {
      check?.();
      try {
        work();
      } catch (error) {
        blame(index, error);
      }
    });
    return plans;
  }

  /** `lists` are those that the call has made so far. */
  #listUpstream({ spec, sources }: Plan, lists: Map<string, UpstreamList>): void {
    if (!spec.after) return;
    const memo = [spec.owner, ...spec.after].join('\n');
    const list = lists.get(memo) ?? makeList(this.catalog, spec.after, spec.owner);
    lists.set(memo, list);
    spec.files.push(list.file);
    sources.push(list.source);
  }
}
