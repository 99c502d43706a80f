// What a server does between requests: all that a waiting command does, and what a command does when it ends.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../errors.js';
import type { Master } from '../index.js';
import type { Uploads } from './uploads.js';

const SUPERVISOR_MS = 15_000;
const TIDY_MS = 60_000;
const AFTER_FAILURE_MS = 5000;

/** Resolves when the signal has aborted and the work has stopped. */
export async function keepUp(
  master: Master,
  uploads: Uploads,
  warn: (text: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const repeat = async (what: string, pauseMs: number, work: () => Promise<unknown>): Promise<void> => {
    while (!signal.aborted) {
      await work().catch((error: unknown) => signal.aborted || warn(`Cannot ${what}: ${messageOf(error)}`));
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
  };
  await Promise.all([
    // A master starts the retries of the units that it follows. Ready units have no events, so nothing is kept of any.
    repeat('follow the units', AFTER_FAILURE_MS, async () => {
      for await (const _event of master.watchEvents({ state: 'ready', signal }));
    }),
    // The server may be killed, so it leaves the supervisor's role to a process of its own.
    repeat('start a supervisor', SUPERVISOR_MS, () => master.supervisor({ start: true, signal })),
    repeat('tidy the instance', TIDY_MS, () => master.tidy()),
    repeat('delete expired uploads', TIDY_MS, () => uploads.removeExpired()),
  ]);
}
