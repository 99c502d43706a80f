// Explains units that are not moving, or did not succeed, and says what to do.

import { commonReason, withoutNumbers } from '../../campaigns/causes.js';
import { hasFailed, type Status } from '../../index.js';
import { groupBy } from '../../support/collections.js';
import { askScheduler, diagnose, type Explanation, explain } from '../explanation.js';
import { labelOf, lastStderrLine, plural, safeLine, shellWord, shortId, stderrLines } from '../output/text.js';
import { namesUnits, type Selected, type Selectors, select } from '../select.js';
import type { Session } from '../session.js';

// Each costs a few calls to the scheduler and the collector.
const QUEUED_EXPLAINED = 10;
const LISTED = 8;

export async function why(session: Session, names: string[], options: Selectors): Promise<void> {
  const { out } = session;
  const all = await select(session, names, { ...options, currentOnly: true });
  const selected = all.filter(
    ({ status }) =>
      namesUnits(names, options) || !(status.result?.ok || (status.phase === 'executing' && !status.reason)),
  );
  const explained: { status: Status; why: Explanation }[] = [];
  let asked = 0;
  for (const each of selected) {
    try {
      const ask = each.status.phase === 'queued' && (names.length > 0 || ++asked <= QUEUED_EXPLAINED);
      explained.push({
        status: each.status,
        why: await (ask ? askScheduler(each.unit, session.signal) : diagnose(each.unit, each.status)),
      });
    } catch (error) {
      session.report(error, each.unit);
    }
  }
  if (out.json) {
    for (const { status, why } of explained)
      out.object({ ...status, why: { ...why, advice: why.advice?.(shortId(status)) ?? null } });
    return;
  }
  if (selected.length === 0 && names.length === 0)
    return out.tell(all.length > 0 ? 'Every unit has succeeded or is executing.' : 'There are no such units.');
  const groups = [
    ...groupBy(explained, ({ status, why }) =>
      status.hold ? `${status.hold.code} ${status.hold.passing} ${withoutNumbers(commonReason(status))}` : why.text,
    ).values(),
  ];
  const paragraphs = groups.map((group) => {
    const statuses = group.map(({ status }) => status);
    const [{ status, why }] = group;
    return paragraph(
      statuses,
      status.hold && group.length > 1 ? explain({ ...status, reason: commonReason(status) }) : why,
      exactSelector(statuses, names.length > 0 || options.state ? [] : all, options.tag),
    );
  });
  if (paragraphs.length > 0) out.tell(paragraphs.join('\n\n'));
}

/** A selector only if it takes these units and no others, since the advice may be to cancel them. */
function exactSelector(statuses: Status[], all: Selected[], tags: string[] = []): string {
  const kindOf = (status: Status): string =>
    hasFailed(status) ? '--failed' : `--state ${status.phase ?? status.state}`;
  const [first, second] = statuses;
  if (!first || !second) return statuses.map(shortId).join();
  const whole = all.filter(({ status }) => kindOf(status) === kindOf(first)).length === statuses.length;
  if (whole) return `${kindOf(first)}${tags.map((tag) => ` --tag ${shellWord(tag)}`).join('')}`;
  return statuses.length <= 3 ? statuses.map(shortId).join(' ') : 'ID…';
}

function paragraph(statuses: Status[], why: Explanation, selector: string): string {
  const [first] = statuses;
  if (!first) return '';
  const lines =
    statuses.length === 1
      ? [`${shortId(first)} (${safeLine(labelOf(first)).slice(0, 40)}): ${why.text}`]
      : [`${plural(statuses.length, 'unit')}: ${why.text}`];
  for (const status of statuses.slice(0, LISTED)) {
    const tail = stderrLines(status);
    if (statuses.length > 1)
      lines.push(
        `  ${[shortId(status), safeLine(labelOf(status)).slice(0, 30), lastStderrLine(status)].join('  ')}`.trimEnd(),
      );
    else if (tail.length > 0) lines.push('Its stderr ends:', ...tail.slice(-5).map((line) => `  ${line}`));
  }
  if (statuses.length > LISTED) lines.push(`  … and ${statuses.length - LISTED} more`);
  if (why.advice) lines.push(why.advice(selector));
  return lines.join('\n');
}
