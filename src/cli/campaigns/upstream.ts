// Tells what `--after` waits for, and catches units that `--gather` would take twice.
import type { Master, Spec, Status } from '../../index.js';
import { groupBy } from '../../support/collections.js';
import { badUsage } from '../exit.js';
import type { Output } from '../output/output.js';
import { chosenKey, commandOf, labelOf, plural, rowOf, safeLine, shortId } from '../output/text.js';

export async function checkGathered(out: Output, master: Master, specs: readonly Spec[]): Promise<void> {
  const tag = awaitedTags(specs.filter((spec) => spec?.gather !== undefined));
  if (tag.length === 0) return;
  const upstream = await master.statuses({ tag, superseded: false });
  refuseDoubledRows(upstream);
  warnOfRepeatedCommands(out, upstream);
}

export async function sayWhatIsAwaited(out: Output, master: Master, specs: readonly Spec[]): Promise<void> {
  const tag = awaitedTags(specs);
  if (tag.length === 0) return;
  const { tags } = await master.summary({ tag, superseded: false });
  const parts = tags.map((each) => `${plural(each.total, 'unit')} with the tag ${safeLine(each.tag ?? '')}`);
  if (parts.length > 0) out.say(`${specs.length === 1 ? 'It runs' : 'They run'} after ${parts.join(' and ')}.`);
}

/** The specs have not been checked yet. */
function awaitedTags(specs: readonly Spec[]): string[] {
  return [...new Set(specs.flatMap((spec) => spec?.after ?? []))].filter((tag) => typeof tag === 'string');
}

function refuseDoubledRows(upstream: Status[]): void {
  const rows = upstream.filter((status) => status.key !== null && !chosenKey(status) && rowOf(status).length > 0);
  // The number at the end of a key tells the equal rows of one sweep apart.
  const identity = (status: Status): string =>
    JSON.stringify([status.tag, rowOf(status).sort(), status.key?.split('-')[1]]);
  const doubled = [...groupBy(rows, identity).values()].filter((same) => same.length > 1);
  const [first, last] = [doubled[0]?.[0], doubled[0]?.at(-1)];
  if (!first || !last) return;
  const [older, newer] = [safeLine(commandOf(first)), safeLine(commandOf(last))];
  const ids = doubled.flatMap((same) => same.slice(0, -1).map(shortId));
  badUsage(
    [
      `--gather would take ${plural(doubled.length, 'row')} more than once. The tag ${safeLine(first.tag ?? '')} has ${safeLine(labelOf(first))} from different commands:`,
      `  older: ${older}`,
      `  newer: ${newer}${older === newer ? ' (with other files or options)' : ''}`,
      'To gather both, give each command a tag of its own. To remove the older units, run:',
      `  dcapi rm --force ${ids.join(' ')}`,
    ].join('\n'),
  );
}

function warnOfRepeatedCommands(out: Output, upstream: Status[]): void {
  const keyless = upstream.filter(({ key, state }) => key === null && state !== 'unknown');
  const groups = groupBy(keyless, ({ tag, command, meta }) => JSON.stringify([tag, command, meta]));
  const same = [...groups.values()].find(({ length }) => length > 1);
  if (!same) return;
  out.warn(
    `--gather takes ${same.length} units with the tag ${safeLine(same[0].tag ?? '')} that have the same command: ${safeLine(commandOf(same[0]))}. Each submit of a command without a key makes a new unit. To have only one, remove them with \`dcapi rm --force\` and give that command a --key.`,
  );
}
