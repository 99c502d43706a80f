// Finding our jobs among a schedd's ClassAds.
import path from 'node:path';
import * as v from 'valibot';
import { holdOf, SUBMITTED_ON_HOLD } from '../../model/job-log.js';
import { chunks, groupBy } from '../../support/collections.js';
import { type JobRef, type QueuedJob, SchedulerError } from '../backend.js';

export const IDLE = 1;
const REMOVED = 3;
const COMPLETED = 4;
export const HELD = 5;
export const STAGED = `JobStatus == ${HELD} && HoldReasonCode =?= ${SUBMITTED_ON_HOLD}`;

// Some sites' periodic_release also lifts our submit on hold, before the job is in its journal. So a job matches no slot
// unless it was released with our reason, or has been started by an edit.
export const START_REASON = 'dcapi';
export const STARTED = `(LastHoldReasonCode =!= ${SUBMITTED_ON_HOLD} || DcapiStarted =?= true || substr(ReleaseReason, 0, ${START_REASON.length}) =?= "${START_REASON}")`;
export const RELEASED_EARLY = `JobStatus == ${IDLE} && DcapiGate =?= true && !${STARTED}`;

// A policy often waits for some time to pass, so the schedd also tries it with its clock put forward.
const releasedAfter = (seconds: number): string =>
  `eval(replaceAll("time[(][)]|CurrentTime|ServerTime", unparse(PeriodicRelease), "(time() + ${seconds})", "i")) =?= true`;
export const STAYS_HELD = `JobStatus == ${HELD} && !(${[0, 600, 86_400].map(releasedAfter).join(' || ')})`;

/** Constraints that together match these jobs, and no job that has been given one of their ids since. */
export function constraintsFor(jobs: JobRef[]): string[] {
  const clusters = groupBy(jobs, ({ id, call, unit }) => {
    const ours = call ? `DcapiCall =?= "${call.replace(/[^\w.-]/g, '')}"` : `regexp("${unit}", Iwd)`;
    return `ClusterId == ${Number.parseInt(id, 10)} && ${ours}`;
  });
  const terms = [...clusters].map(([cluster, members]) => {
    const procs = [...new Set(members.map(({ id }) => Number(id.split('.')[1])))].sort((a, b) => a - b);
    const [first = 0, last = 0] = [procs[0], procs.at(-1)];
    const range = last - first + 1 === procs.length;
    return `(${cluster} && ${range ? `ProcId >= ${first} && ProcId <= ${last}` : `member(ProcId, {${procs.join()}})`})`;
  });
  // One argument can have 128 KiB.
  const longest = terms.reduce((most, term) => Math.max(most, term.length + 4), 1);
  return chunks(terms, Math.max(1, Math.min(400, Math.floor(100_000 / longest)))).map(
    (some) => `(${some.join(' || ')})`,
  );
}

// An attribute may be an expression, which comes as a string.
const number = v.fallback(v.optional(v.number()), undefined);
const text = v.fallback(v.optional(v.string()), undefined);
const flag = v.fallback(v.optional(v.boolean()), undefined);
const queueEntries = {
  ClusterId: v.number(),
  ProcId: v.number(),
  JobStatus: v.number(),
  Iwd: v.string(),
  DcapiCall: text,
  DcapiGate: flag,
  DcapiStarted: flag,
  LastHoldReasonCode: number,
  ReleaseReason: text,
  JobCurrentStartDate: number,
  JobCurrentStartExecutingDate: number,
  HoldReason: text,
  HoldReasonCode: number,
  HoldReasonSubCode: number,
  ExitBySignal: flag,
  ExitCode: number,
  ExitSignal: number,
};
const ad = v.object({
  ...queueEntries,
  RemoveReason: text,
  RemoteUserCpu: number,
  RemoteSysCpu: number,
  RemoteWallClockTime: number,
  ResidentSetSize: number,
  BytesSent: number,
  BytesRecvd: number,
  NumJobStarts: number,
  LastRemoteHost: text,
});

export const QUEUE_ATTRIBUTES = Object.keys(queueEntries).join();
export const HISTORY_ATTRIBUTES = Object.keys(ad.entries).join();

/** No match is no output at all. A site's wrapper may print other lines before and after the list. */
function parseAds<T>(tool: string, json: string, schema: v.GenericSchema<unknown, T>): T[] {
  try {
    const lists = json.match(/^\[\r?$[\s\S]*?^\]\r?$/gm) ?? [];
    if (lists.length === 0 && /^[[{]\r?$/m.test(json)) throw new Error('The list is cut short');
    return lists.flatMap((list) => v.parse(v.array(schema), JSON.parse(list)));
  } catch (cause) {
    throw new SchedulerError('transient', `The answer of ${tool} cannot be read.`, {
      cause,
      stderr: json.slice(0, 200),
    });
  }
}

export function parseJobs(tool: 'condor_q' | 'condor_history', json: string): QueuedJob[] {
  return parseAds(tool, json, ad).map((found) => {
    const { JobStatus: status, HoldReasonCode: code } = found;
    const job = { unit: path.basename(found.Iwd), id: `${found.ClusterId}.${found.ProcId}`, call: found.DcapiCall };
    const released = found.LastHoldReasonCode === SUBMITTED_ON_HOLD && found.DcapiGate && !found.DcapiStarted;
    const early = status === IDLE && released && !found.ReleaseReason?.startsWith(START_REASON);
    if (early || (status === HELD && code === SUBMITTED_ON_HOLD)) return { ...job, state: 'staged' };
    if (status === HELD)
      return { ...job, state: 'held', hold: holdOf(found.HoldReason, code, found.HoldReasonSubCode) };
    if (status === IDLE) return { ...job, state: 'idle' };
    const isStarting = (found.JobCurrentStartExecutingDate ?? 0) < (found.JobCurrentStartDate ?? 0);
    if (status !== REMOVED && status !== COMPLETED) return { ...job, state: 'running', isStarting };
    // A removed job that is still in the queue may still be running.
    const ended = status === COMPLETED || tool === 'condor_history';
    return { ...job, state: 'leaving', ...(ended && outcomeOf(found)) };
  });
}

function outcomeOf(found: v.InferOutput<typeof ad>): Pick<QueuedJob, 'end' | 'usage'> {
  const usage = {
    cpuSeconds: (found.RemoteUserCpu ?? 0) + (found.RemoteSysCpu ?? 0),
    wallSeconds: found.RemoteWallClockTime ?? 0,
    peakMemoryMb: Math.ceil((found.ResidentSetSize ?? 0) / 1024),
    bytesSent: found.BytesSent ?? 0,
    bytesReceived: found.BytesRecvd ?? 0,
    starts: found.NumJobStarts ?? 0,
    host: found.LastRemoteHost ?? null,
  };
  if (found.JobStatus === REMOVED)
    return { usage, end: { type: 'abort', reason: found.RemoveReason ?? 'no reason given' } };
  const [exitCode = null, signal = null] = found.ExitBySignal ? [undefined, found.ExitSignal] : [found.ExitCode];
  return {
    usage,
    end: exitCode === null && signal === null ? { type: 'vanished' } : { type: 'exit', exitCode, signal },
  };
}
