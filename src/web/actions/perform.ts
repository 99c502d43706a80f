import { messageOf } from '../format.js';
import { request, unitPath } from '../server/request.js';
import type { Action, Target } from './actions.js';

/** A browser opens six connections to a server, and the page needs some to refresh itself. */
const AT_ONCE = 4;

export interface Outcome {
  done: number;
  failures: { id: string; message: string }[];
}

/** One unit's failure does not stop the others. */
export async function perform(action: Action, targets: Target[], report: (outcome: Outcome) => void): Promise<void> {
  const outcome: Outcome = { done: 0, failures: [] };
  const queue = targets.values();
  const work = async (): Promise<void> => {
    for (const { id, name } of queue) {
      try {
        await request(`${unitPath(name)}/${action.verb}`, { method: 'POST', body: JSON.stringify(action.body ?? {}) });
        outcome.done += 1;
      } catch (error) {
        outcome.failures.push({ id, message: messageOf(error) });
      }
      report(outcome);
    }
  };
  report(outcome);
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}
