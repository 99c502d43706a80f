// Gathers the work and the pool's figures for the simulation in model/forecast/. It writes nothing.
import type { Backend } from '../../backends/backend.js';
import type { Backends } from '../../backends/backends.js';
import type { Catalog } from '../../catalog/catalog.js';
import { measuredDelays } from '../../catalog/delays.js';
import { type PlacedExecution, recentExecutions } from '../../catalog/executions.js';
import { type Remaining, remainingOf } from '../../catalog/remaining.js';
import { DcapiError } from '../../errors.js';
import { longestSeconds, MANY_LOCAL, meanRunTime } from '../../model/bundle-sizes.js';
import { chooseFigures, type Known, mapFigures, mean, type Source } from '../../model/forecast/figures.js';
import { expectedSeconds, predict, unitsOf, type Workload } from '../../model/forecast/forecast.js';
import { runTimesOf } from '../../model/forecast/measure.js';
import { isPredictable, slotsInUse } from '../../model/forecast/under-way.js';
import type { Limits, StoredSpec } from '../../model/schema.js';
import { quoted, type Spec } from '../../model/spec.js';
import { groupBy } from '../../support/collections.js';
import { throwIfAborted } from '../../support/time.js';
import { canBundle, shareOf } from '../bundles/bundler.js';
import { FIRST_BATCH } from '../create/submit-specs.js';
import { BATCH } from '../submit/submit-batch.js';
import { checkArguments, givenSeconds } from './arguments.js';
import type { NewWork } from './new-work.js';
import type { Forecast, ForecastOptions, ForecastSubject } from './types.js';

interface Campaign {
  backend: Backend;
  /** The unit that stands for all. */
  spec: StoredSpec;
  limits: Limits;
  executions: PlacedExecution[];
  work: Workload;
  /** The slots that it has now, if they are all that it can get. */
  slotsInUse?: number | undefined;
}

export class Forecaster {
  constructor(
    private readonly catalog: Catalog,
    private readonly backends: Backends,
    private readonly newWork: NewWork,
    private readonly hasSupervisor: boolean,
  ) {}

  async forecast(subject: ForecastSubject, options: ForecastOptions): Promise<Forecast> {
    checkArguments(subject, options);
    const given = givenSeconds(options);
    throwIfAborted(options.signal);
    return 'tag' in subject ? this.#ofTag(subject.tag, given, options.signal) : this.#ofSpecs(subject, given, options);
  }

  /** Asks the scheduler nothing. Null if there is too little to go by. */
  async secondsLeft(tag: string | null): Promise<number | null> {
    const campaign = this.#underWay(await remainingOf(this.catalog, tag));
    if (!campaign) return null;
    const { backend, limits, executions, work } = campaign;
    if (!isPredictable(work)) return null;
    const slots = backend.name === 'local' ? (await backend.slots(limits.resources)).total : work.heldSlots;
    const delays = measuredDelays(this.catalog, backend.name, slots, executions);
    const figures = chooseFigures(backend.name, [['measured', { ...delays, slots }]]);
    const pool = mapFigures(figures, ({ value }) => value);
    return Math.ceil(expectedSeconds(work, pool));
  }

  async #ofSpecs(specs: readonly Spec[], given: number | undefined, options: ForecastOptions): Promise<Forecast> {
    const { sweep = true, rerun = false, signal } = options;
    const starting = await this.newWork.among(specs, sweep, rerun, () => throwIfAborted(signal));
    const reused = specs.length - starting.length;
    const kinds = groupBy(starting, ({ tag, executable, resources, bundle }) =>
      JSON.stringify([tag, executable.source, resources, bundle]),
    );
    const [commonest] = [...kinds.values()].sort((a, b) => b.length - a.length);
    if (!commonest) return { ...this.#nothingToRun([]), reused };
    const [spec] = commonest;
    const notes = [
      ...(kinds.size > 1 ? ['The units differ in tag, program or resources. All count as the commonest kind.'] : []),
      ...(starting.some(({ after }) => after) ? [UPSTREAM_NOTE] : []),
    ];
    const left = { running: [], queued: [], others: starting.length, ended: [] };
    const campaign = this.#campaign(this.backends.choose().backend, spec, spec, left);
    return { ...(await this.#simulate(campaign, given, notes, signal)), reused };
  }

  async #ofTag(tag: string, given: number | undefined, signal: AbortSignal | undefined): Promise<Forecast> {
    const left = await remainingOf(this.catalog, tag);
    if (!left.exists) throw new DcapiError('NOT_FOUND', `No unit has the tag ${quoted(tag)}.`);
    const notes = [
      ...(left.held > 0 ? [`Held units do not count: there ${left.held === 1 ? 'is 1' : `are ${left.held}`}.`] : []),
      ...(left.example?.attempt?.waiting ? [UPSTREAM_NOTE] : []),
    ];
    const campaign = this.#underWay(left);
    return campaign ? this.#simulate(campaign, given, notes, signal) : this.#nothingToRun(notes);
  }

  #underWay(left: Remaining): Campaign | undefined {
    const { example, running, queued } = left;
    if (!example) return undefined;
    const backend = this.backends.named(example.attempt?.job?.backend ?? this.backends.choose().backend.name);
    const campaign = this.#campaign(backend, example.spec, example.history.limits, left);
    // Until a job has ended, the pool may still be handing out slots.
    const isSteady = backend.name === 'condor' && queued.length > 0 && campaign.executions.length > 0;
    const heldSlots = slotsInUse(running.length, campaign.executions, Date.now() / 1000);
    const work = { ...campaign.work, heldSlots };
    return { ...campaign, work, slotsInUse: isSteady && heldSlots > 0 ? heldSlots : undefined };
  }

  #campaign(
    backend: Backend,
    spec: StoredSpec,
    limits: Limits,
    { running, queued, others, ended }: Pick<Remaining, 'running' | 'queued' | 'others' | 'ended'>,
  ): Campaign {
    const executions = [
      ...ended,
      ...recentExecutions(this.catalog, { tag: spec.tag, program: spec.executable.source }),
    ];
    const runTimes = runTimesOf(executions);
    const mayBundle = canBundle(backend, spec);
    const implied = backend.name === 'local' && this.hasSupervisor ? 'implied' : 1;
    const work: Workload = {
      backend: backend.name,
      runTimes,
      running,
      heldSlots: 0,
      queued,
      unsubmitted: others,
      bundling: mayBundle ? (limits.bundle ?? implied) : 1,
      canBundle: mayBundle,
      calls: [FIRST_BATCH, BATCH],
      knownSeconds: meanRunTime(runTimes),
      longestSeconds: longestSeconds(backend.name, limits),
    };
    return { backend, spec, limits, executions, work };
  }

  async #simulate(
    campaign: Campaign,
    given: number | undefined,
    notes: string[],
    signal: AbortSignal | undefined,
  ): Promise<Forecast> {
    const { backend, limits, executions } = campaign;
    const work = given === undefined ? campaign.work : { ...campaign.work, runTimes: [given] };
    if (work.runTimes.length === 0) throw noRunTimes(campaign.spec);
    const isLocal = backend.name === 'local';
    const [fitting, config] = await Promise.all([
      backend.slots(limits.resources, signal),
      isLocal ? ({} as Known) : this.backends.condor.timing(signal),
    ]);
    const { total, free } = fitting;
    // An instance with no units may have no directory yet, and the queue cannot be asked about it.
    const ownJobs = free < total && this.catalog.size() > 0 ? await backend.count(signal) : 0;
    const slots = total > 0 ? shareOf(fitting, ownJobs) : undefined;
    const sources: [Source, Known][] = [
      // A limit on starts holds even if a few jobs have been seen to start faster.
      ['config', { startsPerSecond: config.startsPerSecond }],
      ['measured', { ...measuredDelays(this.catalog, backend.name, total, executions), slots: campaign.slotsInUse }],
      [isLocal ? 'config' : 'pool', { slots }],
      ['config', config],
    ];
    const figures = chooseFigures(backend.name, sources);
    const runSeconds = {
      value: mean(work.runTimes),
      source: given === undefined ? ('measured' as const) : ('given' as const),
      samples: given === undefined ? work.runTimes.length : 0,
    };
    const isBundledLocally = unitsOf(work) >= MANY_LOCAL || work.running.some(({ waiting }) => waiting > 0);
    return {
      backend: backend.name,
      units: unitsOf(work),
      reused: 0,
      bundle: work.bundling === 'implied' ? (isBundledLocally ? 'auto' : 1) : work.bundling,
      ...predict(work, figures),
      figures: { runSeconds, ...figures },
      notes: figures.slots.source === 'assumed' ? [...notes, NO_SLOT_NOTE] : notes,
    };
  }

  #nothingToRun(notes: string[]): Forecast {
    const backend = this.backends.choose().backend.name;
    const times = { seconds: 0, lowSeconds: 0, highSeconds: 0 };
    return { backend, units: 0, reused: 0, bundle: 1, ...times, best: null, otherSlots: [], figures: null, notes };
  }
}

const UPSTREAM_NOTE = 'The wait for upstream units does not count.';
const NO_SLOT_NOTE = 'No slot that fits these units can be seen. Unless slots come on demand, they will not run.';

function noRunTimes({ tag }: StoredSpec): DcapiError {
  const which = tag === undefined ? 'this program and no tag' : `this program and the tag ${quoted(tag)}`;
  const advice = 'Run a few first, or give a run time, as in --run-time 5min (`runTime` in the library).';
  return new DcapiError(
    'BAD_ARGUMENT',
    `No recent unit with ${which} has succeeded, so their run time is unknown. ${advice}`,
  );
}
