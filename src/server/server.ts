// Puts the HTTP server together. It keeps no state, so it may be killed at any moment.
import type { AddressInfo } from 'node:net';
import { type FastifyReply, type FastifyRequest, fastify } from 'fastify';
import { messageOf } from '../errors.js';
import { DcapiError, type Master } from '../index.js';
import { checkAccess } from './access.js';
import { failureOf, Refusal } from './errors.js';
import { EventStreams } from './event-stream.js';
import { LIMITS } from './limits.js';
import { registerPage } from './page/index.js';
import { registerRoute } from './route.js';
import { actionRoutes } from './routes/actions.js';
import { eventRoutes } from './routes/events.js';
import { fileRoute } from './routes/files.js';
import { openApiRoute } from './routes/openapi.js';
import { submitRoutes } from './routes/submit.js';
import { type Explain, unitRoutes } from './routes/units.js';
import { sendFailure } from './send-failure.js';
import { keepUp } from './upkeep.js';
import { Uploads } from './uploads.js';

export interface ServerOptions {
  host: string;
  port: number;
  token: string;
  explain: Explain;
  warn(text: string): void;
}

export interface Server {
  url: string;
  close(): Promise<void>;
}

/** A route may replace these, as the page does with its own policy. */
const HEADERS = {
  'content-security-policy': "default-src 'none'; frame-ancestors 'none'; sandbox",
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

export async function startServer(master: Master, options: ServerOptions): Promise<Server> {
  const { host, port, token, explain, warn } = options;
  const hosts = [host, ...(master.config.setting('ServeHosts') ?? [])].map((name) => name.toLowerCase());
  const fail = (thrown: unknown, request: FastifyRequest, reply: FastifyReply): void => {
    const failure = failureOf(thrown, request.headers['dcapi-owner'] === undefined);
    if (failure.log && !request.socket.destroyed) warn(`${request.method} ${request.url} failed: ${failure.log}`);
    sendFailure(request, reply, failure);
  };
  const app = fastify({
    bodyLimit: LIMITS.bodyBytes,
    connectionTimeout: LIMITS.idleMs,
    forceCloseConnections: true,
    // A unit's name holds its tag, and a key may stand for it.
    routerOptions: { maxParamLength: 16_384 },
    frameworkErrors: fail,
  });
  app.server.maxConnections = LIMITS.connections;
  app.setErrorHandler(fail);
  app.setNotFoundHandler(async () => {
    throw new Refusal('NOT_FOUND', 'There is no such route. /v1/openapi.json lists them.');
  });
  app.addHook('onRequest', async (request, reply) => {
    reply.headers(HEADERS);
    checkAccess(request, token, hosts);
  });

  const uploads = new Uploads(master);
  const routes = [
    ...unitRoutes(explain),
    ...submitRoutes(uploads),
    fileRoute,
    ...actionRoutes,
    ...eventRoutes(new EventStreams(warn)),
    ...registerPage(app, master),
  ];
  for (const route of [...routes, openApiRoute(routes)]) registerRoute(app, master, route);

  await app.ready();
  try {
    await app.listen({ host, port });
  } catch (cause) {
    throw new DcapiError('BAD_ARGUMENT', `Cannot listen on ${host}, port ${port}: ${messageOf(cause)}`, { cause });
  }
  const stop = new AbortController();
  const upkeep = keepUp(master, uploads, warn, stop.signal);
  return {
    url: urlOf(app.server.address() as AddressInfo),
    async close() {
      stop.abort();
      await Promise.all([app.close(), upkeep]);
    },
  };
}

function urlOf({ address, port }: AddressInfo): string {
  if (address === '0.0.0.0' || address === '::') return `http://127.0.0.1:${port}`;
  return `http://${address.includes(':') ? `[${address}]` : address}:${port}`;
}
