// A spec may wait for specs of its own call, whose units have to exist before it can list them.
import type { StoredSpec } from '../../model/schema.js';
import type { Plan } from './planner.js';

export function waitsForAny({ after }: StoredSpec, tags: ReadonlySet<string | undefined>): boolean {
  return after?.some((tag) => tags.has(tag)) ?? false;
}

/** Cuts the plans, in order, into groups in which none waits for another. */
export function stagesOf(plans: Plan[]): Plan[][] {
  const stages: Plan[][] = [[]];
  const tags = new Set<string | undefined>();
  for (const plan of plans) {
    if (waitsForAny(plan.spec, tags)) {
      stages.push([]);
      tags.clear();
    }
    stages.at(-1)?.push(plan);
    tags.add(plan.spec.tag);
  }
  return stages;
}
