import { DcapiError } from '../../index.js';
import { Exit } from '../exit.js';
import { plural, safeLine, stateWord } from '../output/text.js';
import { needSelection, type Selected, type Selectors, select } from '../select.js';
import type { Session } from '../session.js';
import { seconds } from '../values.js';

const SPARED_LISTED = 5;

export async function rm(
  session: Session,
  names: string[],
  options: Selectors & { force?: boolean; olderThan?: string },
): Promise<void> {
  const { out, signal } = session;
  const { olderThan, force } = options;
  if (olderThan === undefined) needSelection('remove', names, options);
  const before = olderThan === undefined ? undefined : Date.now() - seconds('older-than', olderThan) * 1000;
  const selected = (await select(session, names, options)).filter(
    ({ status }) => before === undefined || Date.parse(status.updatedAt ?? '') <= before,
  );
  let [removed, spared] = [0, 0];
  await Promise.all(
    selected.map(async ({ unit, status }) => {
      try {
        const why = force ? undefined : await reasonToSpare({ unit, status: await unit.status() });
        if (why) {
          spared += 1;
          session.exit(Exit.failed);
          if (out.json || spared <= SPARED_LISTED) throw new DcapiError('WRONG_STATE', `Not removed, because ${why}.`);
          return;
        }
        await unit.destroy({ signal });
        removed += 1;
        if (out.json) out.object({ ...status, removed: true });
        else out.line(safeLine(unit.name));
      } catch (error) {
        session.report(error, unit);
      }
    }),
  );
  out.say(
    `Removed ${plural(removed, 'unit')}${spared > 0 ? `, and spared ${spared}. Use --force to remove those too` : ''}.`,
  );
}

async function reasonToSpare({ unit, status }: Selected): Promise<string | undefined> {
  if (status.state === 'unknown') return 'it is damaged, and may hold a result';
  if (status.state === 'running' || status.state === 'suspended') return `it is ${stateWord(status)}`;
  const unhandled = (await unit.pending()).findLast(({ type }) => type !== 'aborted');
  return unhandled && `nobody has acknowledged its ${unhandled.type}`;
}
