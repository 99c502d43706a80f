// Checks specs and plans them, without writing anything.
import type { Backends } from '../../backends/backends.js';
import type { Config } from '../../config/config.js';
import { DcapiError, hasCode } from '../../errors.js';
import type { StoredSpec } from '../../model/schema.js';
import { refuse } from '../../model/spec.js';
import type { Digests } from '../../storage/digests.js';
import type { InstancePaths } from '../../storage/paths.js';
import { paced } from '../../support/time.js';
import type { Importer } from '../importer.js';
import { requestForSpec } from '../submit/job-request.js';
import { checkSameSpec } from './comparison.js';
import type { Creator } from './creator.js';
import { type Plan, Planner } from './planner.js';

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
    private readonly paths: InstancePaths,
    private readonly config: Config,
    private readonly digests: Digests,
    private readonly backends: Backends,
    private readonly creator: Creator,
    private readonly importer: Importer,
  ) {}

  /** Reads a spec's files, and checks nothing against other units. */
  planAlone(spec: unknown): Promise<Plan> {
    return new Planner(this.paths, this.config, this.digests).plan(spec, true);
  }

  /** Makes every check that can be made before anything is created. */
  async plan(specs: readonly unknown[], { automaticKeys, rerun, check, offset }: IntakeOptions = {}): Promise<Plan[]> {
    const planner = new Planner(this.paths, this.config, this.digests);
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
    const moved = new Map<string, string>();
    await paced(specs.entries(), async ([index, value]) => {
      check?.();
      try {
        const plan = await planner.plan(value, automaticKeys);
        const { spec } = plan;
        this.backends.check(backend, requestForSpec(this.paths, spec));
        if (spec.key !== undefined) await this.importer.findUnit(spec.id);
        const earlier = byId.get(spec.id);
        if (earlier) checkSameSpec(spec, earlier);
        else if (spec.key !== undefined) byId.set(spec.id, spec);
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
}
