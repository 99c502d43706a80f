import type { JSX } from 'preact';
import type { Campaigns } from '../../server/page/schemas.js';
import { count, unitCount } from '../format.js';
import { Pending } from '../parts/pending.js';
import { usePolled } from '../server/polling.js';
import { getJson } from '../server/request.js';
import { CampaignCard } from './campaign-card.js';

export function Overview(): JSX.Element {
  const { data, error } = usePolled('campaigns', (signal) => getJson<Campaigns>('campaigns', signal));
  if (!data) return <Pending error={error} />;
  const { campaigns } = data;
  const total = campaigns.reduce((sum, { counts }) => sum + counts.total, 0);
  return (
    <>
      <div class="heading">
        <h1>Campaigns</h1>
        <span class="quiet">
          {unitCount(total)} in {count(campaigns.length)} {campaigns.length === 1 ? 'campaign' : 'campaigns'}
        </span>
      </div>
      {campaigns.length === 0 && <p class="empty">There are no units yet. They appear here when you submit them.</p>}
      {campaigns.toReversed().map((campaign) => (
        <CampaignCard key={JSON.stringify(campaign.tag)} campaign={campaign} />
      ))}
    </>
  );
}
