// Groups failed and held units by cause.
import type { Status } from '../../index.js';
import { groupBy } from '../../support/collections.js';
import { lastStderrLine } from '../output/text.js';

export interface Cause {
  cause: string;
  units: number;
  /** The id of one of the units. */
  example: string;
}

/** The most frequent cause comes first, in the words of its first unit. */
export function causesOf(statuses: Status[]): Cause[] {
  // Numbers in a message, such as a seed or a slot, differ between units with the same fault.
  const groups = groupBy(statuses, (status) => `${howItEnded(status)} ${detailOf(status).replace(/\d[\d.]*/g, '0')}`);
  return [...groups.values()]
    .map(([first, ...others]) => ({
      cause: [howItEnded(first), detailOf(first)].filter(Boolean).join(': '),
      units: others.length + 1,
      example: first.id,
    }))
    .sort((a, b) => b.units - a.units);
}

function howItEnded({ result, phase, state }: Status): string {
  if (!result) return phase ?? state;
  return result.signal === null ? `exit ${result.exitCode}` : `signal ${result.signal}`;
}

function detailOf(status: Status): string {
  const { result, reason } = status;
  if (result && result.exitCode !== 0) return lastStderrLine(status);
  return result?.missingOutputs.length ? `did not write ${result.missingOutputs.join(', ')}` : (reason ?? '');
}
