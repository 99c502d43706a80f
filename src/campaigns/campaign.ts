// What `dcapi status` knows about the units of one tag.
import { hasCode } from '../errors.js';
import type { Counts, Details, Master, Status } from '../index.js';
import { type Cause, causesOf } from './causes.js';

export interface Campaign {
  tag: string | null;
  counts: Counts;
  causes: Cause[];
  typicalSeconds: number | null;
  timeLimit: number | null;
  peakMemoryMb: number | null;
  requestedMemoryMb: number | null;
  secondsLeft: number | null;
  /** How many units have an older version of the project or program than the one that was started last. */
  olderVersions: number;
  /** Whether some units that have ended or are held were not read. */
  sampled: boolean;
}

const VERSIONS_COMPARED = 2000;

/** `sample` has units that have ended or are held. An owner gets no time left, since a forecast covers all owners. */
export async function describeCampaign(
  master: Master,
  { tag, ...counts }: Counts & { tag: string | null },
  sample: Status[],
  owner?: string,
): Promise<Campaign> {
  const succeeded = sample.filter(({ result }) => result?.ok);
  const durations: number[] = [];
  for (const status of succeeded) durations.push(await lastAttemptSeconds(master, status));
  durations.sort((a, b) => a - b);
  const older =
    counts.total > 1 ? await master.olderVersions({ tag: tag ?? undefined, owner, limit: VERSIONS_COMPARED }) : [];
  // Requests may differ between units, so the peak is compared with the request of its own unit.
  const [largest] = sample.toSorted((a, b) => memoryOf(b) - memoryOf(a));
  const details = largest && (await detailsOf(master, largest));
  const isMoving = counts.executing + counts.queued + counts.submitting > 0;
  return {
    tag,
    counts,
    causes: causesOf(sample.filter(({ result }) => !result?.ok)),
    typicalSeconds: durations[Math.floor(durations.length / 2)] ?? null,
    timeLimit: details?.timeLimit ?? null,
    peakMemoryMb: (largest && memoryOf(largest)) || null,
    requestedMemoryMb: details?.resources.memoryMb ?? null,
    secondsLeft: isMoving && owner === undefined ? await master.secondsLeft(tag) : null,
    olderVersions: older.filter((status) => status.tag === tag).length,
    sampled: sample.length < counts.ok + counts.failed + counts.held,
  };
}

/** A result's usage is summed over all attempts, but a time limit is for one. */
async function lastAttemptSeconds(master: Master, status: Status): Promise<number> {
  const usage = status.attempt > 1 ? (await detailsOf(master, status))?.attempts.at(-1)?.usage : status.result?.usage;
  return usage?.wallSeconds ?? 0;
}

function detailsOf(master: Master, { id }: Status): Promise<Details | undefined> {
  return master
    .get(id)
    .then((unit) => unit.details())
    .catch(noDetails);
}

function memoryOf({ result }: Status): number {
  return result?.usage.peakMemoryMb ?? 0;
}

/** Another process may destroy the unit at any moment. */
function noDetails(error: unknown): undefined {
  if (!hasCode(error, 'NOT_FOUND')) throw error;
  return undefined;
}
