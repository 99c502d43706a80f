import { type Selectors, selectToWaitFor } from '../select.js';
import type { Session } from '../session.js';
import { waitAndReport } from '../wait-and-report.js';

export async function wait(
  session: Session,
  names: string[],
  options: Selectors & { collect?: string },
): Promise<void> {
  const units = (await selectToWaitFor(session, names, options)).map(({ unit }) => unit);
  await waitAndReport(session, units, { collect: options.collect, repeatable: !names.includes('-') });
}
