// What `dcapi status` knows about the units of one tag.
import { hasCode } from '../../errors.js';
import type { Counts, Master, Status } from '../../index.js';
import { type Cause, causesOf } from './causes.js';
import { secondsLeft } from './time-left.js';

export interface Campaign {
  tag: string | null;
  counts: Counts;
  causes: Cause[];
  typicalSeconds: number | null;
  timeLimit: number | null;
  peakMemoryMb: number | null;
  requestedMemoryMb: number | null;
  secondsLeft: number | null;
  /** Whether some units that have ended or are held were not read. */
  sampled: boolean;
}

/** `sample` has units that have ended or are held. */
export async function describeCampaign(
  master: Master,
  { tag, ...counts }: Counts & { tag: string | null },
  sample: Status[],
): Promise<Campaign> {
  const succeeded = sample.filter(({ result }) => result?.ok);
  const durations = succeeded.map(({ result }) => result?.usage.wallSeconds ?? 0).sort((a, b) => a - b);
  // Requests may differ between units, so the peak is compared with the request of its own unit.
  const [largest] = sample.toSorted((a, b) => memoryOf(b) - memoryOf(a));
  const details =
    largest &&
    (await master
      .get(largest.id)
      .then((unit) => unit.details())
      .catch(noDetails));
  const lastSuccess = succeeded.reduce((last, { updatedAt }) => Math.max(last, Date.parse(updatedAt ?? '')), 0);
  return {
    tag,
    counts,
    causes: causesOf(sample.filter(({ result }) => !result?.ok)),
    typicalSeconds: durations[Math.floor(durations.length / 2)] ?? null,
    timeLimit: details?.timeLimit ?? null,
    peakMemoryMb: (largest && memoryOf(largest)) || null,
    requestedMemoryMb: details?.resources.memoryMb ?? null,
    secondsLeft: secondsLeft({
      durations,
      executing: counts.executing,
      waiting: counts.queued + counts.submitting,
      secondsSinceLastSuccess: succeeded.length === counts.ok ? (Date.now() - lastSuccess) / 1000 : undefined,
    }),
    sampled: sample.length < counts.ok + counts.failed + counts.held,
  };
}

function memoryOf({ result }: Status): number {
  return result?.usage.peakMemoryMb ?? 0;
}

/** Another process may destroy the unit at any moment. */
function noDetails(error: unknown): undefined {
  if (!hasCode(error, 'NOT_FOUND')) throw error;
  return undefined;
}
