// The text that a notify command reads. Its first line can serve as a subject.
import type { Counts } from '../../model/counts.js';
import type { Status } from '../../model/status.js';

const UNITS_LISTED = 10;

/** `troubled` are the campaign's units that did not succeed. */
export function summaryText(tag: string | null, counts: Counts, troubled: Status[], dir: string): string {
  const { total, ok, failed, held, suspended, ready, unknown, running } = counts;
  const parts = Object.entries({ ok, failed, held, waiting: running - held, suspended, ready, unknown })
    .filter(([word, units]) => units > 0 || word === 'ok')
    .map(([word, units]) => `${units} ${word}`);
  const campaign = tag === null ? 'The campaign with no tag' : `The campaign ${tag}`;
  const lines = [
    `${campaign} ${ok + failed === total ? 'has ended' : 'needs you'}: ${parts.join(', ')}.`,
    `Its units are in ${dir}.`,
    ...troubled.slice(0, UNITS_LISTED).map(({ name, state, phase, reason }) => `${name}: ${reason ?? phase ?? state}`),
    ...(troubled.length > UNITS_LISTED ? [`There are ${troubled.length - UNITS_LISTED} more.`] : []),
    ...(troubled.length > 0 ? ['Run `dcapi why` to see the causes and what to do.'] : []),
  ];
  return lines.map((line) => `${line.replace(/\p{Cc}+/gu, ' ')}\n`).join('');
}
