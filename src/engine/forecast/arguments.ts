// Checks the arguments of `master.forecast`.
import { DcapiError } from '../../errors.js';
import { checkOptions } from '../../model/filter.js';
import { parseDuration } from '../../support/values.js';
import type { ForecastOptions, ForecastSubject } from './types.js';

const LONGEST_RUN_SECONDS = 365 * 86_400;

export function checkArguments(subject: ForecastSubject, options: ForecastOptions): void {
  checkOptions('option', options, ['runTime', 'rerun', 'sweep', 'signal']);
  if (Array.isArray(subject)) return;
  if (typeof (subject as { tag?: unknown } | null)?.tag !== 'string' || Object.keys(subject).length > 1)
    throw new DcapiError('BAD_ARGUMENT', 'Expected an array of specs, or { tag }. For one unit, write [spec].');
}

export function givenSeconds({ runTime }: ForecastOptions): number | undefined {
  if (runTime === undefined) return undefined;
  const seconds = typeof runTime === 'string' ? parseDuration(runTime) : runTime;
  if (typeof seconds === 'number' && seconds >= 0 && seconds <= LONGEST_RUN_SECONDS) return seconds;
  const message = `The run time must be a time of up to a year, such as 0.5, 90 or 30min, not "${String(runTime)}".`;
  throw new DcapiError('BAD_ARGUMENT', message);
}
