import type { Setup } from '../backends/backends.js';
import type { SubmitFile } from '../backends/condor/submit-files/read.js';
import { findByName, findOwned, idInName } from '../catalog/lookup.js';
import type { UnitRecord } from '../catalog/unit-record.js';
import { Config } from '../config/config.js';
import type { Specs, Submitted } from '../engine/create/submit-specs.js';
import { buildEngine, type Engine } from '../engine/engine.js';
import type { UnitEvent } from '../engine/events/events.js';
import { shortRunTime } from '../engine/forecast/short-units.js';
import type { Forecast, ForecastOptions, ForecastSubject } from '../engine/forecast/types.js';
import type { WatchOptions } from '../engine/monitor/watch.js';
import { requestForSpec } from '../engine/submit/job-request.js';
import type { SupervisorStatus } from '../engine/supervisor/handover.js';
import { asStorageError } from '../errors.js';
import { type Counts, type Summary, summaryOf } from '../model/counts.js';
import { checkFilter, checkOptions, type Filter } from '../model/filter.js';
import type { Spec } from '../model/spec.js';
import type { Status } from '../model/status.js';
import { versionOf, withOlderVersion } from '../model/versions.js';
import type { Table } from '../results/table.js';
import { throwIfAborted } from '../support/time.js';
import { checkProcessing, deliverTo } from './process.js';
import { type Submitting, submitSpecs } from './submit.js';
import { expandSubmitFile } from './submit-file.js';
import type {
  Handlers,
  Mapped,
  MasterOptions,
  NotifyOptions,
  ProcessOptions,
  SubmitFileOptions,
  Sweep,
  SweepOptions,
  TableOptions,
} from './types.js';
import { settledRows, settledStatuses } from './waiting.js';
import { type Waiting, WorkUnit } from './work-unit.js';

/** Creates, submits and follows the work units of one instance. Any number of masters may share it. */
export class Master implements AsyncDisposable {
  /** Our keys and the application's own. */
  readonly config: Config;
  /** The instance's directory. */
  readonly dir: string;
  readonly #engine: Engine;
  #closed: Promise<void> | undefined;

  private constructor({ onLog, ...options }: MasterOptions) {
    this.config = new Config(options);
    this.#engine = buildEngine(this.config, onLog);
    this.dir = this.#engine.catalog.instance.paths.dir;
  }

  /** Takes a config file's path, or options. It migrates an older instance, and otherwise writes nothing. */
  static async open(options: string | MasterOptions = {}): Promise<Master> {
    try {
      const master = new Master(typeof options === 'string' ? { config: options } : options);
      await master.#engine.importer.migrate();
      return master;
    } catch (error) {
      throw asStorageError(error);
    }
  }

  /** Makes a ready unit, or finds the one that has the spec's key. */
  create(spec: Spec): Promise<WorkUnit> {
    return this.#run(async ({ intake, creator, housekeeping }) => {
      const unit = await creator.createReady(await intake.plan([spec]));
      await housekeeping.summarizeFullBatches();
      return this.#own(unit);
    });
  }

  /** Creates units and starts those that are ready. An array is checked whole before anything is created. */
  async submit(specs: Specs, options: NotifyOptions = {}): Promise<WorkUnit[]> {
    checkOptions('option', options, ['signal', 'notify']);
    return (await this.#submit(specs, options)).units;
  }

  /**
   * As `submit`, for specs that need no keys. A row whose work has been asked for before gets that unit again. One whose
   * files have changed gets a new unit, which supersedes the old one.
   */
  async sweep(specs: Specs, options: SweepOptions = {}): Promise<Sweep> {
    checkOptions('option', options, ['signal', 'rerun', 'notify']);
    const submitted = await this.#submit(specs, { ...options, automaticKeys: true });
    const { units, started, failed, outdatedJobs, changed } = submitted;
    const reused = new Set(units.map(({ id }) => id)).size - started;
    const dependents = [...submitted.dependents].map((unit) => new WorkUnit(this.#engine, unit));
    return { units, reused, started, failed, outdatedJobs, changed, dependents };
  }

  /**
   * Runs the specs as a sweep, and yields each one's status as soon as it has ended, or is held or suspended. It
   * acknowledges nothing, so after a crash it yields all results again.
   */
  async *map<S extends Spec>(
    specs: Iterable<S> | AsyncIterable<S>,
    options: SweepOptions = {},
  ): AsyncGenerator<Mapped<S>, void> {
    const all: S[] = [];
    if (Array.isArray(specs)) for (const spec of specs) all.push(spec);
    else for await (const spec of specs) all.push(spec);
    const { units } = await this.sweep(all, options);
    for await (const rows of settledRows(this.#engine, all, units, options.signal)) for (const row of rows) yield row;
  }

  /** As `wait` of each unit, at far less cost for thousands. It gives their statuses in the same order. */
  waitAll(units: readonly WorkUnit[], options: Waiting = {}): Promise<Status[]> {
    return this.#run((engine) => settledStatuses(engine, units, options));
  }

  /** Has condor_submit expand a submit file, and gives a spec for each of its jobs, to pass to `sweep`. */
  readSubmitFile(file: string, options: SubmitFileOptions = {}): Promise<SubmitFile> {
    return this.#run((engine) => expandSubmitFile(engine, this.config, file, options));
  }

  /** Takes a unit's name, its id or its key. Without `owner`, an unambiguous start of its id will do too. */
  get(name: string, options: { owner?: string | undefined } = {}): Promise<WorkUnit> {
    return this.#run(async ({ catalog, importer }) => {
      checkOptions('option', options, ['owner']);
      if (options.owner !== undefined) return this.#own(findOwned(catalog, name, options.owner));
      await importer.findUnit(idInName(catalog, name));
      return this.#own(findByName(catalog, name));
    });
  }

  /** Oldest first. */
  list(filter: Filter = {}): Promise<WorkUnit[]> {
    return this.#query(filter, ({ queries }) =>
      filter.key === undefined
        ? queries.statuses(filter, (status) => new WorkUnit(this.#engine, status))
        : queries.select(filter, ({ unit }) => this.#own(unit)),
    );
  }

  /** As `list`, with each unit's status in place of its handle. */
  statuses(filter: Filter = {}): Promise<Status[]> {
    return this.#query(filter, ({ queries }) => queries.statuses(filter, (status) => status));
  }

  /** A row for each current unit: its parameters, the fields of the outputs in `read`, and its outcome. */
  async table(options: TableOptions = {}): Promise<Table> {
    const { filterOf, makeTable } = await import('./table.js');
    const filter = filterOf(options);
    return this.#query(filter, (engine) => makeTable(engine, filter, options));
  }

  /** The current units that have another version of the project or program than the last one started in their tag. */
  olderVersions(filter: Filter = {}): Promise<Status[]> {
    return this.#query(filter, async ({ queries }) => {
      const versions = await queries.select({ ...filter, superseded: false }, ({ unit, status }) =>
        unit.damage ? [] : [versionOf(unit, status)],
      );
      return withOlderVersion(versions.flat());
    });
  }

  async counts(filter: Filter = {}): Promise<Counts> {
    const { tags: _tags, ...counts } = await this.summary(filter);
    return counts;
  }

  /** As `counts`, with the counts of each tag too. */
  summary(filter: Filter = {}): Promise<Summary> {
    return this.#query(filter, async ({ queries }) => summaryOf(await queries.countByTag(filter)));
  }

  /** Calls the handlers with each event, and resolves with the counts when every unit is settled and handled. */
  async process(handlers: Handlers = {}, options: ProcessOptions = {}): Promise<Counts> {
    checkProcessing(handlers, options);
    await this.#run(({ importer }) => importer.findCUnits());
    // Not through `#run`: what a handler throws is the caller's own, and passes unchanged.
    await deliverTo(this.#engine, handlers, options);
    const [{ scope, queries }, { tag }] = [this.#engine, options];
    return scope.everything ? this.counts({ tag }) : queries.countUnits(scope.ids, { tag });
  }

  /** The events that nobody has acknowledged. Like `process`, it also starts retries and notices vanished jobs. */
  async pending({ signal, ...filter }: Filter & Waiting = {}): Promise<UnitEvent[]> {
    throwIfAborted(signal);
    return this.#query(filter, ({ poller }) => poller.pending(filter, signal));
  }

  /** Consumes an event. Doing so twice, or after its unit was destroyed, is harmless. */
  ack(eventId: string): Promise<void> {
    return this.#run(async ({ events }) => events.acknowledge(eventId));
  }

  /** Yields each unit's status, and then each change, until the loop is left, the signal aborts or the master closes. */
  watch(options: WatchOptions = {}): AsyncGenerator<Status, void> {
    return this.#engine.watcher.statuses(options);
  }

  /** As `watch`, for each pending event, once. It consumes nothing. */
  watchEvents(options: WatchOptions = {}): AsyncGenerator<UnitEvent, void> {
    return this.#engine.watcher.pendingEvents(options);
  }

  /** A key that stays the same for as long as the spec is the same work, with the same tag and `meta`. */
  keyOf(spec: Spec): Promise<string> {
    return this.#run(async ({ intake, keys }) => keys.keyOf(await intake.planAlone({ ...spec, key: undefined })));
  }

  /** Checks the specs as `submit` would, and gives the submit file of each. Nothing is created. */
  preview(specs: readonly Spec[], { signal }: Waiting = {}): Promise<string[]> {
    return this.#run(async ({ intake, backends, catalog }) => {
      const files: string[] = [];
      for (const { spec } of await intake.plan([...specs], { check: () => throwIfAborted(signal) }))
        files.push(await backends.condor.preview(requestForSpec(catalog.instance.paths, spec)));
      return files;
    });
  }

  /** Simulates a sweep of the specs, or the rest of a tag that is under way. Nothing is created. */
  forecast(subject: ForecastSubject, options: ForecastOptions = {}): Promise<Forecast> {
    return this.#run(({ forecaster }) => forecaster.forecast(subject, options));
  }

  /** The forecast's expected time for a tag, without asking the scheduler. Null if there is too little to go by. */
  secondsLeft(tag: string | null): Promise<number | null> {
    return this.#run(({ forecaster }) => forecaster.secondsLeft(tag));
  }

  /** The mean seconds of the units that have ended since then, if they are so short that bundles would help. */
  shortRunTime(units: readonly WorkUnit[], since: Date = new Date(0)): Promise<number | null> {
    return this.#run(async ({ catalog, backends }) => shortRunTime(catalog, backends, units, since));
  }

  /** Asks the scheduler, and tells where a client's new units would go. */
  setup({ client, signal }: Waiting & { client?: string | undefined } = {}): Promise<Setup> {
    return this.#run(({ backends }) => backends.setup(client, signal));
  }

  /** Does a supervisor's work in this process, until nothing needs one. It consumes no events. */
  async supervise(options: Waiting = {}): Promise<void> {
    checkOptions('option', options, ['signal']);
    return this.#run((engine) => engine.supervise(options));
  }

  /** Tells whether a supervisor is running, and whether one is needed. `start` starts one first, if it is lacking. */
  supervisor({ signal, start }: Waiting & { start?: boolean | undefined } = {}): Promise<SupervisorStatus> {
    return this.#run(async ({ handover }) => {
      if (start) await handover.startForAll();
      return handover.status(signal);
    });
  }

  /** Compacts journals and deletes unused files, as `close` does. It is for a master that stays open for days. */
  tidy(): Promise<void> {
    return this.#run(({ housekeeping }) => housekeeping.beforeClose());
  }

  /** Ends this master's waits with a `CLOSED` error. Jobs run on, under a supervisor if they may need one. */
  close(): Promise<void> {
    this.#closed ??= this.#engine.close();
    return this.#closed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #submit(
    specs: Specs,
    { notify = this.config.setting('Notify'), ...options }: Submitting,
  ): Promise<Submitted & { units: WorkUnit[] }> {
    return this.#run(async (engine) => {
      const submitted = await submitSpecs(engine, specs, { ...options, notify });
      return { ...submitted, units: submitted.units.map((unit) => new WorkUnit(engine, unit)) };
    });
  }

  #query<T>(filter: Filter, ask: (engine: Engine) => Promise<T>): Promise<T> {
    return this.#run(async (engine) => {
      checkFilter(filter);
      await engine.importer.findCUnits();
      const answer = await ask(engine);
      engine.housekeeping.saveSummariesNowAndThen();
      engine.backends.local.nudge();
      return answer;
    });
  }

  /** A handle on a unit whose events are this master's to process. */
  #own(unit: UnitRecord): WorkUnit {
    this.#engine.scope.add(unit.id);
    return new WorkUnit(this.#engine, unit);
  }

  async #run<T>(work: (engine: Engine) => Promise<T>): Promise<T> {
    throwIfAborted(this.#engine.lifetime.closing);
    try {
      return await work(this.#engine);
    } catch (error) {
      throw asStorageError(error);
    }
  }
}
