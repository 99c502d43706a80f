// The submit file that puts a call's jobs into the queue on hold, and what condor_submit answers.
import { STARTED } from './ads.js';
import type { Line } from './commands.js';
import type { Description } from './describe.js';
import { errorOf } from './failures.js';
import { escapeDollars } from './quote.js';
import { batchFile } from './submit-file.js';
import type { ToolOutput } from './tools.js';

// Execute, evict, terminate, shadow exception, abort, hold, release, and the three of a lost connection.
const HINTED_EVENTS = '1,4,5,7,9,12,13,22,23,24';

/** `tag` is the ClassAd string that names the instance. */
export function stagingFile(jobs: Description[], tag: string, id: string, hintLog: string): string {
  const extra: Line[] = [
    { key: 'hold', value: 'true' },
    { key: 'MY.DcapiInstance', value: tag },
    { key: 'MY.DcapiCall', value: `"${id}"` },
    { key: 'MY.DcapiGate', value: 'true' },
    { key: 'requirements', value: `($(requirements:true)) && ${STARTED}` },
  ];
  if (!jobs[0]?.lines.some(({ key }) => key === 'dagman_log')) {
    extra.push(
      { key: 'dagman_log', value: escapeDollars(hintLog) },
      { key: 'MY.DAGManNodesMask', value: `"${HINTED_EVENTS}"` },
    );
  }
  return batchFile(jobs, extra);
}

export function submittedIds(output: ToolOutput): string[] {
  const ids = [...output.stdout.matchAll(/^(\d+)\.(\d+) - \d+\.(\d+)\s*$/gm)].flatMap(([, cluster, first, last]) =>
    Array.from({ length: Number(last) - Number(first) + 1 }, (_, step) => `${cluster}.${Number(first) + step}`),
  );
  // It exits with 0 after it has asked the user to fetch a token.
  const error = (!output.ok || ids.length === 0) && errorOf('condor_submit', output);
  if (error && (!output.ok || error.failure === 'fatal')) throw error;
  return ids;
}
