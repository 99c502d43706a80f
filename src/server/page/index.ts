import type { FastifyInstance } from 'fastify';
import type { Master } from '../../index.js';
import type { Route } from '../route.js';
import { registerAssets } from './assets.js';
import { pageRoutes } from './routes.js';
import { UnitIndex } from './unit-index.js';

/** Serves the page's files, and returns the routes under /v1 that it needs. */
export function registerPage(app: FastifyInstance, master: Master): Route[] {
  const index = new UnitIndex(master);
  app.addHook('onClose', async () => index.close());
  registerAssets(app);
  return pageRoutes(index);
}
