import { hasCode } from '../../errors.js';
import { DcapiError, type WorkUnit } from '../../index.js';
import { plural, safe } from '../output/text.js';
import type { Session } from '../session.js';
import { readSpecs, type SpecOptions } from '../specs.js';

export type SubmitOptions = SpecOptions & { dryRun?: boolean };

export async function submit(session: Session, command: string[], options: SubmitOptions): Promise<void> {
  const started = await start(session, command, options);
  for (const unit of started?.units ?? []) {
    const status = await unit.status();
    session.out.status(status);
    if (status.jobId !== null || !status.reason?.startsWith('The job was rejected')) continue;
    session.report(new DcapiError('SUBMIT_REJECTED', status.reason), unit);
  }
}

/** Undefined after a dry run. */
export async function start(
  session: Session,
  command: string[],
  options: SubmitOptions,
): Promise<{ units: WorkUnit[]; keyed: boolean } | undefined> {
  const { out, signal } = session;
  const master = await session.master();
  const specs = await readSpecs(master, command, options);
  if (options.dryRun) {
    for (const submitFile of await specs.blame(master.preview(specs.list))) {
      if (out.json) out.object({ submitFile });
      else out.line(safe(submitFile));
    }
    return void out.say(`Dry run: ${plural(specs.list.length, 'unit')} checked, none created.`);
  }
  const began = new Date().toISOString();
  try {
    const units = [
      ...new Map((await specs.blame(master.submit(specs.list, { signal }))).map((unit) => [unit.id, unit])).values(),
    ];
    let known = 0;
    if (specs.keyed && !out.json)
      for (const unit of units) known += Number(((await unit.status()).createdAt ?? '') < began);
    if (units.length > 1)
      out.say(`Submitted ${plural(units.length - known, 'new unit')}${known > 0 ? `; ${known} existed already` : ''}.`);
    else if (known > 0) out.say('The unit with this key exists already.');
    return { units, keyed: specs.keyed };
  } catch (error) {
    if (!hasCode(error, 'SCHEDULER_UNREACHABLE', 'ABORTED')) throw error;
    session.report(error);
    const next = specs.keyed ? 'Run the same command again to go on.' : 'To start them: dcapi retry --state ready';
    return void out.say(`Jobs that were submitted run on, and the other units stay ready. ${next}`);
  }
}
