// Explains units that are not moving, or did not succeed, and says what to do.
import { type Hold, hasFailed, type Status } from '../../index.js';
import { groupBy } from '../../support/collections.js';
import { labelOf, nearPath, plural, safeLine, sentence, shellWord, shortId } from '../output/text.js';
import { type Selected, type Selectors, select } from '../select.js';
import type { Session } from '../session.js';

interface Explanation {
  text: string;
  /** With NAME where the unit's name goes. */
  advice: string | null;
  /** No slot that the pool has now could ever take the job. */
  hopeless: boolean;
}

// Each costs a few calls to the scheduler and the collector.
const QUEUED_EXPLAINED = 10;
const LISTED = 8;

export async function why(session: Session, names: string[], options: Selectors): Promise<void> {
  const { out } = session;
  const all = await select(session, names, options);
  const selected = all.filter(
    ({ status }) =>
      names.length > 0 || options.key !== undefined || !(status.result?.ok || status.phase === 'executing'),
  );
  const explained: { status: Status; why: Explanation }[] = [];
  let asked = 0;
  for (const each of selected) {
    try {
      const ask = each.status.phase === 'queued' && (names.length > 0 || ++asked <= QUEUED_EXPLAINED);
      explained.push({
        status: each.status,
        why: (ask && (await askScheduler(each, session.signal))) || explain(each.status),
      });
    } catch (error) {
      session.report(error, each.unit);
    }
  }
  if (out.json) {
    for (const { status, why } of explained)
      out.object({ ...status, why: { ...why, advice: why.advice?.replaceAll('NAME', shortId(status)) ?? null } });
    return;
  }
  if (selected.length === 0 && names.length === 0)
    return out.tell(all.length > 0 ? 'Every unit has succeeded or is executing.' : 'There are no such units.');
  const groups = [...groupBy(explained, ({ why }) => why.text).values()];
  const paragraphs = groups.map((group) => {
    const statuses = group.map(({ status }) => status);
    return paragraph(
      statuses,
      group[0]?.why,
      selectorOf(statuses, names.length > 0 || options.state ? [] : all, options.tag),
    );
  });
  if (paragraphs.length > 0) out.tell(paragraphs.join('\n\n'));
}

/** A selector only if it takes these units and no others, since the advice may be to cancel them. */
function selectorOf(statuses: Status[], all: Selected[], tag: string | undefined): string {
  const kindOf = (status: Status): string =>
    hasFailed(status) ? '--failed' : `--state ${status.phase ?? status.state}`;
  const [first, second] = statuses;
  if (!first || !second) return statuses.map(shortId).join();
  const whole = all.filter(({ status }) => kindOf(status) === kindOf(first)).length === statuses.length;
  if (whole) return `${kindOf(first)}${tag === undefined ? '' : ` --tag ${shellWord(tag)}`}`;
  return statuses.length <= 3 ? statuses.map(shortId).join(' ') : 'ID…';
}

function paragraph(statuses: Status[], why: Explanation | undefined, selector: string): string {
  const [first] = statuses;
  if (!first || !why) return '';
  const lines =
    statuses.length === 1
      ? [`${shortId(first)} (${safeLine(labelOf(first)).slice(0, 40)}): ${why.text}`]
      : [`${plural(statuses.length, 'unit')}: ${why.text}`];
  for (const status of statuses.slice(0, LISTED)) {
    const tail = status.result?.stderrTail?.trim().split('\n').filter(Boolean) ?? [];
    if (statuses.length > 1)
      lines.push(
        `  ${[shortId(status), safeLine(labelOf(status)).slice(0, 30), tail.at(-1)?.slice(0, 200) ?? ''].join('  ')}`.trimEnd(),
      );
    else if (tail.length > 0) lines.push('Its stderr ends:', ...tail.slice(-5).map((line) => `  ${line}`));
  }
  if (statuses.length > LISTED) lines.push(`  … and ${statuses.length - LISTED} more`);
  if (why.advice) lines.push(why.advice.replaceAll('NAME', () => selector));
  return lines.join('\n');
}

async function askScheduler({ unit }: Selected, signal: AbortSignal): Promise<Explanation> {
  const obstacle = await unit.explain({ signal });
  if (!obstacle) return explain(await unit.status());
  const advice =
    'To ask for less: dcapi hold NAME, then dcapi release NAME with --memory, --cpus or --disk. To give up: dcapi cancel NAME';
  return { ...obstacle, advice: obstacle.hopeless ? advice : null };
}

function explain(status: Status): Explanation {
  const said = (text: string, advice: string | null = null): Explanation => ({ text, advice, hopeless: false });
  const reason = sentence(status.reason ?? '');
  if (status.hold)
    return said(
      `Held by ${status.hold.byUser ? 'a person' : 'the system'} (code ${status.hold.code}). ${reason}`,
      holdAdvice(status.hold),
    );
  if (hasFailed(status))
    return said(
      `${status.state === 'aborted' ? 'Aborted' : 'Failed'}. ${reason}`,
      'Mend the cause, then: dcapi retry NAME',
    );
  switch (status.phase ?? status.state) {
    case 'ready':
      return said('Created, but not submitted.', 'To start it: dcapi retry NAME');
    case 'submitting':
      return status.reason
        ? said(reason, 'To be that process: dcapi wait NAME')
        : said('A process is submitting it, and tries again if the scheduler does not answer.');
    case 'queued':
      return said(status.reason ? reason : 'Queued for a slot.');
    case 'executing':
      return said(
        status.reason ? reason : 'Executing: nothing is in its way.',
        'To see its output: dcapi logs --follow NAME',
      );
    case 'suspending':
      return said(
        'Asked to suspend, but its program has not answered yet.',
        'To evict it, losing the work since its last checkpoint: dcapi suspend --force NAME',
      );
    case 'suspended':
      return said('Suspended.', 'To go on: dcapi resume NAME');
    case 'unknown':
      return said(
        `Damaged. ${reason}`,
        `Rescue what you need from ${nearPath(status.dir)}, then: dcapi rm --force NAME`,
      );
    default:
      return said('It has succeeded.');
  }
}

// The codes are HTCondor's HoldReasonCode.
function holdAdvice({ code, reason, byUser }: Hold): string {
  if (byUser) return 'To let it go on: dcapi release NAME';
  if (code === 34 || /memory/i.test(reason)) return 'Ask for more memory, as in: dcapi release --memory 4GB NAME';
  if (/disk/i.test(reason)) return 'Ask for more disk, as in: dcapi release --disk 20GB NAME';
  if (code === 6) return 'Its program could not be started. Check its path and its #! line, then: dcapi retry NAME';
  if (code === 12 || code === 13) return 'A file could not be transferred. Mend that, then: dcapi release NAME';
  return 'Mend the cause. Then go on with the same files (dcapi release NAME), or start anew with fresh copies (dcapi retry NAME).';
}
