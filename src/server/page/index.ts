import type { FastifyInstance } from 'fastify';
import type { Master } from '../../index.js';

/**
 * Routes outside /v1 need no token. Those under /v1 need it, and are the operator's alone unless they set
 * `config: { servesOwners: true }` and keep to `ownerOf(request)`.
 */
export function registerPage(_app: FastifyInstance, _master: Master): void {}
