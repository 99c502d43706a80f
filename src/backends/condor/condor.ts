import fs from 'node:fs';
import type { Config } from '../../config/config.js';
import { Script, storeLongPlan } from '../../launcher/scripts.js';
import type { Known } from '../../model/forecast/figures.js';
import type { StoredResources, StoredSpec } from '../../model/schema.js';
import type { Hints } from '../../storage/hints.js';
import type { Instance } from '../../storage/instance.js';
import { hashOf } from '../../support/crypto.js';
import { unlessMissing } from '../../support/files.js';
import { paced } from '../../support/time.js';
import {
  type Backend,
  type Call,
  type JobRef,
  type JobRequest,
  type Obstacle,
  type PreparedJob,
  type QueuedJob,
  SchedulerError,
  type Slots,
} from '../backend.js';
import { constraintsFor, HELD, IDLE, RELEASED_EARLY, STAGED, START_REASON, STAYS_HELD } from './ads.js';
import { ABOUT_ONE_RUN, canonical } from './commands.js';
import type { Description } from './describe.js';
import { Describer } from './describer.js';
import { explainIdle } from './explain.js';
import { Landings, routeTo } from './places.js';
import { Schedd } from './schedd.js';
import { Site, type TransferChoice } from './site.js';
import { PoolSlots } from './slots.js';
import { stagingFile, submittedIds } from './staging.js';
import { groupOf, submitFile } from './submit-file.js';
import { SupervisorJob } from './supervisor-job.js';
import { JOB_ID_MACRO } from './template.js';
import { configuredTiming } from './timing.js';
import { type Route, Tools } from './tools.js';
import { writeTransferFiles } from './transfer.js';

interface CondorJob extends PreparedJob {
  description: Description;
  dir: string;
  log: string;
  submitFile: { path: string; text: string };
}

// A negotiation cycle while the jobs are on hold would find nothing, and delay the one that their release asks for.
const NO_RESCHEDULE = { _CONDOR_SUBMIT_SEND_RESCHEDULE: 'false' };
const LIVE = 'JobStatus != 3 && JobStatus != 4';

export class CondorBackend implements Backend<CondorJob> {
  readonly name = 'condor';
  readonly supervisorJob: SupervisorJob;
  readonly #tools: Tools;
  readonly #site: Site;
  readonly #schedd: Schedd;
  readonly #landings: Landings;
  readonly #slots: PoolSlots;
  readonly #describer: Describer;
  readonly #scripts: Record<'launcher' | 'relay', Script>;

  constructor(
    private readonly instance: Instance,
    private readonly config: Config,
    private readonly hints: Hints,
    /** Another schedd than the one that new jobs go to. */
    private readonly other?: { place: string; route: Route },
  ) {
    const name = config.setting('Schedd');
    this.#tools = new Tools(config.setting('SchedulerTimeout'), other?.route ?? (name ? { name } : 'pool'));
    this.supervisorJob = new SupervisorJob(this.#tools, () => this.#tag(), config.submitCommands());
    this.#site = new Site(this.#tools, config);
    this.#schedd = new Schedd(this.#tools);
    this.#landings = new Landings(this.#tools, this.#site);
    this.#slots = new PoolSlots(this.#tools);
    this.#scripts = { launcher: new Script(instance, 'launcher'), relay: new Script(instance, 'relay') };
    this.#describer = new Describer(config, this.#scripts);
  }

  async place(): Promise<string> {
    return this.other?.place ?? this.#site.schedd();
  }

  /** False if its name has been guessed from another host's. */
  get isCertain(): boolean {
    return !this.other || this.other.route === 'own' || !this.other.place.includes(':/');
  }

  async at(place: string): Promise<CondorBackend> {
    return new CondorBackend(this.instance, this.config, this.hints, {
      place,
      route: await routeTo(this.#site, place),
    });
  }

  /** Whether the schedd has, or has had, this very job. */
  async knows(job: JobRef): Promise<boolean> {
    return (await this.queue([job])).length > 0 || (await this.history([job], 0)).length > 0;
  }

  check(request: JobRequest): void {
    const template = this.#describer.template(request.spec.client);
    const transfer = this.#describer.askedTransfer(request.spec.client, request.spec)?.transfer;
    if (template || transfer || (transfer === false && request.spec.container))
      this.#describer.describe(request, transfer ?? false);
  }

  cannotBundle({ client, condor }: StoredSpec): string | undefined {
    const template = this.config.setting('CondorSubmitTemplate', client);
    if (template) return `the submit template ${template}`;
    const command = [...this.config.submitCommands(client), ...condor].find(([key]) =>
      ABOUT_ONE_RUN.test(canonical(key)),
    )?.[0];
    return command && `the submit command ${command}, which would apply to the whole job and not to each unit`;
  }

  slots(resources: StoredResources): Promise<Slots> {
    return this.#slots.fitting(resources);
  }

  timing(signal?: AbortSignal): Promise<Known> {
    return configuredTiming(this.#tools, signal);
  }

  async transferFor(client: string | undefined, spec?: StoredSpec): Promise<TransferChoice> {
    return this.#describer.askedTransfer(client, spec) ?? this.#site.autoTransfer();
  }

  async transfers(spec: StoredSpec): Promise<boolean> {
    return (await this.transferFor(spec.client, spec)).transfer;
  }

  /** The submit file that the unit would get. Without HTCondor's tools, that for a shared file system. */
  async preview(request: JobRequest): Promise<string> {
    const transfer = await this.transfers(request.spec).catch((error: unknown) => {
      if (error instanceof SchedulerError) return false;
      throw error;
    });
    return submitFile(request.name, this.#describer.describe(request, transfer));
  }

  prepare(request: JobRequest, transfer: boolean): CondorJob {
    const { spec, paths, name } = request;
    const description = this.#describer.describe(request, transfer);
    const text = submitFile(name, description);
    storeLongPlan(this.instance, paths, description.plan);
    if (description.links) writeTransferFiles(paths, description.links);
    const template = this.#describer.template(spec.client)?.file;
    const variables = [...spec.inherited, ...spec.env].map(([variable]) => variable);
    return {
      description,
      dir: paths.dir,
      log: paths.named('CondorLog'),
      submitFile: { path: paths.named('SubmitFile'), text },
      group: description.plain ? `${template}\n${groupOf(description, variables)}` : spec.id,
      userCommands: JSON.stringify([template && name, spec.condor]),
      bytes: text.length,
      facts: (id) => {
        const fill = (file: string | undefined): string | undefined =>
          file?.replace(JOB_ID_MACRO, (macro) => id.split('.')[/cluster/i.test(macro) ? 0 : 1] ?? '');
        const releases = description.lines.some(({ key }) => key && canonical(key) === 'periodicrelease') || undefined;
        return {
          transfer: transfer || undefined,
          releases,
          stdout: fill(description.stdout),
          stderr: fill(description.stderr),
        };
      },
    };
  }

  async submit(jobs: CondorJob[], { id, signal, onPlace }: Call): Promise<string[]> {
    this.#scripts.launcher.install();
    if (jobs.some(({ description }) => description.links)) this.#scripts.relay.install();
    const descriptions = jobs.map(({ description }) => description);
    const input = stagingFile(descriptions, this.#tag(), id, this.hints.jobLog(this.name));
    const cwd = jobs[0]?.description.plain ? this.instance.paths.dir : jobs[0]?.dir;
    const onSpawn = (pid: number): void => this.instance.calls.noteTool(id, pid);
    const submitting = this.#tools.run('condor_submit', ['-terse', '-'], {
      input,
      cwd,
      env: NO_RESCHEDULE,
      signal,
      onSpawn,
    });
    // The schedd does not read each unit's own submit file, so they are written while it works.
    const writing = paced(jobs, ({ submitFile: { path, text } }) => unlessMissing(() => fs.writeFileSync(path, text)));
    await Promise.allSettled([submitting, writing]);
    const [output] = await Promise.all([submitting, writing]);
    const ids = submittedIds(output);
    const place =
      ids.length === jobs.length && (await this.#landings.ofSubmitted(id, jobs[0]?.log ?? '', ids[0] ?? '', signal));
    if (!place) {
      const message = `condor_submit named ${ids.length} jobs where ${jobs.length} were expected${place === false ? '' : ', but no schedd shows them'}.`;
      throw new SchedulerError('unknown', message, { stderr: output.stderr });
    }
    onPlace(place);
    return ids;
  }

  async placeOf(call: string, signal: AbortSignal): Promise<string | undefined> {
    const place = await this.#landings.ofCall(call, false, signal);
    return place === (await this.place()) ? undefined : place;
  }

  async start(jobs: JobRef[], signal?: AbortSignal): Promise<void> {
    const said = await this.#schedd.act('condor_release', ['-totals', '-reason', START_REASON], jobs, STAGED, signal);
    const released = [...said.matchAll(/(\d+) Succeeded/g)].reduce((sum, [, count]) => sum + Number(count), 0);
    if (released >= jobs.length) return;
    await this.#schedd.act('condor_qedit', ['DcapiStarted', 'true'], jobs, RELEASED_EARLY, signal);
  }

  async remove(jobs: JobRef[], reason: string, which: 'all' | 'waiting', signal?: AbortSignal): Promise<void> {
    const state = which === 'all' ? LIVE : `(JobStatus == ${IDLE} || JobStatus == ${HELD})`;
    await this.#schedd.act('condor_rm', ['-reason', reason], jobs, state, signal);
  }

  async hold(jobs: JobRef[], signal?: AbortSignal): Promise<void> {
    await this.#schedd.act(
      'condor_hold',
      ['-reason', 'Held through dcapi'],
      jobs,
      `${LIVE} && JobStatus != ${HELD}`,
      signal,
    );
  }

  async release(
    jobs: JobRef[],
    { cpus, memoryMb, diskKb, gpus }: StoredResources,
    signal?: AbortSignal,
  ): Promise<void> {
    const held = `JobStatus == ${HELD} && !(${STAGED})`;
    const wanted = Object.entries({
      RequestCpus: cpus,
      RequestMemory: memoryMb,
      RequestDisk: diskKb,
      RequestGPUs: gpus,
    });
    const edits = wanted.flatMap(([name, value]) => (value === undefined ? [] : [name, String(value)]));
    if (edits.length > 0) await this.#schedd.act('condor_qedit', edits, jobs, held, signal);
    await this.#schedd.act('condor_release', [], jobs, held, signal);
  }

  queue(jobs: JobRef[] | 'all', signal?: AbortSignal): Promise<QueuedJob[]> {
    if (jobs === 'all') return this.#schedd.query(`DcapiInstance =?= ${this.#tag()}`, signal);
    return this.#schedd.find(jobs, undefined, signal);
  }

  count(signal?: AbortSignal): Promise<number> {
    return this.#schedd.count(`DcapiInstance =?= ${this.#tag()} && JobStatus != 4`, signal);
  }

  history(jobs: JobRef[], since: number, signal?: AbortSignal): Promise<QueuedJob[]> {
    return this.#schedd.history(jobs, since, signal);
  }

  async stayingHeld(jobs: JobRef[], signal?: AbortSignal): Promise<string[]> {
    return (await this.#schedd.find(jobs, STAYS_HELD, signal)).map(({ id }) => id);
  }

  explain(job: JobRef, signal?: AbortSignal): Promise<Obstacle> {
    return explainIdle(this.#tools, this.#site, constraintsFor([job]).join(), signal);
  }

  /** From the real path, so that a copy of the working directory does not take the original's jobs for strays. */
  #tag(): string {
    return `"${hashOf(this.instance.home.path).slice(0, 16)}"`;
  }
}
