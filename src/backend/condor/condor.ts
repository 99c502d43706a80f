import fs from 'node:fs';
import { messageOf } from '../../errors.js';
import { hashOf } from '../../workunit/digest.js';
import type { Instance } from '../../workunit/instance.js';
import { refuse } from '../../workunit/spec.js';
import type { StoredResources } from '../../workunit/stored.js';
import {
  type Backend,
  type Call,
  type JobRef,
  type JobRequest,
  type Obstacle,
  type PreparedJob,
  type QueuedJob,
  SchedulerError,
} from '../backend.js';
import { constraintsFor, HELD, HISTORY_ATTRIBUTES, IDLE, parseJobs, QUEUE_ATTRIBUTES, STAGED } from './ads.js';
import type { Line } from './commands.js';
import { type Description, describe } from './describe.js';
import { explainIdle } from './explain.js';
import { failureOf } from './failures.js';
import { escapeDollars } from './quote.js';
import { Site, type TransferChoice } from './site.js';
import { batchFile, groupOf, submitFile } from './submit-file.js';
import { JOB_ID_MACRO, readTemplate, type Template } from './template.js';
import { Tools } from './tools.js';
import { Relay, writeTransferFiles } from './transfer.js';

interface CondorJob extends PreparedJob {
  description: Description;
  dir: string;
}

// Execute, evict, terminate, shadow exception, abort, hold, release, and the three of a lost connection.
const HINTED_EVENTS = '1,4,5,7,9,12,13,22,23,24';
// A negotiation cycle while the jobs are on hold would find nothing, and delay the one that their release asks for.
const NO_RESCHEDULE = { _CONDOR_SUBMIT_SEND_RESCHEDULE: 'false' };
const LIVE = 'JobStatus != 3 && JobStatus != 4';

export class CondorBackend implements Backend<CondorJob> {
  readonly name = 'condor';
  readonly #tools: Tools;
  readonly #site: Site;
  readonly #templates = new Map<string, Template>();
  #relay: Relay | undefined;

  constructor(private readonly instance: Instance) {
    this.#tools = new Tools(instance.config.setting('SchedulerTimeout'));
    this.#site = new Site(this.#tools);
  }

  place(): Promise<string> {
    return this.#site.schedd();
  }

  check(request: JobRequest): void {
    const template = this.#template(request.spec.client);
    const transfer = this.#askedTransfer(request.spec.client, request)?.transfer;
    if (template || transfer) this.#describe(request, transfer ?? false);
  }

  async transferFor(client: string | undefined, request?: JobRequest): Promise<TransferChoice> {
    return this.#askedTransfer(client, request) ?? this.#site.autoTransfer();
  }

  /** The submit file that the unit would get. Without HTCondor's tools, that for a shared file system. */
  async preview(request: JobRequest): Promise<string> {
    const { transfer } = await this.transferFor(request.spec.client, request).catch((error: unknown) => {
      if (error instanceof SchedulerError) return { transfer: false };
      throw error;
    });
    return submitFile(request.name, this.#describe(request, transfer));
  }

  async prepare(request: JobRequest): Promise<CondorJob> {
    const { spec, paths, name } = request;
    const { transfer } = await this.transferFor(spec.client, request);
    const description = this.#describe(request, transfer);
    const text = submitFile(name, description);
    fs.writeFileSync(paths.named('SubmitFile'), text);
    if (description.manifest) {
      this.#relay?.install();
      writeTransferFiles(paths, description.manifest);
    }
    const template = this.#template(spec.client)?.file;
    const variables = [...spec.inherited, ...spec.env].map(([variable]) => variable);
    return {
      description,
      dir: paths.dir,
      group: description.plain ? `${template}\n${groupOf(description, variables)}` : spec.id,
      wording: JSON.stringify([template && name, spec.condor]),
      bytes: text.length,
      facts: (id) => {
        const fill = (file: string | undefined): string | undefined =>
          file?.replace(JOB_ID_MACRO, (macro) => id.split('.')[/cluster/i.test(macro) ? 0 : 1] ?? '');
        return { transfer: transfer || undefined, stdout: fill(description.stdout), stderr: fill(description.stderr) };
      },
    };
  }

  async submit(jobs: CondorJob[], { id, hintLog, signal }: Call): Promise<string[]> {
    const extra: Line[] = [
      { key: 'hold', value: 'true' },
      { key: 'MY.DcapiInstance', value: this.#tag() },
      { key: 'MY.DcapiCall', value: `"${id}"` },
    ];
    if (!jobs[0]?.description.lines.some(({ key }) => key === 'dagman_log')) {
      extra.push(
        { key: 'dagman_log', value: escapeDollars(hintLog) },
        { key: 'MY.DAGManNodesMask', value: `"${HINTED_EVENTS}"` },
      );
    }
    const input = batchFile(
      jobs.map(({ description }) => description),
      extra,
    );
    const cwd = jobs[0]?.description.plain ? this.instance.paths.dir : jobs[0]?.dir;
    const onSpawn = (pid: number): void => this.instance.calls.noteTool(id, pid);
    const { ok, stdout, stderr } = await this.#tools.run('condor_submit', ['-terse', '-'], {
      input,
      cwd,
      env: NO_RESCHEDULE,
      signal,
      onSpawn,
    });
    if (!ok) throw new SchedulerError(failureOf(stderr), 'condor_submit failed.', { stderr });
    const ids = [...stdout.matchAll(/^(\d+)\.(\d+) - \d+\.(\d+)\s*$/gm)].flatMap(([, cluster, first, last]) =>
      Array.from({ length: Number(last) - Number(first) + 1 }, (_, step) => `${cluster}.${Number(first) + step}`),
    );
    if (ids.length === jobs.length) return ids;
    throw new SchedulerError('unknown', `condor_submit named ${ids.length} jobs where ${jobs.length} were expected.`, {
      stderr,
    });
  }

  start(jobs: JobRef[], signal?: AbortSignal): Promise<void> {
    return this.#act('condor_release', [], jobs, STAGED, signal);
  }

  remove(jobs: JobRef[], reason: string, which: 'all' | 'waiting', signal?: AbortSignal): Promise<void> {
    const state = which === 'all' ? LIVE : `(JobStatus == ${IDLE} || JobStatus == ${HELD})`;
    return this.#act('condor_rm', ['-reason', reason], jobs, state, signal);
  }

  hold(jobs: JobRef[], signal?: AbortSignal): Promise<void> {
    return this.#act('condor_hold', ['-reason', 'Held through dcapi'], jobs, `${LIVE} && JobStatus != ${HELD}`, signal);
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

  explain(job: JobRef, signal?: AbortSignal): Promise<Obstacle> {
    return explainIdle(this.#tools, constraintsFor([job]).join(), signal);
  }

  /** The tools also fail when nothing matches, so after a failure the queue is asked whether anything is left to do. */
  async #act(tool: string, args: string[], jobs: JobRef[], state: string, signal?: AbortSignal): Promise<void> {
    for (const ours of constraintsFor(jobs)) {
      const constraint = `${ours} && ${state}`;
      for (let tries = 1; ; tries += 1) {
        const { ok, stderr } = await this.#tools.run(tool, ['-constraint', constraint, ...args], { signal });
        if (ok || (await this.#query(constraint, signal)).length === 0) break;
        // The job may have come into that state only just now.
        if (tries === 2) throw new SchedulerError('transient', `${tool} failed.`, { stderr });
      }
    }
  }

  async #query(constraint: string, signal?: AbortSignal): Promise<QueuedJob[]> {
    return parseJobs(
      'condor_q',
      await this.#tools.ask('condor_q', ['-json', '-attributes', QUEUE_ATTRIBUTES, '-constraint', constraint], signal),
    );
  }

  /** From the real path, so that a copy of the working directory does not take the original's jobs for strays. */
  #tag(): string {
    return `"${hashOf(fs.realpathSync(this.instance.paths.dir)).slice(0, 16)}"`;
  }

  #template(client: string | undefined): Template | undefined {
    const file = this.instance.config.setting('CondorSubmitTemplate', client);
    if (file && !this.#templates.has(file)) this.#templates.set(file, readTemplate(file));
    return file ? this.#templates.get(file) : undefined;
  }

  #askedTransfer(client: string | undefined, request?: JobRequest): TransferChoice | undefined {
    const inTemplate = this.#template(client)?.transfer;
    const asked = typeof inTemplate === 'boolean' ? inTemplate : this.instance.config.setting('FileTransfer', client);
    const url = request?.spec.inputs.find(({ mode }) => mode === 'url');
    if (url && asked === false)
      refuse(`The input ${url.name} is a URL, which HTCondor fetches only with file transfer, and that is turned off.`);
    if (asked !== 'auto')
      return { transfer: asked, why: asked === inTemplate ? 'the submit template says so' : 'FileTransfer is set' };
    return url && { transfer: true, why: 'an input is a URL' };
  }

  #describe(request: JobRequest, transfer: boolean): Description {
    if (transfer) this.#relay ??= new Relay(this.instance);
    return describe(request, this.#template(request.spec.client), transfer ? this.#relay?.file : undefined);
  }
}
