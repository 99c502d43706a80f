import { describeCampaign } from '../../campaigns/campaign.js';
import { sampleFilter } from '../../campaigns/sample.js';
import type { Master } from '../../index.js';
import { groupBy } from '../../support/collections.js';
import { progressOf } from './progress.js';
import type { Campaigns } from './schemas.js';
import type { Reading } from './unit-index.js';

export async function describeCampaigns(master: Master, units: Reading, owner: string | undefined): Promise<Campaigns> {
  const described = [];
  for (const [counts, sample] of await sampleFilter(master, { owner, superseded: false }))
    described.push(await describeCampaign(master, counts, sample, owner));
  const rowsByTag = groupBy(units.isLoading() ? [] : units.rows(owner), ({ tag }) => tag);
  return {
    campaigns: described.map((campaign) => ({
      ...campaign,
      progress: progressOf(rowsByTag.get(campaign.tag) ?? [], campaign.counts.running > campaign.counts.held),
    })),
  };
}
