// Groups failed and held units by cause.
import type { Status } from '../index.js';
import { lastStderrLine } from '../results/unit-text.js';
import { groupBy } from '../support/collections.js';

export interface Cause {
  cause: string;
  units: number;
  /** The id of one of the units. */
  example: string;
}

/** The most frequent cause comes first, in the words of its first unit. */
export function causesOf(statuses: Status[]): Cause[] {
  const groups = groupBy(statuses, (status) => groupOfCause(causeOf(status)));
  return [...groups.values()]
    .map(([first, ...others]) => ({
      cause: causeOf(first),
      units: others.length + 1,
      example: first.id,
    }))
    .sort((a, b) => b.units - a.units);
}

export function causeOf(status: Status): string {
  return [howItEnded(status), detailOf(status)].filter(Boolean).join(': ');
}

/** The same text for all causes that count as one. The exit code or signal before the colon keeps its number. */
export function groupOfCause(cause: string): string {
  return cause.replace(/: .*/s, withoutNumbers);
}

/** Numbers in a message, such as a seed, differ between units with the same fault. */
export function withoutNumbers(text: string): string {
  return text.replace(/\d[\d.]*/g, '0');
}

/** The reason without the slot, the hosts and the unit's own folder, which HTCondor puts before the useful part. */
export function commonReason({ reason, dir, name, id }: Status): string {
  return (reason ?? '')
    .replace(/^Error from \S+: /, '')
    .replace(/^(Transfer \w+ files failure) at .*?\. (?:Details|First failure): /s, '$1: ')
    .replace(/\bslot[\d_]+@[\w.-]*\w/g, 'the slot')
    .replace(/\/[^\s'"]*\/dir_\d+\/(scratch\/)?/g, '')
    .replaceAll(`${dir}/`, '')
    .replaceAll(dir, "the unit's folder")
    .replaceAll(name, 'UNIT')
    .replaceAll(id, 'ID');
}

function howItEnded({ result, phase, state }: Status): string {
  if (!result) return phase ?? state;
  return result.signal === null ? `exit ${result.exitCode}` : `signal ${result.signal}`;
}

function detailOf(status: Status): string {
  const { result } = status;
  if (result && result.exitCode !== 0) return lastStderrLine(status);
  return result?.missingOutputs.length ? `did not write ${result.missingOutputs.join(', ')}` : commonReason(status);
}
