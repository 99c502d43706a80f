// Why a unit is not moving or did not succeed, and what to do about it.
import { type Hold, hasFailed, type Status, type WorkUnit } from '../index.js';
import { findMistake } from './mistakes/mistakes.js';
import { nearPath, sentence } from './output/text.js';

/** Takes the words that select the units on a command line. */
type Advice = (units: string) => string;

const UNBLOCK =
  'Run `dcapi why ID` on those units. It goes on by itself once they succeed, for example after `dcapi retry`. If one was destroyed or superseded, submit this unit again.';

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
    `To ask for less, run \`dcapi hold ${units}\` and then \`dcapi release ${units}\` with --memory, --cpus or --disk. To give up, run \`dcapi cancel ${units}\`.`;
  return { ...obstacle, advice: obstacle.hopeless ? advice : undefined };
}

/** As `explain`, but it also looks for a common mistake behind a failure. */
export async function diagnose(unit: WorkUnit, status: Status): Promise<Explanation> {
  const plain = explain(status);
  const mistake = await findMistake(unit, status);
  return mistake ? { ...plain, text: `${plain.text} ${mistake.text}`, advice: () => mistake.fix } : plain;
}

export function explain(status: Status): Explanation {
  const because = (text: string, advice?: Advice): Explanation => ({ text, advice, hopeless: false });
  const { hold, state } = status;
  const reason = status.reason && sentence(status.reason);
  if (hold)
    return because(
      `Held by ${hold.byUser ? 'a person' : 'the system'} (code ${hold.code}). ${reason}`,
      hold.passing ? runTo('wait', 'wait until its periodic_release lets it continue') : holdAdvice(hold),
    );
  if (state === 'aborted' && status.reason.startsWith("The site's policy"))
    return because(
      `Aborted. ${reason}`,
      thenRun(
        'If it ran too long, ask for more time in the config, as in `Condor.+MaxRuntime = 86400` at CERN',
        'retry',
      ),
    );
  if (state === 'aborted' && /time limit/i.test(status.reason))
    return because(`Aborted. ${reason}`, runTo('retry --time-limit 12h', 'give it more time, here 12 hours'));
  if (hasFailed(status))
    return because(`${state === 'aborted' ? 'Aborted' : 'Failed'}. ${reason}`, thenRun('Fix the cause', 'retry'));
  switch (status.phase ?? state) {
    case 'ready':
      return because('Created, but not submitted.', runTo('retry', 'start it'));
    case 'waiting':
      return because(reason ?? '', status.blocked ? () => UNBLOCK : runTo('wait', 'start it as soon as it can run'));
    case 'submitting':
      return reason
        ? because(reason, runTo('wait', 'submit it'))
        : because('A process is submitting it, and tries again if the scheduler does not answer.');
    case 'queued':
      return because(reason || 'Queued for a slot.');
    case 'executing':
      return because(reason || 'Executing normally.', runTo('logs --follow', 'see its output'));
    case 'suspending':
      return because(
        'Asked to suspend, but its program has not answered yet.',
        runTo('suspend --force', 'evict it, which loses the work since its last checkpoint'),
      );
    case 'suspended':
      return because('Suspended.', runTo('resume', 'continue'));
    case 'unknown':
      return because(`Damaged. ${reason}`, thenRun(`Copy what you need from ${nearPath(status.dir)}`, 'rm --force'));
    default:
      return because('It has succeeded.');
  }
}

/** For example, "Run `dcapi wait 3f2a` to submit it." */
function runTo(words: string, purpose: string): Advice {
  return (units) => `Run \`dcapi ${words} ${units}\` to ${purpose}.`;
}

/** For example, "Fix the cause, then run `dcapi retry 3f2a`." */
function thenRun(firstStep: string, words: string): Advice {
  return (units) => `${firstStep}, then run \`dcapi ${words} ${units}\`.`;
}

// The codes are HTCondor's HoldReasonCode.
function holdAdvice({ code, reason, byUser }: Hold): Advice {
  if (byUser) return runTo('release', 'let it continue');
  if (code === 34 || /memory/i.test(reason)) return runTo('release --memory 4GB', 'ask for more memory, here 4 GB');
  if (/disk/i.test(reason)) return runTo('release --disk 20GB', 'ask for more disk, here 20 GB');
  if (code === 4 || /credential|proxy|token/i.test(reason)) return thenRun('Renew your credentials', 'release');
  if ([6, 7, 8, 14].includes(code) && /permission denied/i.test(reason))
    return thenRun(
      'Jobs here may run as another user, who cannot open your files. Put `FileTransfer = yes` into the config',
      'retry',
    );
  if (code === 6) return thenRun('Its program could not be started. Check its path and its #! line', 'retry');
  if (code === 12 || code === 13) return thenRun('A file could not be transferred. Fix that', 'release');
  return (units) =>
    `Fix the cause. Then run \`dcapi release ${units}\` to continue with the same files, or \`dcapi retry ${units}\` to start again with fresh copies.`;
}
