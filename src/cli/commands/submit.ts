import { hasCode } from '../../errors.js';
import { DcapiError, type Status, type Sweep, type WorkUnit } from '../../index.js';
import { groupBy } from '../../support/collections.js';
import { readEnd, stat } from '../../support/files.js';
import { checkGathered, sayWhatIsAwaited } from '../campaigns/upstream.js';
import { badUsage } from '../exit.js';
import { describeSupervisor } from '../output/supervisor.js';
import {
  describeRejections,
  groupRejections,
  nearPath,
  plural,
  safe,
  safeLine,
  shellWord,
  wasRejected,
} from '../output/text.js';
import type { Session } from '../session.js';
import { isSweep, type SpecOptions } from '../spec/options.js';
import { readSpecs } from '../specs.js';

const MANY_SPECS = 1000;

export type SubmitOptions = SpecOptions & { dryRun?: boolean; rerun?: boolean; notify?: string };

export async function submit(session: Session, command: string[], options: SubmitOptions): Promise<void> {
  const started = await start(session, command, options);
  const rejected: Status[] = [];
  for (const unit of started?.units ?? []) {
    const status = await unit.status();
    session.out.status(status);
    if (!wasRejected(status)) continue;
    if (session.out.json) session.report(new DcapiError('SUBMIT_REJECTED', status.reason ?? ''), unit);
    else rejected.push(status);
  }
  for (const group of groupRejections(rejected)) {
    if (group.length > 1) session.report(new DcapiError('SUBMIT_REJECTED', describeRejections(group)));
    else session.report(new DcapiError('SUBMIT_REJECTED', group[0].reason ?? ''), group[0]);
  }
  const master = await session.master();
  if (!started || master.config.setting('Supervisor')) return;
  const supervisor = await master.supervisor();
  if (supervisor.state === 'off') session.out.say(describeSupervisor(supervisor));
}

/** Undefined after a dry run. */
export async function start(
  session: Session,
  command: string[],
  options: SubmitOptions,
): Promise<{ units: WorkUnit[]; keyed: boolean } | undefined> {
  const { out, signal } = session;
  const { rerun, notify } = options;
  if (options.submitFile === undefined && command[0] !== undefined) checkNotSubmitFile(command[0]);
  const master = await session.master();
  const specs = await readSpecs(master, command, options, { signal, warn: (text) => out.warn(text) });
  if (specs.list.length >= MANY_SPECS) compileLess();
  await checkGathered(out, master, specs.list);
  if (options.dryRun) {
    for (const submitFile of await specs.blame(master.preview(specs.list, { signal }))) {
      if (out.json) out.object({ submitFile });
      else out.line(safe(submitFile));
    }
    return void out.say(`Dry run: ${plural(specs.list.length, 'unit')} checked, none created.`);
  }
  if (rerun && !specs.keyed && specs.list.some((spec) => spec?.key))
    badUsage('With --rerun, either every spec has a key or none has.');
  try {
    if (!specs.keyed) {
      const units = await specs.blame(master.submit(specs.list, { signal, notify }));
      if (units.length > 1) out.say(`Submitted ${plural(units.length, 'unit')}.`);
      await sayWhatIsAwaited(out, master, specs.list);
      return { units, keyed: false };
    }
    const sweep = await specs.blame(master.sweep(specs.list, { signal, rerun, notify }));
    const units = [...new Map(sweep.units.map((unit) => [unit.id, unit])).values()];
    if (isSweep(options) || units.length > 1) out.say(describeSweep(sweep));
    else if (sweep.reused > 0) {
      const which = specs.list[0]?.key === undefined ? 'does the same work' : 'has this key';
      out.say(`Reusing the unit that ${which}. To run it again, add --rerun.`);
    }
    if (sweep.failed > 0)
      out.say(
        `${plural(sweep.failed, 'reused unit')} failed or had been cancelled. Run \`dcapi retry --failed\` to try again.`,
      );
    if (sweep.outdatedJobs > 0)
      out.say(
        `${plural(sweep.outdatedJobs, 'superseded unit')} will run on, unless you cancel them. \`dcapi ls --all\` shows them.`,
      );
    if (sweep.dependents.length > 0) out.say(describeDependents(sweep.dependents));
    await sayWhatIsAwaited(out, master, specs.list);
    return { units, keyed: true };
  } catch (error) {
    if (!hasCode(error, 'SCHEDULER_UNREACHABLE', 'ABORTED')) throw error;
    session.report(error);
    const next = specs.keyed ? 'Run the same command again to go on.' : 'To start them: dcapi retry --state ready';
    return void out.say(`Jobs that were submitted run on, and the other units stay ready. ${next}`);
  }
}

/** A large sweep makes hundreds of functions hot. Inlining them into each other takes more CPU than it saves. */
function compileLess(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--no-turbo-inlining');
}

function checkNotSubmitFile(program: string): void {
  const stats = stat(program);
  if (!stats?.isFile() || stats.mode & 0o111) return;
  const text = readEnd(program, 2 ** 20) ?? '';
  if (!text.startsWith('#!') && /^[ \t]*queue(?![ \t]*=)(\s|$)/im.test(text))
    badUsage(`${safeLine(program)} is a submit file, not a program. Pass it as --submit-file ${shellWord(program)}.`);
}

function describeDependents(dependents: WorkUnit[]): string {
  const parts = [...groupBy(dependents, ({ tag }) => tag)].map(
    ([tag, { length }]) =>
      `${plural(length, 'unit')} with ${tag === undefined ? 'no tag' : `the tag ${safeLine(tag)}`}`,
  );
  const whose = dependents.length === 1 ? 'its command' : `their command${parts.length > 1 ? 's' : ''}`;
  return `${parts.join(' and ')} used the old results. Run ${whose} again.`;
}

function describeSweep({ reused, started, changed }: Sweep): string {
  const all = [...new Set(changed.map((name) => (name.startsWith('/') ? nearPath(name) : name)))];
  const names = all.slice(0, 5);
  const more = all.length > names.length ? ` and ${all.length - names.length} more` : '';
  return `Reusing ${plural(reused, 'row')} and starting ${started}.${names.length > 0 ? ` Changed: ${names.join(', ')}${more}.` : ''}`;
}
