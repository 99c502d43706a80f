// Reads some units of each campaign, so that a large instance costs little more than a small one.
import { type Counts, countStatuses, type Filter, hasFailed, type Master, type Status } from '../index.js';
import { groupBy } from '../support/collections.js';

const IN_ALL = 1000;
const FOR_A_TAG = 200;

type ByTag = Map<string | null, Status[]>;

/** A campaign's counts, and units of it that have ended or are held. */
export type Sampled = [counts: Counts & { tag: string | null }, sample: Status[]];

export function sampleStatuses(statuses: Status[]): Sampled[] {
  return [...groupBy(statuses, ({ tag }) => tag)].map(([tag, all]) => [
    { tag, ...countStatuses(all) },
    all.filter((each) => each.result || each.hold || hasFailed(each)),
  ]);
}

export async function sampleFilter(master: Master, filter: Filter): Promise<Sampled[]> {
  const { tags, total } = await master.summary(filter);
  // Unlike a summary, the statuses leave out a unit whose directory has been deleted by hand.
  if (total <= IN_ALL) return sampleStatuses(await master.statuses(filter));
  const totals = (count: keyof Counts): [string | null, number][] => tags.map((each) => [each.tag, each[count]]);
  const samples = [
    await sampleByTag(master, { ...filter, state: 'finished', failed: false }, totals('ok')),
    await sampleByTag(master, { ...filter, failed: true }, totals('failed')),
    await sampleByTag(master, { ...filter, state: 'held' }, totals('held')),
  ];
  return tags.map((counts) => [counts, samples.flatMap((sample) => sample.get(counts.tag) ?? [])]);
}

/** The oldest units that pass the filter. `totals` says how many each tag has. */
async function sampleByTag(master: Master, filter: Filter, totals: [string | null, number][]): Promise<ByTag> {
  if (totals.every(([, total]) => total === 0)) return new Map();
  // One call serves any number of small campaigns, and no filter can ask for the units without a tag.
  const sample: ByTag = groupBy(await master.statuses({ ...filter, limit: IN_ALL }), ({ tag }) => tag);
  for (const [tag, total] of totals) {
    if (tag !== null && (sample.get(tag)?.length ?? 0) < Math.min(total, FOR_A_TAG))
      sample.set(tag, await master.statuses({ ...filter, tag, limit: FOR_A_TAG }));
  }
  return sample;
}
