// A place names the schedd that has a job. It is HOST:SPOOL for the schedd of a submit host, which tells two pools on
// one host apart and needs no collector. For any other schedd it is that schedd's name.
import { chunks } from '../../support/collections.js';
import { readEnd, readText } from '../../support/files.js';
import { throwIfAborted } from '../../support/time.js';
import { EventCode } from '../../userlog/event.js';
import { isTransient } from '../backend.js';
import type { Site } from './site.js';
import type { Route, Tools } from './tools.js';

const LOG_END_BYTES = 8192;
const SCHEDDS_AT_ONCE = 8;

/** How the tools reach a place. Another host's own schedd usually has that host's name. */
export async function routeTo(site: Site, place: string): Promise<Route> {
  if (place === (await site.ownSchedd())) return 'own';
  return { name: place.replace(/:\/.*/s, '') };
}

/** Finds the schedd that has really taken a call's jobs, since a site's condor_submit may be a wrapper that picks one. */
export class Landings {
  readonly #byAddress = new Map<string, string>();

  constructor(
    private readonly tools: Tools,
    private readonly site: Site,
  ) {}

  /** `log` is the user log of `job`, whose submit event has the schedd's address. */
  async ofSubmitted(call: string, log: string, job: string, signal: AbortSignal): Promise<string | undefined> {
    const address = addressIn(readEnd(log, LOG_END_BYTES) ?? '', job);
    if (address && address === (await this.#ownAddress())) return this.site.ownSchedd();
    const place = this.#byAddress.get(address ?? '') ?? (await this.ofCall(call, address !== undefined, signal));
    if (address && place) this.#byAddress.set(address, place);
    return place;
  }

  /** Undefined if no schedd that answers has a job of the call. */
  async ofCall(call: string, byName: boolean, signal: AbortSignal): Promise<string | undefined> {
    const args = ['-constraint', `DcapiCall =?= "${call}"`, '-limit', '1'];
    const nameFrom = async (tools: Tools): Promise<string | undefined> =>
      (await tools.rows('condor_q', args, ['GlobalJobId'], signal))[0]?.[0]?.replace(/#[^#]*#[^#]*$/, '');
    const usual = await nameFrom(this.tools).catch(unlessLasting);
    if (usual) return byName ? usual : this.site.schedd();
    // condor_q -global would pass over a schedd until the collector has heard that it has jobs.
    const schedds = await this.tools.rows('condor_status', ['-schedd'], ['Name'], signal).catch(unlessLasting);
    for (const some of chunks(schedds ?? [], SCHEDDS_AT_ONCE)) {
      // Other people's schedds may refuse us.
      const answers = await Promise.allSettled(some.map(([name = '']) => nameFrom(this.tools.to({ name }))));
      throwIfAborted(signal);
      for (const answer of answers) if (answer.status === 'fulfilled' && answer.value) return answer.value;
    }
    return undefined;
  }

  async #ownAddress(): Promise<string | undefined> {
    try {
      return readText((await this.site.knobs()).SCHEDD_ADDRESS_FILE ?? '')?.split('\n')[0];
    } catch {
      // It need not be readable.
      return undefined;
    }
  }
}

function addressIn(log: string, job: string): string | undefined {
  const events = [...log.matchAll(/^(\d+) \((\d+)\.(\d+)\.\d+\) .* from host: (<\S+>)/gm)];
  const isOurs = ([, code, cluster, proc]: string[]): boolean =>
    Number(code) === EventCode.submit && `${Number(cluster)}.${Number(proc)}` === job;
  return events.findLast(isOurs)?.[4];
}

function unlessLasting(error: unknown): undefined {
  if (!isTransient(error)) throw error;
}
