// Finds the specs that a submit or a sweep would start, without writing anything.
import type { StoredSpec } from '../../model/schema.js';
import type { Spec } from '../../model/spec.js';
import { wasVoid } from '../../model/verdict.js';
import { paced } from '../../support/time.js';
import type { AutomaticKeys } from '../create/automatic-keys.js';
import type { Creator } from '../create/creator.js';
import type { Intake } from '../create/intake.js';
import type { Plan } from '../create/planner.js';
import { stagesOf } from '../create/stages.js';

export class NewWork {
  /** All three must get their statuses from a `StatusReader`. */
  constructor(
    private readonly intake: Intake,
    private readonly keys: AutomaticKeys,
    private readonly creator: Creator,
  ) {}

  async among(
    specs: readonly Spec[],
    automaticKeys: boolean,
    rerun: boolean,
    check: () => void,
  ): Promise<StoredSpec[]> {
    const starting = new Map<string | Plan, StoredSpec>();
    for (const stage of stagesOf(await this.intake.plan(specs, { automaticKeys, rerun, check }))) {
      // A stage that comes after new units has new upstream results, and so is new work itself.
      if (starting.size > 0) {
        for (const plan of stage) starting.set(plan, plan.spec);
        continue;
      }
      await this.intake.completeStage(stage, rerun);
      await this.keys.assign(automaticKeys ? stage.filter(({ spec }) => spec.key === undefined) : [], rerun, check);
      await paced(stage, (plan) => {
        check();
        if (rerun || !this.#isReused(plan)) starting.set(plan.spec.key ?? plan, plan.spec);
      });
    }
    return [...starting.values()];
  }

  #isReused(plan: Plan): boolean {
    const unit = this.creator.existing(plan);
    if (!unit || unit.damage) return unit !== undefined;
    const last = unit.history.attempts.at(-1);
    return last !== undefined && !wasVoid(last.verdict);
  }
}
