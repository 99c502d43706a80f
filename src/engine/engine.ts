// Builds the parts of one master, and gives each the parts that it uses. The API calls those that are public.
import { Backends } from '../backends/backends.js';
import { Catalog } from '../catalog/catalog.js';
import type { Config } from '../config/config.js';
import { createLog, type Log } from '../config/logger.js';
import { Digests } from '../storage/digests.js';
import { Hints } from '../storage/hints.js';
import { Instance } from '../storage/instance.js';
import { InstancePaths } from '../storage/paths.js';
import { Snapshots } from '../storage/snapshots.js';
import { Commands } from './actions/commands.js';
import { Destroyer } from './actions/destroyer.js';
import { Directories } from './actions/directories.js';
import { JobActions } from './actions/job-actions.js';
import { Backoff } from './backoff.js';
import { Bundler } from './bundles/bundler.js';
import { BundleUpkeep } from './bundles/upkeep.js';
import { AutomaticKeys } from './create/automatic-keys.js';
import { Creator } from './create/creator.js';
import { EarlierRows } from './create/earlier-rows.js';
import { Intake } from './create/intake.js';
import { SpecSubmitter } from './create/submit-specs.js';
import { Dependents } from './dependencies/dependents.js';
import { Gate } from './dependencies/gate.js';
import { Upstream } from './dependencies/upstream.js';
import { Delivery, type Recipient } from './events/delivery.js';
import { Events } from './events/events.js';
import { Poller } from './events/poller.js';
import { Scope } from './events/scope.js';
import { Forecaster } from './forecast/forecaster.js';
import { NewWork } from './forecast/new-work.js';
import { StatusReader } from './forecast/status-reader.js';
import { Housekeeping } from './housekeeping.js';
import { Importer } from './importer.js';
import { JournalWriter } from './journal-writer.js';
import { Lifetime } from './lifetime.js';
import { Monitor } from './monitor/monitor.js';
import { Watcher } from './monitor/watch.js';
import { Notifier } from './notify/notifier.js';
import { Queries } from './queries.js';
import { StatusSync } from './status-sync.js';
import { MemberDirectories } from './submit/member-directories.js';
import { OldJobs } from './submit/old-jobs.js';
import { Preparer } from './submit/preparer.js';
import { QueueLimit } from './submit/queue-limit.js';
import { SubmitBatch } from './submit/submit-batch.js';
import { Submitter } from './submit/submitter.js';
import { Handover } from './supervisor/handover.js';
import { HoldChecks } from './supervisor/hold-checks.js';
import { Reconciler } from './supervisor/reconcile.js';
import { Recovery } from './supervisor/recovery.js';
import { type ServiceOptions, SupervisorService } from './supervisor/service.js';
import { Strays } from './supervisor/strays.js';
import { Supervisor } from './supervisor/supervisor.js';
import { UnitFiles } from './unit-files.js';

export interface Engine {
  lifetime: Lifetime;
  catalog: Catalog;
  backends: Backends;
  importer: Importer;
  sync: StatusSync;
  upstream: Upstream;
  queries: Queries;
  intake: Intake;
  keys: AutomaticKeys;
  creator: Creator;
  specs: SpecSubmitter;
  commands: Commands;
  destroyer: Destroyer;
  monitor: Monitor;
  watcher: Watcher;
  events: Events;
  poller: Poller;
  scope: Scope;
  housekeeping: Housekeeping;
  notifier: Notifier;
  handover: Handover;
  forecaster: Forecaster;
  supervise(options: ServiceOptions): Promise<void>;
  deliver(recipient: Recipient): Promise<void>;
  close(): Promise<void>;
}

export function buildEngine(config: Config, onLog: Log | undefined): Engine {
  const workingDirectory = config.setting('WorkingDirectory') ?? config.dir;
  const paths = new InstancePaths(workingDirectory, config.setting('InstanceUUID') ?? 'default');
  const log = createLog(config, workingDirectory, onLog);
  for (const warning of config.warnings) log('warning', warning);
  const lifetime = new Lifetime(log);
  const backoff = new Backoff(config.setting('SubmitRetry'), config.setting('SubmitRetrySleepTime'), log);

  const instance = new Instance(paths);
  const [hints, snapshots, digests] = [new Hints(paths), new Snapshots(instance), new Digests()];
  const catalog = new Catalog(instance);
  const backends = new Backends(instance, config, hints, log);

  const writer = new JournalWriter(catalog, hints);
  const sync = new StatusSync(instance, writer);
  const upstream = new Upstream(catalog, sync);
  sync.upstreamOf = (unit) => upstream.progressOf(unit);
  const queries = new Queries(catalog, sync);
  const events = new Events(catalog, sync, writer);
  const files = new UnitFiles(paths, config, digests, snapshots, writer, log);
  const directories = new Directories(instance, writer);
  const housekeeping = new Housekeeping(catalog, writer, snapshots, hints);

  const preparer = new Preparer(instance, new MemberDirectories(catalog), files, snapshots, writer);
  const bundler = new Bundler(catalog, config.setting('Supervisor'));
  const oldJobs = new OldJobs(backends, config.setting('SchedulerTimeout'));
  const limit = new QueueLimit(catalog, lifetime, config.setting('MaxQueued'));
  const strays = new Strays(catalog, writer, preparer, lifetime);
  const recovery = new Recovery(catalog, backends, strays, directories, lifetime);
  const submitter = new Submitter(
    backends,
    writer,
    new Gate(instance, upstream, writer, preparer, snapshots, digests),
    recovery,
    backoff,
    lifetime,
    (backend, requests) =>
      new SubmitBatch(instance.calls, writer, preparer, bundler, oldJobs, limit, lifetime, backends, backend, requests),
  );

  const actions = new JobActions(backends, sync, backoff, lifetime);
  const reconciler = new Reconciler(
    sync,
    writer,
    backends,
    strays,
    lifetime,
    config.setting('ReconcileInterval') * 1000,
  );
  const holdChecks = new HoldChecks(backends, writer, lifetime.closing);
  const bundles = new BundleUpkeep(catalog, backends, lifetime.closing);
  const newSupervisor = (): Supervisor =>
    new Supervisor(submitter, actions, recovery, reconciler, holdChecks, bundles, backends, backoff, lifetime);
  const monitor = new Monitor(catalog, sync, upstream, hints, newSupervisor(), lifetime);
  holdChecks.onChange = (id) => monitor.lookSoon(id);
  const notifier = new Notifier(instance, queries, lifetime);
  const handover = new Handover(catalog, sync, config, backends, notifier, lifetime);
  limit.onSiteLimit = ({ name }) => handover.startUnlessRunning(name);
  writer.onChange = (batch) => {
    monitor.noteBatch(batch);
    handover.note(batch);
  };
  reconciler.onChange = (id) => monitor.lookSoon(id);

  const commands = new Commands(sync, writer, files, submitter, actions, backends, monitor);
  const creator = new Creator(catalog, writer, sync, snapshots, directories, log);
  const importer = new Importer(catalog, writer, config, digests);
  const intake = new Intake(catalog, config, digests, backends, creator, importer);
  const keys = new AutomaticKeys(catalog, sync);
  const earlier = new EarlierRows(catalog, sync, commands, log);
  const dependents = new Dependents(catalog, upstream, writer);
  const scope = new Scope(config.setting('InstanceUUID') !== undefined);

  const reader = new StatusReader(instance, writer);
  const finder = new Creator(catalog, writer, reader, snapshots, directories, log);
  const checker = new Intake(catalog, config, digests, backends, finder, importer);
  const newWork = new NewWork(checker, new AutomaticKeys(catalog, reader), finder);

  return {
    lifetime,
    catalog,
    backends,
    sync,
    upstream,
    queries,
    intake,
    keys,
    creator,
    commands,
    monitor,
    events,
    scope,
    housekeeping,
    importer,
    notifier,
    handover,
    forecaster: new Forecaster(catalog, backends, newWork, config.setting('Supervisor')),
    supervise(options) {
      const service = new SupervisorService(catalog, sync, monitor, notifier, lifetime);
      const running = service.run(options).finally(() => handover.noteAll());
      // Closing must not look for a supervisor until this one has given up its lease.
      void lifetime.finishBeforeClose(running);
      return running;
    },
    specs: new SpecSubmitter(intake, keys, earlier, creator, dependents, sync, submitter, commands, lifetime.closing),
    destroyer: new Destroyer(config, sync, writer, commands, backends, oldJobs, directories, housekeeping),
    watcher: new Watcher(catalog, sync, events, monitor),
    poller: new Poller(queries, sync, upstream, events, newSupervisor(), lifetime),
    deliver: (recipient) => new Delivery(catalog, sync, events, monitor, scope, lifetime, recipient).run(),
    async close() {
      await lifetime.close();
      await handover.beforeClose();
      await housekeeping.beforeClose().catch((error: unknown) => log('info', `Cannot tidy the instance: ${error}`));
      instance.owners.leave();
    },
  };
}
