// Prints each campaign, which is the current units of one tag, on a line or two.

import { type Campaign, describeCampaign } from '../../campaigns/campaign.js';
import { sampleFilter, sampleStatuses } from '../../campaigns/sample.js';
import { memorySize } from '../../support/quantities.js';
import { throwIfAborted } from '../../support/time.js';
import { describeSupervisor } from '../output/supervisor.js';
import { duration, safeLine, sentence, summaryOf } from '../output/text.js';
import { filterOf, namesUnits, nothingToShow, type Selectors, select } from '../select.js';
import type { Session } from '../session.js';

const CAUSES_LISTED = 3;
const LONGEST_CAUSE = 100;

export async function status(session: Session, names: string[], options: Selectors): Promise<void> {
  const { out } = session;
  const master = await session.master();
  const tags = namesUnits(names, options)
    ? sampleStatuses((await select(session, names, options)).map(({ status }) => status))
    : await sampleFilter(master, filterOf({ ...options, currentOnly: true }));
  if (tags.length === 0) return out.say(nothingToShow(master.dir, options));
  const supervisor = await master.supervisor({ signal: session.signal });
  for (const [counts, sample] of tags) {
    throwIfAborted(session.signal);
    const campaign = await describeCampaign(master, counts, sample);
    const notifyFailure = supervisor.notifyFailures.find(({ tag }) => tag === campaign.tag)?.reason ?? null;
    const notes = [
      ...causesLine(campaign),
      ...versionsLine(campaign),
      ...(notifyFailure ? [`  ${safeLine(notifyFailure)}`] : []),
    ];
    if (out.json) out.object({ ...campaign, supervisor: supervisor.state, notifyFailure });
    else out.tell([headline(campaign), ...notes].join('\n'));
  }
  if (!out.json && supervisor.state !== 'unneeded') out.tell(describeSupervisor(supervisor));
}

function headline(campaign: Campaign): string {
  const { tag, counts, typicalSeconds, timeLimit, peakMemoryMb, requestedMemoryMb, secondsLeft } = campaign;
  const typical = typicalSeconds !== null && (typicalSeconds < 1 ? 'under 1 s' : duration(typicalSeconds));
  const requested = requestedMemoryMb ? ` of ${memorySize(requestedMemoryMb)} requested` : '';
  const parts = [
    `${tag === null ? '(no tag)' : safeLine(tag)}: ${summaryOf(counts)}`,
    typical && `Typical time ${typical}${timeLimit ? ` of ${duration(timeLimit)} allowed` : ''}`,
    peakMemoryMb !== null && `Peak memory ${memorySize(peakMemoryMb)}${requested}`,
    secondsLeft !== null && `About ${duration(secondsLeft)} left`,
  ];
  return `${parts.filter(Boolean).join('. ')}.`;
}

function causesLine({ causes, counts }: Campaign): string[] {
  if (causes.length === 0) return [];
  const parts = causes.slice(0, CAUSES_LISTED).map(({ cause, units }) => {
    const text = safeLine(cause);
    return `${units} × ${text.length > LONGEST_CAUSE ? `${text.slice(0, LONGEST_CAUSE - 1)}…` : text}`;
  });
  const unitsOf = (some: Campaign['causes']): number => some.reduce((sum, { units }) => sum + units, 0);
  if (causes.length > CAUSES_LISTED) parts.push(`${unitsOf(causes.slice(CAUSES_LISTED))} with other causes`);
  const [read, total] = [unitsOf(causes), counts.failed + counts.held];
  return [`  ${read < total ? `Among ${read} of ${total}: ` : ''}${sentence(parts.join('; '))}`];
}

function versionsLine({ olderVersions }: Campaign): string[] {
  if (olderVersions === 0) return [];
  const older = `${olderVersions} ${olderVersions === 1 ? 'has' : 'have'} an older one`;
  return [`  Its units come from more than one version of the project or program: ${older}.`];
}
