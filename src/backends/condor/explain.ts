// Why no slot takes a job, from `condor_q -better-analyze`.
import type { Obstacle } from '../backend.js';
import type { Site } from './site.js';
import type { Tools } from './tools.js';

const HOPELESS = 'No slot in the pool can run it';

// A busy partitionable slot offers only what it has left, so its totals decide whether it could ever match.
const RESOURCES = [
  { attribute: 'Memory', unit: 'MB of memory' },
  { attribute: 'Cpus', unit: 'CPUs' },
  { attribute: 'Disk', unit: 'KB of disk' },
  { attribute: 'GPUs', unit: 'GPUs' },
];

export async function explainIdle(
  tools: Tools,
  site: Site,
  constraint: string,
  signal?: AbortSignal,
): Promise<Obstacle> {
  const obstacle = await analyze(tools, constraint, signal);
  const more = obstacle.hopeless && (await site.moreSlots());
  if (!more) return obstacle;
  const present = obstacle.text.replace(HOPELESS, 'The slots that are there now do not fit');
  return { hopeless: false, text: `It is queued, and may still start, because ${more}. ${present}` };
}

async function analyze(tools: Tools, constraint: string, signal?: AbortSignal): Promise<Obstacle> {
  const report = await tools.ask('condor_q', ['-better-analyze', '-wide', '-constraint', constraint], signal);
  const figure = (pattern: RegExp): number => Number(pattern.exec(report)?.[1] ?? Number.NaN);
  const slots = figure(/Of (\d+) (?:machines|slots)/) || figure(/summary of (\d+) slots/);
  const unmet = [...report.matchAll(/^\[\d+\] +0 +(.+)$/gm)].map(([, condition = '']) => condition.trim());
  if (unmet.some((condition) => condition.includes('SingularityTestFailed')))
    return { hopeless: false, text: 'Its image has failed to start several times, so it is about to be held.' };
  const reasons: string[] = [];
  let freed = false;
  for (const condition of unmet.filter((each) => !/^\[\d+\]/.test(each))) {
    const reason = await neverMet(tools, constraint, condition, signal);
    if (reason) reasons.push(reason);
    else freed = true;
  }
  if (reasons.length > 0) return { hopeless: true, text: `${HOPELESS}: ${reasons.join('; ')}.` };
  if (!slots) return { hopeless: false, text: 'It is queued, and the pool shows no slots at present.' };
  if (!freed && figure(/(\d+) (?:slots )?(?:are rejected by your job's requirements|do not match)/) === slots) {
    return {
      hopeless: true,
      text: `${HOPELESS}: none meets all of its requirements at once. See condor_q -better-analyze.`,
    };
  }
  const unwilling = figure(/(\d+) (?:slots )?reject your job because of their own requirements/);
  const also = unwilling > 0 ? ` Of ${slots} slots, ${unwilling} turn it down at present by their own policy.` : '';
  return { hopeless: false, text: `It is queued, and waits for a matching slot to come free.${also}` };
}

async function neverMet(
  tools: Tools,
  constraint: string,
  condition: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const resource = RESOURCES.find(
    ({ attribute }) => condition.toLowerCase() === `TARGET.${attribute} >= Request${attribute}`.toLowerCase(),
  );
  if (!resource) return `none meets ${condition}`;
  const { attribute, unit } = resource;
  const wanted = Number(
    (await tools.rows('condor_q', ['-constraint', constraint], [`Request${attribute}`], signal))[0],
  );
  const totals = await tools.rows('condor_status', [], [`TotalSlot${attribute} ?: ${attribute}`], signal);
  const most = totals.reduce((max, [total]) => Math.max(max, Number(total) || 0), 0);
  return wanted > most
    ? `it asks for ${wanted} ${unit} (Request${attribute}), and the largest slot has ${Math.floor(most)}`
    : undefined;
}
