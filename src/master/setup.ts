import type { BackendName } from '../workunit/stored.js';
import type { Context } from './context.js';

/** Where new units would go, and why. */
export interface Setup {
  backend: BackendName;
  why: string;
  /** The schedd or host. */
  place: string;
  /** How many jobs of this instance are in its queue. */
  queued: number;
  /** Null on the local back end. */
  fileTransfer: { transfer: boolean; why: string } | null;
}

export async function setupOf(
  context: Context,
  client: string | undefined,
  signal: AbortSignal | undefined,
): Promise<Setup> {
  const { backends, instance } = context;
  instance.make();
  const { backend, why } = backends.choose();
  const place = await backend.place();
  const queued = await backend.count(signal);
  const fileTransfer = backend === backends.condor ? await backends.condor.transferFor(client) : null;
  return { backend: backend.name, why, place, queued, fileTransfer };
}
