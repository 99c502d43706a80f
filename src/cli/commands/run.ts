import { badUsage } from '../exit.js';
import type { Session } from '../session.js';
import { isSweep } from '../spec/options.js';
import { streamOutput } from '../stream-output.js';
import { waitAndReport } from '../wait-and-report.js';
import { type SubmitOptions, start } from './submit.js';

export async function run(session: Session, command: string[], options: SubmitOptions): Promise<void> {
  const started = await start(session, command, options);
  if (!started) {
    if (options.collect !== undefined && !options.dryRun)
      (await import('../collect/collect.js')).warnNotUpdated(session, options.collect);
    return;
  }
  if (started.units.length === 0) badUsage('There is nothing to run: no spec was given.');
  const [unit, ...others] = started.units;
  const single = others.length === 0 && !isSweep(options) && !session.out.json ? unit : undefined;
  const from = Math.max(1, (await single?.status())?.attempt ?? 0);
  // Attempts that fail and are retried may have come and gone by now.
  const first = single && !started.keyed ? 1 : from;
  await waitAndReport(session, started.units, {
    collect: options.collect,
    repeatable: started.keyed,
    suggestsBundles: others.length > 0,
    streamOutput:
      single && (() => streamOutput(session, single, { from: first, streams: ['stdout', 'stderr'], until: 'settled' })),
  });
}
