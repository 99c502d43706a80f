import type { Forecast } from '../../index.js';
import { badUsage } from '../exit.js';
import { describeForecast } from '../output/forecast.js';
import type { Session } from '../session.js';
import { flagOf, SWEEP_OPTIONS, UNIT_OPTIONS } from '../spec/options.js';
import { readSpecs } from '../specs.js';
import type { SubmitOptions } from './submit.js';

type Options = SubmitOptions & { runTime?: string };

export async function forecast(session: Session, command: string[], options: Options): Promise<void> {
  const hasSpecs = command.length > 0 || (options.spec ?? options.submitFile ?? options.client) !== undefined;
  const result = await (hasSpecs ? ofSpecs(session, command, options) : ofTag(session, options));
  if (session.out.json) session.out.object(result);
  else session.out.tell(describeForecast(result));
}

async function ofSpecs(session: Session, command: string[], options: Options): Promise<Forecast> {
  const { out, signal } = session;
  const { runTime, rerun } = options;
  const master = await session.master();
  const specs = await readSpecs(master, command, options, { signal, warn: (text) => out.warn(text) });
  return specs.blame(master.forecast(specs.list, { runTime, rerun, sweep: specs.keyed, signal }));
}

async function ofTag(session: Session, options: Options): Promise<Forecast> {
  const { tag, runTime } = options;
  if (tag === undefined) badUsage('Give a command as for `dcapi run`, or the --tag of units that are under way.');
  const other = [...UNIT_OPTIONS, ...SWEEP_OPTIONS].find((name) => name !== 'tag' && options[name] !== undefined);
  if (other || options.rerun)
    badUsage(`${other ? flagOf(other) : '--rerun'} needs a command. For units that are under way, give only --tag.`);
  return (await session.master()).forecast({ tag }, { runTime, signal: session.signal });
}
