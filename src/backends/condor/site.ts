// What the local HTCondor configuration and the collector say about where we are.
import { now } from '../../support/time.js';
import { isTransient, SchedulerError } from '../backend.js';
import type { Tools } from './tools.js';

export interface TransferChoice {
  transfer: boolean;
  why: string;
}

const KNOBS = ['FULL_HOSTNAME', 'SPOOL', 'FILESYSTEM_DOMAIN', 'SCHEDD_HOST'];

export class Site {
  #knobs: Promise<string[]> | undefined;
  #choice: { made: Promise<TransferChoice>; until: number } | undefined;

  constructor(private readonly tools: Tools) {}

  /** Names the schedd without asking it. The spool tells two pools on one host apart. */
  async schedd(): Promise<string> {
    const [host, spool, , remote] = await this.#config();
    return remote ?? `${host}:${spool}`;
  }

  /** What `FileTransfer = auto` comes to. Transfer works everywhere, so it is the choice whenever there is doubt. */
  autoTransfer(): Promise<TransferChoice> {
    if (this.#choice && now() < this.#choice.until) return this.#choice.made;
    const choice = { made: this.#chooseTransfer(), until: now() + 600_000 };
    this.#choice = choice;
    const expireIn = (ms: number): void => {
      choice.until = now() + ms;
    };
    choice.made.then(
      ({ transfer }) => transfer && expireIn(10_000),
      () => expireIn(0),
    );
    return choice.made;
  }

  async #chooseTransfer(): Promise<TransferChoice> {
    const slots = this.tools.ask('condor_status', ['-af', 'FileSystemDomain']).catch((error: unknown) => {
      if (!isTransient(error)) throw error;
      return '';
    });
    const [[, , ours = ''], answer] = await Promise.all([this.#config(), slots]);
    const domains = new Set(answer.toLowerCase().split('\n').filter(Boolean));
    if (domains.size === 0)
      return { transfer: true, why: 'no slot can be seen, so none is known to share our file system' };
    domains.delete(ours.toLowerCase());
    if (domains.size === 0) return { transfer: false, why: `all slots share this host's file system domain, ${ours}` };
    return {
      transfer: true,
      why: `some slots are in the file system domain ${[...domains][0]}, and this host is in ${ours}`,
    };
  }

  #config(): Promise<string[]> {
    this.#knobs ??= this.#readConfig().catch((error: unknown) => {
      this.#knobs = undefined;
      throw error;
    });
    return this.#knobs;
  }

  // It exits 1 if one knob is not defined, which is usual for the last.
  async #readConfig(): Promise<string[]> {
    const { stdout, stderr } = await this.tools.run('condor_config_val', KNOBS);
    const values = stdout.split('\n').filter(Boolean);
    if (values.length >= KNOBS.length - 1) return values;
    throw new SchedulerError('fatal', "HTCondor's configuration cannot be read.", { stderr });
  }
}
