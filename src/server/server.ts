// Puts the HTTP server together. It keeps no state, so it may be killed at any moment.
import type { AddressInfo } from 'node:net';
import { type FastifyReply, type FastifyRequest, fastify } from 'fastify';
import { messageOf } from '../errors.js';
import { DcapiError, type Master } from '../index.js';
import { checkAccess } from './access.js';
import { failureOf, Refusal } from './errors.js';
import { LIMITS } from './limits.js';
import { registerPage } from './page/index.js';
import { registerRoute } from './route.js';
import { actionRoutes } from './routes/actions.js';
import { fileRoute } from './routes/files.js';
import { type Explain, unitRoutes } from './routes/units.js';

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
    const { status, error, log } = failureOf(thrown, request.headers['dcapi-owner'] === undefined);
    if (log) warn(`${request.method} ${request.url} failed: ${log}`);
    if (status === 401) reply.header('www-authenticate', 'Bearer');
    reply.code(status).send({ error });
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

  const routes = [...unitRoutes(explain), fileRoute, ...actionRoutes];
  for (const route of routes) registerRoute(app, master, route);
  registerPage(app, master);

  await app.ready();
  try {
    await app.listen({ host, port });
  } catch (cause) {
    throw new DcapiError('BAD_ARGUMENT', `Cannot listen on ${host}, port ${port}: ${messageOf(cause)}`, { cause });
  }
  return { url: urlOf(app.server.address() as AddressInfo), close: () => app.close() };
}

function urlOf({ address, port }: AddressInfo): string {
  if (address === '0.0.0.0' || address === '::') return `http://127.0.0.1:${port}`;
  return `http://${address.includes(':') ? `[${address}]` : address}:${port}`;
}
