// What the local HTCondor configuration and the collector say about where we are.
import type { Config } from '../../config/config.js';
import { now } from '../../support/time.js';
import { isTransient, SchedulerError } from '../backend.js';
import type { Tools } from './tools.js';

export interface TransferChoice {
  transfer: boolean;
  why: string;
}

const KNOBS = [
  'FULL_HOSTNAME',
  'SPOOL',
  'FILESYSTEM_DOMAIN',
  'UID_DOMAIN',
  'SCHEDD_HOST',
  'SCHEDD_ADDRESS_FILE',
  'FLOCK_TO',
] as const;
type Knobs = Partial<Record<(typeof KNOBS)[number], string>>;

const KEPT_MS = 600_000;
const KEPT_WITHOUT_SLOTS_MS = 10_000;
/** The attributes that pilots of glideinWMS and of HTCondor's annex give their slots. */
const PILOT = 'GLIDEIN_Site =!= undefined || IS_GLIDEIN =?= true || IsAnnex =?= true';

export class Site {
  #knobs: Promise<Knobs> | undefined;
  #choice: { made: Promise<TransferChoice>; until: number } | undefined;

  constructor(
    private readonly tools: Tools,
    private readonly config: Config,
  ) {}

  /** The place that new jobs are sent to. It does not ask the schedd. */
  async schedd(): Promise<string> {
    return this.config.setting('Schedd') ?? (await this.knobs()).SCHEDD_HOST ?? this.ownSchedd();
  }

  async ownSchedd(): Promise<string> {
    const { FULL_HOSTNAME, SPOOL } = await this.knobs();
    return `${FULL_HOSTNAME}:${SPOOL}`;
  }

  /** What `FileTransfer = auto` comes to. Transfer works everywhere, so it is the choice whenever there is doubt. */
  autoTransfer(): Promise<TransferChoice> {
    if (this.#choice && now() < this.#choice.until) return this.#choice.made;
    const choice = { made: this.#chooseTransfer(), until: now() + KEPT_MS };
    this.#choice = choice;
    const expireIn = (ms: number): void => {
      choice.until = now() + ms;
    };
    choice.made.then(
      (made) => made === NO_SLOTS && expireIn(KEPT_WITHOUT_SLOTS_MS),
      () => expireIn(0),
    );
    return choice.made;
  }

  /** Why slots that the collector does not show now may take a job. Undefined if there is no sign of any. */
  async moreSlots(): Promise<string | undefined> {
    if (this.config.setting('SlotsOnDemand')) return 'slots come on demand here';
    if ((await this.knobs()).FLOCK_TO) return 'jobs can flock to other pools';
    return (await this.#oneSlot(PILOT)) && 'this pool starts slots on demand';
  }

  knobs(): Promise<Knobs> {
    this.#knobs ??= this.#readConfig().catch((error: unknown) => {
      this.#knobs = undefined;
      throw error;
    });
    return this.#knobs;
  }

  async #chooseTransfer(): Promise<TransferChoice> {
    const anySlot = this.#oneSlot('true');
    anySlot.catch(() => {});
    const { FILESYSTEM_DOMAIN: files = '', UID_DOMAIN: users = '', FLOCK_TO } = await this.knobs();
    if (FLOCK_TO) return { transfer: true, why: 'jobs can flock to other pools, which need it' };
    if (this.config.setting('SlotsOnDemand')) return { transfer: true, why: 'slots come on demand' };
    const [ourFiles, ourUsers] = [files, users].map((domain) => JSON.stringify(domain));
    const apart = this.#oneSlot(`FileSystemDomain != ${ourFiles} || UidDomain != ${ourUsers}`);
    const [any, other] = await Promise.all([anySlot, apart]);
    if (!any) return NO_SLOTS;
    if (!other) return { transfer: false, why: `all slots share this host's file system domain, ${files}` };
    const [theirFiles = '', theirUsers] = other;
    const why =
      theirFiles.toLowerCase() === files.toLowerCase()
        ? `some slots are in the user domain ${theirUsers}, where a job runs as another user and cannot open your files`
        : `some slots are in the file system domain ${theirFiles}, and this host is in ${files}`;
    return { transfer: true, why };
  }

  /** The domains of a slot that meets the condition. A pool may have tens of thousands, so the collector does the search. */
  async #oneSlot(condition: string): Promise<string[] | undefined> {
    const args = ['-limit', '1', '-constraint', condition];
    try {
      return (await this.tools.rows('condor_status', args, ['FileSystemDomain', 'UidDomain']))[0];
    } catch (error) {
      if (!isTransient(error)) throw error;
      // Without an answer nothing is known to be shared.
      return condition.startsWith('FileSystemDomain') ? ['unknown', 'unknown'] : undefined;
    }
  }

  async #readConfig(): Promise<Knobs> {
    const { values, stderr } = await this.tools.knobs(KNOBS);
    if (values.FULL_HOSTNAME && values.SPOOL) return values;
    throw new SchedulerError('fatal', "HTCondor's configuration cannot be read.", { stderr });
  }
}

const NO_SLOTS = { transfer: true, why: 'no slot can be seen, so none is known to share our file system' };
