import { passOn } from '../pass-on.js';
import type { Session } from '../session.js';
import { settle } from '../settle.js';
import { type SubmitOptions, start } from './submit.js';

export async function run(
  session: Session,
  command: string[],
  options: SubmitOptions & { collect?: string },
): Promise<void> {
  const started = await start(session, command, options);
  if (!started) return;
  const [unit, ...others] = started.units;
  const single = others.length === 0 && options.each === undefined && !session.out.json ? unit : undefined;
  const from = Math.max(1, (await single?.status())?.attempt ?? 0);
  // Attempts that fail and are retried may have come and gone by now.
  const first = single && !started.keyed ? 1 : from;
  await settle(session, started.units, {
    collect: options.collect,
    repeatable: started.keyed,
    passOn: single && (() => passOn(session, single, { from: first, streams: ['stdout', 'stderr'], until: 'settled' })),
  });
}
