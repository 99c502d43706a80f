// Serves the HTTP API and the status page until it is stopped.
import { once } from 'node:events';
import type { Master } from '../../index.js';
import type { Explain } from '../../server/routes/units.js';
import { startServer } from '../../server/server.js';
import { loadToken } from '../../server/token.js';
import { badUsage } from '../exit.js';
import { askScheduler, diagnose, type Explanation, explain } from '../explanation.js';
import { shortId } from '../output/text.js';
import type { Session } from '../session.js';
import { wholeNumber } from '../values.js';

export interface ServeOptions {
  host?: string;
  port?: string;
  tokenFile?: string;
}

const DEFAULT_PORT = 8642;

export async function serve(session: Session, _operands: string[], options: ServeOptions): Promise<void> {
  const { out, signal } = session;
  const port = wholeNumber('port', options.port) ?? DEFAULT_PORT;
  if (port < 0 || port > 65_535) badUsage(`--port takes a number from 0 to 65535, not ${port}.`);
  if (options.host === '') badUsage('--host needs an address or a name.');
  const token = loadToken(options.tokenFile);
  const master = await openNamed(session);
  try {
    const { url, close } = await startServer(master, {
      host: options.host ?? '127.0.0.1',
      port,
      token,
      explain: explainer(signal),
      warn: (text) => out.warn(`dcapi: ${text}`),
    });
    const page = `${url}/#token=${encodeURIComponent(token)}`;
    if (out.json) out.object({ url, token, page });
    else out.line(page);
    out.say(`Serving ${master.dir}. Open that link, and keep it to yourself. Ctrl-C stops the server, but no job.`);
    if (!signal.aborted) await once(signal, 'abort');
    await close();
  } finally {
    await master.close();
  }
}

/** Without an `InstanceUUID`, a master remembers each unit that it is asked for, in case `process` is called. */
async function openNamed(session: Session): Promise<Master> {
  const first = await session.open({ onLog: () => {} });
  await first.close();
  return session.open({ instanceUUID: first.config.setting('InstanceUUID') ?? 'default' });
}

function explainer(signal: AbortSignal): Explain {
  return async (unit, forOperator) => {
    const status = await unit.status();
    let why: Explanation = explain(status);
    if (status.phase === 'queued') why = await askScheduler(unit, signal);
    else if (forOperator) why = await diagnose(unit, status);
    return { ...why, advice: why.advice?.(shortId(status)) ?? null };
  };
}
