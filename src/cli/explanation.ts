// Why a unit is not moving or did not succeed, and what to do about it.
import { type Hold, hasFailed, type Status, type WorkUnit } from '../index.js';
import { nearPath, sentence } from './output/text.js';

/** Takes the words that select the units on a command line. */
type Advice = (units: string) => string;

export interface Explanation {
  text: string;
  advice?: Advice | undefined;
  /** No slot that the pool has now could ever take the job. */
  hopeless: boolean;
}

export async function askScheduler(unit: WorkUnit, signal: AbortSignal): Promise<Explanation> {
  const obstacle = await unit.explain({ signal });
  if (!obstacle) return explain(await unit.status());
  const advice: Advice = (units) =>
    `To ask for less: dcapi hold ${units}, then dcapi release ${units} with --memory, --cpus or --disk. To give up: dcapi cancel ${units}`;
  return { ...obstacle, advice: obstacle.hopeless ? advice : undefined };
}

export function explain(status: Status): Explanation {
  const said = (text: string, advice?: Advice): Explanation => ({ text, advice, hopeless: false });
  const { hold, state } = status;
  const reason = status.reason && sentence(status.reason);
  if (hold)
    return said(`Held by ${hold.byUser ? 'a person' : 'the system'} (code ${hold.code}). ${reason}`, holdAdvice(hold));
  if (hasFailed(status))
    return said(`${state === 'aborted' ? 'Aborted' : 'Failed'}. ${reason}`, command('Mend the cause, then', 'retry'));
  switch (status.phase ?? state) {
    case 'ready':
      return said('Created, but not submitted.', command('To start it', 'retry'));
    case 'submitting':
      return reason
        ? said(reason, command('To be that process', 'wait'))
        : said('A process is submitting it, and tries again if the scheduler does not answer.');
    case 'queued':
      return said(reason || 'Queued for a slot.');
    case 'executing':
      return said(reason || 'Executing: nothing is in its way.', command('To see its output', 'logs --follow'));
    case 'suspending':
      return said(
        'Asked to suspend, but its program has not answered yet.',
        command('To evict it, losing the work since its last checkpoint', 'suspend --force'),
      );
    case 'suspended':
      return said('Suspended.', command('To go on', 'resume'));
    case 'unknown':
      return said(
        `Damaged. ${reason}`,
        command(`Rescue what you need from ${nearPath(status.dir)}, then`, 'rm --force'),
      );
    default:
      return said('It has succeeded.');
  }
}

function command(purpose: string, words: string): Advice {
  return (units) => `${purpose}: dcapi ${words} ${units}`;
}

// The codes are HTCondor's HoldReasonCode.
function holdAdvice({ code, reason, byUser }: Hold): Advice {
  if (byUser) return command('To let it go on', 'release');
  if (code === 34 || /memory/i.test(reason)) return command('Ask for more memory, as in', 'release --memory 4GB');
  if (/disk/i.test(reason)) return command('Ask for more disk, as in', 'release --disk 20GB');
  if (code === 6) return command('Its program could not be started. Check its path and its #! line, then', 'retry');
  if (code === 12 || code === 13) return command('A file could not be transferred. Mend that, then', 'release');
  return (units) =>
    `Mend the cause. Then go on with the same files (dcapi release ${units}), or start anew with fresh copies (dcapi retry ${units}).`;
}
