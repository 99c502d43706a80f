import { setTimeout as sleep } from 'node:timers/promises';

export const PATIENCE_SECONDS = 180;

export const patiently = () => ({ signal: AbortSignal.timeout(PATIENCE_SECONDS * 1000) });

export async function until(condition) {
  const { signal } = patiently();
  while (!(await condition())) await sleep(50, undefined, { signal });
}
