import { DcapiError } from '../../index.js';
import { badUsage } from '../exit.js';
import { plural } from '../output/text.js';
import { selectOne } from '../select.js';
import type { Session } from '../session.js';
import { type StreamName, streamOutput } from '../stream-output.js';

export interface LogsOptions {
  key?: string;
  follow?: boolean;
  attempt?: string;
  stdout?: boolean;
  stderr?: boolean;
}

export async function logs(session: Session, [name]: string[], options: LogsOptions): Promise<void> {
  const unit = await selectOne(session, name, options);
  const { attempt, state, reason } = await unit.status();
  if (state === 'unknown') throw new DcapiError('DAMAGED', reason ?? '');
  const only = options.attempt === undefined ? undefined : Number(options.attempt);
  if (only !== undefined && !(Number.isInteger(only) && only >= 1 && only <= attempt)) {
    badUsage(`There is no attempt ${options.attempt}: the unit has had ${plural(attempt, 'attempt')}.`);
  }
  const both: StreamName[] = ['stdout', 'stderr'];
  const streams = options.stdout || options.stderr ? both.filter((stream) => options[stream]) : both;
  session.endWithReader();
  if (only === undefined && attempt > 1) session.out.say('--- attempt 1 ---');
  await streamOutput(session, unit, { from: only ?? 1, to: only, streams, until: options.follow ? 'ended' : 'now' });
}
