import type { JSX } from 'preact';
import type { Campaigns } from '../../server/page/schemas.js';
import { count, duration, memorySize, runTime, tagName, unitCount } from '../format.js';
import { Meter } from '../parts/meter.js';
import { STATE_WORDS } from '../parts/state.js';
import { linkTo, tagParams } from '../view.js';
import { ProgressChart } from './progress-chart.js';

type Props = { campaign: Campaigns['campaigns'][number] };

const CAUSES_LISTED = 5;

export function CampaignCard({ campaign }: Props): JSX.Element {
  const { tag, counts, secondsLeft, progress, olderVersions } = campaign;
  // In the counts, `failed` includes the aborted units.
  const parts = { ...counts, failed: counts.failed - counts.aborted };
  const words = STATE_WORDS.filter((word) => parts[word] > 0);
  const ended = counts.ok + counts.failed;
  return (
    <section class="card" aria-label={tagName(tag)}>
      <div class="heading">
        <h2>
          <a href={linkTo('units', tagParams(tag))}>{tagName(tag)}</a>
        </h2>
        <span class="quiet">{`${count(ended)} of ${unitCount(counts.total)} ended`}</span>
        {secondsLeft !== null && <strong class="push">About {duration(secondsLeft)} left</strong>}
      </div>
      <div class="bar" aria-hidden="true">
        {words.map((word) => (
          <span key={word} class={word} style={{ width: `${(100 * parts[word]) / counts.total}%` }} />
        ))}
      </div>
      <div class="legend">
        {words.map((word) => (
          <a key={word} class={`state ${word}`} href={linkTo('units', { ...tagParams(tag), state: word })}>
            {`${count(parts[word])} ${word}`}
          </a>
        ))}
      </div>
      {ended > 0 && (
        <div class="figures">
          {progress ? <ProgressChart progress={progress} total={counts.total} /> : <p class="empty">Loading…</p>}
          <div class="meters">
            <Meter
              label="Typical run time"
              used={campaign.typicalSeconds}
              limit={campaign.timeLimit}
              limitWord="allowed"
              format={runTime}
            />
            <Meter
              label="Peak memory"
              used={campaign.peakMemoryMb}
              limit={campaign.requestedMemoryMb}
              limitWord="requested"
              format={memorySize}
            />
          </div>
        </div>
      )}
      {campaign.causes.length > 0 && <Causes campaign={campaign} />}
      {olderVersions > 0 && (
        <p class="quiet">An older version of the project or program is used by {unitCount(olderVersions)}.</p>
      )}
    </section>
  );
}

function Causes({ campaign: { tag, causes, counts } }: Props): JSX.Element {
  const unitsOf = (some: typeof causes): number => some.reduce((sum, { units }) => sum + units, 0);
  const [read, total] = [unitsOf(causes), counts.failed + counts.held];
  const others = unitsOf(causes.slice(CAUSES_LISTED));
  return (
    <div>
      <h3>Failures by cause{read < total && `, among ${count(read)} of ${count(total)}`}</h3>
      <ul class="causes">
        {causes.slice(0, CAUSES_LISTED).map(({ cause, units }) => (
          <li key={cause}>
            <strong>{count(units)} ×</strong>
            <a href={linkTo('units', { ...tagParams(tag), cause })}>{cause}</a>
          </li>
        ))}
        {others > 0 && (
          <li>
            <strong>{count(others)} ×</strong>
            <span class="quiet">other causes</span>
          </li>
        )}
      </ul>
    </div>
  );
}
