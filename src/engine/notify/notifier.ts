// Runs the user's command when none of a campaign's units can go on by itself any more.
import fs from 'node:fs';
import { countStatuses } from '../../model/counts.js';
import { isSettled, type Status } from '../../model/status.js';
import type { Instance } from '../../storage/instance.js';
import { type NotifyRequest, NotifyRequests } from '../../storage/notify-requests.js';
import { stat, unlink } from '../../support/files.js';
import { loadExeca } from '../../support/lazy.js';
import { signalGroup } from '../../support/processes.js';
import { nextTurn } from '../../support/time.js';
import type { Lifetime } from '../lifetime.js';
import type { Queries } from '../queries.js';
import { CampaignFiles, type NotifyFailure } from './campaign-files.js';
import { summaryText } from './summary.js';

const TIME_LIMIT_MS = 60_000;
// The shell that runs the command is the one that deletes the request. So if dcapi is killed, either the request is
// still there or the command is on its way, with its input in a file that is already open.
const CLAIM_AND_RUN = 'exec <"$1" >>"$2" 2>&1; rm -f -- "$1"; unlink "$3" 2>/dev/null || exit 0; exec /bin/sh -c "$4"';

export class Notifier {
  readonly #requests: NotifyRequests;
  readonly #campaigns: CampaignFiles;
  #restarted: { tags: Set<string | null>; requested: Promise<void> } | undefined;
  #sending: Promise<void> | undefined;

  constructor(
    private readonly instance: Instance,
    private readonly queries: Queries,
    private readonly lifetime: Lifetime,
  ) {
    this.#requests = new NotifyRequests(instance);
    this.#campaigns = new CampaignFiles(instance);
  }

  /** Call it after the units have been submitted, or the campaign would seem to have ended already. */
  afterSubmit(command: string | undefined, tags: Iterable<string | null>, moving: ReadonlySet<string | null>): void {
    for (const tag of tags) {
      const request = command ? { tag, command, cwd: process.cwd() } : undefined;
      if (request) this.#campaigns.save('command', request);
      else this.#campaigns.forget('command', tag);
      if (!moving.has(tag)) continue;
      this.#campaigns.forget('failure', tag);
      if (request) this.#requests.add(request);
    }
  }

  /** Asks again for the notifications of a campaign that goes on. Units that restart together share one look. */
  afterRestart(tag: string | null): Promise<void> {
    this.#restarted ??= { tags: new Set(), requested: this.#requestAgain() };
    this.#restarted.tags.add(tag);
    return this.#restarted.requested;
  }

  failures(): NotifyFailure[] {
    return this.#campaigns.failures();
  }

  isPending(): boolean {
    return this.#sending !== undefined || this.#requests.any();
  }

  /** `busyTags` are known to have units that are not settled, and need no look. */
  sendDue(busyTags: ReadonlySet<string | null> = new Set()): Promise<void> {
    if (this.#sending || !this.#requests.any()) return this.#sending ?? Promise.resolve();
    this.#sending = this.#sendAll(busyTags).finally(() => {
      this.#sending = undefined;
    });
    return this.#sending;
  }

  async #requestAgain(): Promise<void> {
    await nextTurn();
    const tags = this.#restarted?.tags;
    this.#restarted = undefined;
    try {
      for (const request of this.#campaigns.commands()) {
        // The restart may have unblocked the units of another tag.
        if (tags?.has(request.tag) || !(await this.#settledCampaign(request.tag))) this.#requests.add(request);
      }
    } catch (error) {
      this.lifetime.warn('Cannot ask for a notification', error);
    }
  }

  async #sendAll(busyTags: ReadonlySet<string | null>): Promise<void> {
    for (const { file, copies, ...request } of this.#requests.list()) {
      const statuses = busyTags.has(request.tag) ? undefined : await this.#settledCampaign(request.tag);
      if (!statuses) continue;
      for (const copy of copies) unlink(copy);
      if (statuses.length === 0) unlink(file);
      else await this.#run(request, file, statuses);
    }
  }

  /** Undefined while a unit is still on its way. */
  async #settledCampaign(tag: string | null): Promise<Status[] | undefined> {
    const select = async (more: { state?: 'running'; limit?: number }): Promise<Status[]> => {
      const all = await this.queries.select(
        { tag: tag ?? undefined, superseded: false, ...more },
        ({ status }) => status,
      );
      return all.filter((status) => status.tag === tag);
    };
    // The first running unit usually decides it, which spares a large campaign the reading of every log.
    if (!(await select({ state: 'running', limit: 1 })).every(isSettled)) return undefined;
    const statuses = await select({});
    return statuses.every(isSettled) ? statuses : undefined;
  }

  async #run({ tag, command, cwd }: NotifyRequest, file: string, statuses: Status[]): Promise<void> {
    const { paths, owners } = this.instance;
    const [input, log] = [owners.temporary(), paths.file('supervisor.log')];
    const troubled = statuses.filter(({ result }) => !result?.ok);
    fs.writeFileSync(input, summaryText(tag, countStatuses(statuses), troubled, paths.dir));
    const { execa } = await loadExeca();
    const child = execa('/bin/sh', ['-c', CLAIM_AND_RUN, 'dcapi-notify', input, log, file, command], {
      cwd: stat(cwd) ? cwd : paths.workingDirectory,
      stdio: 'ignore',
      detached: true,
      cleanup: false,
      reject: false,
    });
    const timer = setTimeout(() => child.pid && signalGroup(child.pid, 'SIGKILL'), TIME_LIMIT_MS);
    const { failed, exitCode, signal } = await child;
    clearTimeout(timer);
    const how = signal ? `was killed by ${signal}` : `failed with exit code ${exitCode}`;
    if (!failed) return this.#campaigns.forget('failure', tag);
    const reason = `The notify command ${how}. Its output is in ${log}.`;
    this.lifetime.log('warning', reason);
    this.#campaigns.save('failure', { tag, reason });
  }
}
