// Who may ask at all, and on whose behalf.
import { isUtf8 } from 'node:buffer';
import { createHash, timingSafeEqual } from 'node:crypto';
import { isIP } from 'node:net';
import type { FastifyRequest } from 'fastify';
import { Refusal } from './errors.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The route shows an owner nothing but their own. */
    servesOwners?: boolean;
  }
}

const OWNER_BYTES = 256;

/** `hosts` are the names, besides localhost and addresses, under which the server may be reached. */
export function checkAccess(request: FastifyRequest, token: string, hosts: string[]): void {
  checkSite(request, hosts);
  // The matched route decides, because the router also takes /%76%31 for /v1.
  if (!/^\/v1(?:[/?]|$)/.test(request.routeOptions.url ?? request.url)) return;
  const given = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? '')?.[1] ?? '';
  if (!timingSafeEqual(digest(given), digest(token)))
    throw new Refusal('UNAUTHORIZED', "Send the server's token, as in `Authorization: Bearer TOKEN`.");
  if (ownerOf(request) !== undefined && !request.is404 && !request.routeOptions.config.servesOwners)
    throw new Refusal('FORBIDDEN', 'This route is only for the operator.');
}

/** Undefined for the operator. An empty header is refused, so that a portal's bug cannot make a user the operator. */
export function ownerOf(request: FastifyRequest): string | undefined {
  const [value, second] = request.raw.headersDistinct['dcapi-owner'] ?? [];
  if (value === undefined) return undefined;
  const bytes = Buffer.from(value, 'latin1');
  if (second === undefined && bytes.length > 0 && bytes.length <= OWNER_BYTES && isUtf8(bytes)) return bytes.toString();
  throw new Refusal('BAD_ARGUMENT', `Dcapi-Owner must be given once, as 1 to ${OWNER_BYTES} bytes of UTF-8.`);
}

function checkSite({ headers: { host, origin } }: FastifyRequest, hosts: string[]): void {
  const target = urlOf(`http://${host ?? ''}`);
  const name = target?.hostname.replace(/^\[|\]$/g, '') ?? '';
  // Another website can point a name of its own at this server, but it cannot make an address its own.
  if (name !== 'localhost' && !isIP(name) && !hosts.includes(name))
    throw new Refusal('FORBIDDEN', 'The server does not answer to this host name. Add it to ServeHosts in the config.');
  if (origin !== undefined && urlOf(origin)?.host !== target?.host)
    throw new Refusal('FORBIDDEN', 'Requests from other websites are refused.');
}

function urlOf(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
