import fs from 'node:fs';
import type { Config } from '../../config/config.js';
import { messageOf } from '../../errors.js';
import { Script, storeLongPlan } from '../../launcher/scripts.js';
import type { Known } from '../../model/forecast/figures.js';
import type { StoredResources, StoredSpec } from '../../model/schema.js';
import { refuse } from '../../model/spec.js';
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
import {
  constraintsFor,
  HELD,
  HISTORY_ATTRIBUTES,
  IDLE,
  parseJobs,
  QUEUE_ATTRIBUTES,
  RELEASED_EARLY,
  STAGED,
  START_REASON,
  STARTED,
  STAYS_HELD,
} from './ads.js';
import type { Line } from './commands.js';
import { ABOUT_ONE_RUN, canonical } from './commands.js';
import { type Description, describe } from './describe.js';
import { explainIdle } from './explain.js';
import { failureOf } from './failures.js';
import { escapeDollars } from './quote.js';
import { Site, type TransferChoice } from './site.js';
import { PoolSlots } from './slots.js';
import { batchFile, groupOf, submitFile } from './submit-file.js';
import { SupervisorJob } from './supervisor-job.js';
import { JOB_ID_MACRO, readTemplate, type Template } from './template.js';
import { configuredTiming } from './timing.js';
import { Tools } from './tools.js';
import { writeTransferFiles } from './transfer.js';

interface CondorJob extends PreparedJob {
  description: Description;
  dir: string;
  submitFile: { path: string; text: string };
}

// Execute, evict, terminate, shadow exception, abort, hold, release, and the three of a lost connection.
const HINTED_EVENTS = '1,4,5,7,9,12,13,22,23,24';
// A negotiation cycle while the jobs are on hold would find nothing, and delay the one that their release asks for.
const NO_RESCHEDULE = { _CONDOR_SUBMIT_SEND_RESCHEDULE: 'false' };
const LIVE = 'JobStatus != 3 && JobStatus != 4';

export class CondorBackend implements Backend<CondorJob> {
  readonly name = 'condor';
  readonly supervisorJob: SupervisorJob;
  readonly #tools: Tools;
  readonly #site: Site;
  readonly #slots: PoolSlots;
  readonly #templates = new Map<string, Template>();
  readonly #scripts: Record<'launcher' | 'relay', Script>;

  constructor(
    private readonly instance: Instance,
    private readonly config: Config,
    private readonly hints: Hints,
  ) {
    this.#tools = new Tools(config.setting('SchedulerTimeout'));
    this.supervisorJob = new SupervisorJob(this.#tools, () => this.#tag());
    this.#site = new Site(this.#tools);
    this.#slots = new PoolSlots(this.#tools);
    this.#scripts = { launcher: new Script(instance, 'launcher'), relay: new Script(instance, 'relay') };
  }

  place(): Promise<string> {
    return this.#site.schedd();
  }

  /** Whether the schedd has, or has had, this very job. */
  async knows(job: JobRef): Promise<boolean> {
    return (await this.queue([job])).length > 0 || (await this.history([job], 0)).length > 0;
  }

  check(request: JobRequest): void {
    const template = this.#template(request.spec.client);
    const transfer = this.#askedTransfer(request.spec.client, request.spec)?.transfer;
    if (template || transfer) this.#describe(request, transfer ?? false);
  }

  cannotBundle({ client, condor }: StoredSpec): string | undefined {
    const template = this.config.setting('CondorSubmitTemplate', client);
    if (template) return `the submit template ${template}`;
    const command = condor.find(([key]) => ABOUT_ONE_RUN.test(canonical(key)))?.[0];
    return command && `the submit command ${command}, which would apply to the whole job and not to each unit`;
  }

  slots(resources: StoredResources): Promise<Slots> {
    return this.#slots.fitting(resources);
  }

  timing(signal?: AbortSignal): Promise<Known> {
    return configuredTiming(this.#tools, signal);
  }

  async transferFor(client: string | undefined, spec?: StoredSpec): Promise<TransferChoice> {
    return this.#askedTransfer(client, spec) ?? this.#site.autoTransfer();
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
    return submitFile(request.name, this.#describe(request, transfer));
  }

  prepare(request: JobRequest, transfer: boolean): CondorJob {
    const { spec, paths, name } = request;
    const description = this.#describe(request, transfer);
    const text = submitFile(name, description);
    storeLongPlan(this.instance, paths, description.plan);
    if (description.links) writeTransferFiles(paths, description.links);
    const template = this.#template(spec.client)?.file;
    const variables = [...spec.inherited, ...spec.env].map(([variable]) => variable);
    return {
      description,
      dir: paths.dir,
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

  async submit(jobs: CondorJob[], { id, signal }: Call): Promise<string[]> {
    this.#scripts.launcher.install();
    if (jobs.some(({ description }) => description.links)) this.#scripts.relay.install();
    const extra: Line[] = [
      { key: 'hold', value: 'true' },
      { key: 'MY.DcapiInstance', value: this.#tag() },
      { key: 'MY.DcapiCall', value: `"${id}"` },
      { key: 'MY.DcapiGate', value: 'true' },
      { key: 'requirements', value: `($(requirements:true)) && ${STARTED}` },
    ];
    if (!jobs[0]?.description.lines.some(({ key }) => key === 'dagman_log')) {
      extra.push(
        { key: 'dagman_log', value: escapeDollars(this.hints.jobLog(this.name)) },
        { key: 'MY.DAGManNodesMask', value: `"${HINTED_EVENTS}"` },
      );
    }
    const input = batchFile(
      jobs.map(({ description }) => description),
      extra,
    );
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
    const [{ ok, stdout, stderr }] = await Promise.all([submitting, writing]);
    if (!ok) throw new SchedulerError(failureOf(stderr), 'condor_submit failed.', { stderr });
    const ids = [...stdout.matchAll(/^(\d+)\.(\d+) - \d+\.(\d+)\s*$/gm)].flatMap(([, cluster, first, last]) =>
      Array.from({ length: Number(last) - Number(first) + 1 }, (_, step) => `${cluster}.${Number(first) + step}`),
    );
    if (ids.length === jobs.length) return ids;
    throw new SchedulerError('unknown', `condor_submit named ${ids.length} jobs where ${jobs.length} were expected.`, {
      stderr,
    });
  }

  async start(jobs: JobRef[], signal?: AbortSignal): Promise<void> {
    const said = await this.#act('condor_release', ['-totals', '-reason', START_REASON], jobs, STAGED, signal);
    const released = [...said.matchAll(/(\d+) Succeeded/g)].reduce((sum, [, count]) => sum + Number(count), 0);
    if (released >= jobs.length) return;
    await this.#act('condor_qedit', ['DcapiStarted', 'true'], jobs, RELEASED_EARLY, signal);
  }

  async remove(jobs: JobRef[], reason: string, which: 'all' | 'waiting', signal?: AbortSignal): Promise<void> {
    const state = which === 'all' ? LIVE : `(JobStatus == ${IDLE} || JobStatus == ${HELD})`;
    await this.#act('condor_rm', ['-reason', reason], jobs, state, signal);
  }

  async hold(jobs: JobRef[], signal?: AbortSignal): Promise<void> {
    await this.#act('condor_hold', ['-reason', 'Held through dcapi'], jobs, `${LIVE} && JobStatus != ${HELD}`, signal);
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
    if (edits.length > 0) await this.#act('condor_qedit', edits, jobs, held, signal);
    await this.#act('condor_release', [], jobs, held, signal);
  }

  async queue(jobs: JobRef[] | 'all', signal?: AbortSignal): Promise<QueuedJob[]> {
    const found: QueuedJob[][] = [];
    for (const constraint of jobs === 'all' ? [`DcapiInstance =?= ${this.#tag()}`] : constraintsFor(jobs))
      found.push(await this.#query(constraint, signal));
    return found.flat();
  }

  async count(signal?: AbortSignal): Promise<number> {
    const totals = await this.#tools.ask(
      'condor_q',
      ['-totals', '-constraint', `DcapiInstance =?= ${this.#tag()} && JobStatus != 4`],
      signal,
    );
    const count = /(\d+) jobs;/.exec(totals)?.[1];
    if (count === undefined)
      throw new SchedulerError('transient', 'The answer of condor_q cannot be read.', { stderr: totals.slice(0, 200) });
    return Number(count);
  }

  async history(jobs: JobRef[], since: number, signal?: AbortSignal): Promise<QueuedJob[]> {
    // It reads from the newest record back, which on a large schedd takes minutes unless it is told where to stop.
    const stop = `EnteredCurrentStatus < ${Math.floor(since / 1000) - 86_400}`;
    const found: QueuedJob[][] = [];
    for (const constraint of constraintsFor(jobs)) {
      const args = [
        '-json',
        '-attributes',
        HISTORY_ATTRIBUTES,
        '-constraint',
        constraint,
        '-since',
        stop,
        '-match',
        String(jobs.length),
      ];
      const json = await this.#tools.ask('condor_history', args, signal).catch((error: unknown) => {
        if (/No history file is defined/i.test(messageOf(error))) return '';
        throw error;
      });
      found.push(parseJobs('condor_history', json));
    }
    return found.flat();
  }

  async stayingHeld(jobs: JobRef[], signal?: AbortSignal): Promise<string[]> {
    const found: QueuedJob[][] = [];
    for (const ours of constraintsFor(jobs)) found.push(await this.#query(`${ours} && ${STAYS_HELD}`, signal));
    return found.flat().map(({ id }) => id);
  }

  explain(job: JobRef, signal?: AbortSignal): Promise<Obstacle> {
    return explainIdle(this.#tools, constraintsFor([job]).join(), signal);
  }

  /** The tools also fail when nothing matches, so after a failure the queue is asked whether anything is left to do. */
  async #act(tool: string, args: string[], jobs: JobRef[], state: string, signal?: AbortSignal): Promise<string> {
    let said = '';
    for (const ours of constraintsFor(jobs)) {
      const constraint = `${ours} && ${state}`;
      for (let tries = 1; ; tries += 1) {
        const { ok, stdout, stderr } = await this.#tools.run(tool, ['-constraint', constraint, ...args], { signal });
        said += stdout;
        if (ok || (await this.#query(constraint, signal)).length === 0) break;
        // The job may have come into that state only just now.
        if (tries === 2) throw new SchedulerError('transient', `${tool} failed.`, { stderr });
      }
    }
    return said;
  }

  async #query(constraint: string, signal?: AbortSignal): Promise<QueuedJob[]> {
    return parseJobs(
      'condor_q',
      await this.#tools.ask('condor_q', ['-json', '-attributes', QUEUE_ATTRIBUTES, '-constraint', constraint], signal),
    );
  }

  /** From the real path, so that a copy of the working directory does not take the original's jobs for strays. */
  #tag(): string {
    return `"${hashOf(this.instance.home.path).slice(0, 16)}"`;
  }

  #template(client: string | undefined): Template | undefined {
    const file = this.config.setting('CondorSubmitTemplate', client);
    if (file && !this.#templates.has(file)) this.#templates.set(file, readTemplate(file));
    return file ? this.#templates.get(file) : undefined;
  }

  #askedTransfer(client: string | undefined, spec?: StoredSpec): TransferChoice | undefined {
    const inTemplate = this.#template(client)?.transfer;
    const asked = typeof inTemplate === 'boolean' ? inTemplate : this.config.setting('FileTransfer', client);
    const url = spec?.inputs.find(({ mode }) => mode === 'url');
    if (url && asked === false)
      refuse(`The input ${url.name} is a URL, which HTCondor fetches only with file transfer, and that is turned off.`);
    if (asked !== 'auto')
      return { transfer: asked, why: asked === inTemplate ? 'the submit template says so' : 'FileTransfer is set' };
    return url && { transfer: true, why: 'an input is a URL' };
  }

  #describe(request: JobRequest, transfer: boolean): Description {
    const { launcher, relay } = this.#scripts;
    return describe(
      request,
      this.#template(request.spec.client),
      launcher,
      transfer ? (request.carrier?.relay ?? relay) : undefined,
    );
  }
}
