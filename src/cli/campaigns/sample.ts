// Reads some units of each campaign, so that a large instance costs little more than a small one.
import type { Filter, Master, Status } from '../../index.js';
import { groupBy } from '../../support/collections.js';

const IN_ALL = 1000;
const FOR_A_TAG = 200;

export type ByTag = Map<string | null, Status[]>;

/** The oldest units that pass the filter. `totals` says how many each tag has. */
export async function sampleByTag(master: Master, filter: Filter, totals: [string | null, number][]): Promise<ByTag> {
  if (totals.every(([, total]) => total === 0)) return new Map();
  // One call serves any number of small campaigns, and no filter can ask for the units without a tag.
  const sample: ByTag = groupBy(await master.statuses({ ...filter, limit: IN_ALL }), ({ tag }) => tag);
  for (const [tag, total] of totals) {
    if (tag !== null && (sample.get(tag)?.length ?? 0) < Math.min(total, FOR_A_TAG))
      sample.set(tag, await master.statuses({ ...filter, tag, limit: FOR_A_TAG }));
  }
  return sample;
}
