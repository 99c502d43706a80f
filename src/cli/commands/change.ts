// The commands that change the state of units. All units are asked at once, so that they share scheduler calls.
import { DcapiError, hasFailed, type Status, type WorkUnit } from '../../index.js';
import { groupBy } from '../../support/collections.js';
import { plural, safeLine, shortId, stateWord } from '../output/text.js';
import { namesUnits, needSelection, type Selectors, select, selectToWaitFor } from '../select.js';
import type { Session } from '../session.js';
import { type ResourceOptions, resourcesOf } from '../values.js';
import { waitAndReport } from '../wait-and-report.js';

export interface ChangeOptions extends Selectors, ResourceOptions {
  force?: boolean;
  wait?: boolean;
  timeLimit?: string;
}

interface Change {
  done: string;
  /** Of the units that a selector finds, those for which the command makes sense. A named unit is always asked. */
  appliesTo(status: Status, options: ChangeOptions): boolean;
  act(unit: WorkUnit, status: Status, options: ChangeOptions, signal: AbortSignal): Promise<Status>;
  /** False if the job ended by itself first. */
  achieved?(status: Status): boolean;
  /** Set if a running unit to which the command does not apply is left as it is. */
  needless?: string;
}

const CHANGES = {
  cancel: {
    done: 'Cancelled',
    appliesTo: ({ state }) => state !== 'finished' && state !== 'aborted',
    async act(unit, { state }, { key }, signal) {
      if (key === undefined || state !== 'finished') return unit.cancel({ signal });
      throw new DcapiError('WRONG_STATE', 'This unit has finished, so it cannot be cancelled.');
    },
    achieved: ({ state }) => state === 'aborted',
  },
  suspend: {
    done: 'Suspended',
    appliesTo: ({ state }) => state === 'running',
    async act(unit, status, { force }, signal) {
      if (status.state !== 'finished' && status.state !== 'aborted') return unit.suspend({ force, signal });
      throw new DcapiError('WRONG_STATE', `Only a running unit can be suspended, and this one is ${status.state}.`);
    },
    achieved: ({ state }) => state === 'suspended',
  },
  resume: {
    done: 'Resumed',
    needless: 'is not suspended',
    // An earlier resume may have been killed halfway.
    appliesTo: ({ state, phase, attempt }) => state === 'suspended' || (phase === 'submitting' && attempt > 1),
    act: (unit, _status, _options, signal) => unit.resume({ signal }),
  },
  hold: {
    done: 'Held',
    appliesTo: ({ phase }) => phase === 'queued' || phase === 'executing',
    act: (unit, _status, _options, signal) => unit.hold({ signal }),
    achieved: ({ phase }) => phase === 'held',
  },
  release: {
    done: 'Released',
    needless: 'is not held',
    appliesTo: ({ phase }) => phase === 'held',
    act: (unit, _status, options, signal) => unit.release({ resources: resourcesOf(options), signal }),
  },
  retry: {
    done: 'Started',
    appliesTo: (status, { state }) =>
      hasFailed(status) || (state !== undefined && (status.phase === 'held' || status.state === 'ready')),
    act: (unit, { state }, options, signal) =>
      state === 'ready'
        ? unit.submit({ signal })
        : unit.retry({ resources: resourcesOf(options), timeLimit: options.timeLimit, signal }),
  },
} satisfies Record<string, Change>;

export type Verb = keyof typeof CHANGES;

const NOTICE_AFTER_MS = 5000;

export async function change(verb: Verb, session: Session, names: string[], options: ChangeOptions): Promise<void> {
  const { out, signal } = session;
  const { done, appliesTo, act, achieved, needless }: Change = CHANGES[verb];
  needSelection(verb, names, options);
  const named = namesUnits(names, options);
  const found = await (options.wait ? selectToWaitFor : select)(session, names, {
    ...options,
    currentOnly: verb === 'retry',
  });
  const selected = found.filter(({ status }) => named || appliesTo(status, options));
  const changed: WorkUnit[] = [];
  const untouched: WorkUnit[] = [];
  let left = selected.length;
  const advice =
    verb === 'suspend' && !options.force
      ? ' A program stops only when it checks for the request; --force evicts it.'
      : '';
  const timer = setTimeout(() => out.say(`Still waiting for ${plural(left, 'unit')}.${advice}`), NOTICE_AFTER_MS);
  await Promise.all(
    selected.map(async ({ unit, status: before }) => {
      try {
        const status = await act(unit, before, options, signal);
        if (!options.wait) out.status(status);
        if (needless && before.phase !== 'suspending' && !appliesTo(before, options)) {
          untouched.push(unit);
          out.say(`${shortId(unit)} ${needless}. It is ${stateWord(status)}.`);
        } else if (achieved?.(status) ?? true) changed.push(unit);
        else out.say(`${shortId(unit)} had already ended: ${stateWord(status)}.`);
      } catch (error) {
        session.report(error, unit);
      }
      left -= 1;
    }),
  );
  clearTimeout(timer);
  if (changed.length > 0) out.say(`${done} ${plural(changed.length, 'unit')}.`);
  else if (selected.length === 0 && names.length === 0) out.say(`There is no unit to ${verb}.`);
  if (verb === 'retry' && !named && !options.state && !out.json) {
    const { held } = await (await session.master()).counts({ tag: options.tag, superseded: false });
    if (held > 0)
      out.say(
        `That leaves ${plural(held, 'held unit')}. Run \`dcapi release\` to continue, or \`dcapi retry --state held\` to start again.`,
      );
  }
  if (verb === 'retry') await sayWhatIsOlder(session, changed);
  const awaited = options.wait ? [...changed, ...untouched] : [];
  if (awaited.length > 0) await waitAndReport(session, awaited);
}

async function sayWhatIsOlder(session: Session, retried: WorkUnit[]): Promise<void> {
  const tags = new Set(retried.map(({ tag }) => tag ?? null));
  if (tags.size === 0) return;
  const filter = tags.has(null) ? {} : { tag: [...tags].filter((tag) => tag !== null) };
  const older = await (await session.master()).olderVersions(filter);
  const rows = older.filter(({ tag, key, result }) => result?.ok && key !== null && tags.has(tag));
  for (const [tag, { length }] of groupBy(rows, ({ tag }) => tag)) {
    const which = `${plural(length, 'ok unit')} with ${tag === null ? 'no tag' : `the tag ${safeLine(tag)}`}`;
    session.out.say(
      `${which} ran with an older version of the project or program. Run the sweep's command again to update ${length === 1 ? 'it' : 'them'}.`,
    );
  }
}
