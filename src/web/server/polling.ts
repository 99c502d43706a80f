// Keeps a screen's data fresh while its tab is visible.
import { useEffect, useState } from 'preact/hooks';
import { messageOf } from '../format.js';
import { Store } from '../store.js';
import { ConnectionLost } from './request.js';

const PAUSE_MS = 2000;
const TIMEOUT_MS = 30_000;

const refreshes = new Store(0);
document.addEventListener('visibilitychange', refreshNow);

export function refreshNow(): void {
  refreshes.set(refreshes.value + 1);
}

export interface Polled<T> {
  /** The last answer. It stays while the connection is lost, and until a new key has its own. */
  data?: T | undefined;
  error?: string | undefined;
}

/** `key` stands for all that `load` depends on. A pause of null loads only once. */
export function usePolled<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  pauseMs: number | null = PAUSE_MS,
): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({});
  useEffect(() => {
    let timer: number | undefined;
    let latest = new AbortController();
    const stop = (): void => {
      clearTimeout(timer);
      latest.abort();
    };
    const poll = async (): Promise<void> => {
      stop();
      if (document.hidden) return;
      latest = new AbortController();
      const { signal } = latest;
      let pause = pauseMs;
      try {
        const data = await load(AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]));
        if (!signal.aborted) setPolled({ data });
      } catch (error) {
        if (error instanceof ConnectionLost) pause = PAUSE_MS;
        else if (!signal.aborted) setPolled({ error: messageOf(error) });
      }
      if (signal.aborted) return;
      if (pause === null) unsubscribe();
      else timer = window.setTimeout(poll, pause);
    };
    const unsubscribe = refreshes.subscribe(poll);
    void poll();
    return () => {
      unsubscribe();
      stop();
    };
  }, [key, pauseMs]);
  return polled;
}
