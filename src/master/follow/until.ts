import { onAbort, throwIfAborted } from '../../support/time.js';
import { notFound } from '../../workunit/record.js';
import type { Sighting } from '../sight.js';
import type { Monitor } from './monitor.js';

export interface Identity {
  id: string;
  name: string;
  /** Unknown for a damaged unit. */
  nonce: string | undefined;
}

export function isSame({ nonce }: Identity, { record }: Sighting): boolean {
  return !record || !nonce || record.spec.nonce === nonce;
}

/** Follows a unit until a look at it passes the test. The test is repeated every so often, also if nothing changes. */
export async function until(
  monitor: Monitor,
  unit: Identity,
  test: (sighting: Sighting) => boolean,
  signal?: AbortSignal,
): Promise<Sighting> {
  throwIfAborted(signal);
  const ends: (() => void)[] = [];
  try {
    return await new Promise((resolve, reject) => {
      const following = monitor.follow({
        seen(_, sighting) {
          if (!sighting || !isSame(unit, sighting)) reject(notFound(unit.name));
          else if (!sighting.record || test(sighting)) resolve(sighting);
        },
        failed: reject,
      });
      following.add(unit.id);
      ends.push(following.stop, onAbort(signal, reject));
    });
  } finally {
    for (const end of ends) end();
  }
}
