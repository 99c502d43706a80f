import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Failure } from './errors.js';

const LINGER_MS = 2000;

export function sendFailure({ raw, headers }: FastifyRequest, reply: FastifyReply, { status, error }: Failure): void {
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (status === 429) reply.header('retry-after', '1');
  const hasBody = Number(headers['content-length']) > 0 || headers['transfer-encoding'] !== undefined;
  if (raw.complete || !hasBody) return void reply.code(status).send({ error });

  // Closing on a client that is still sending resets the connection, and it would never read the answer. So the whole
  // answer goes out now, and the rest of the body is thrown away for a moment.
  const json = JSON.stringify({ error });
  const response = reply.hijack().raw;
  response.writeHead(status, {
    ...(reply.getHeaders() as Record<string, string>),
    'content-type': 'application/json; charset=utf-8',
    'content-length': Buffer.byteLength(json),
    connection: 'close',
  });
  response.write(json);
  const timer = setTimeout(() => response.end(), LINGER_MS).unref();
  response.once('close', () => clearTimeout(timer));
  raw.once('end', () => response.end()).resume();
}
