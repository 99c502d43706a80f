import type { FastifyInstance } from 'fastify';
import type { Master } from '../../index.js';
import { registerRoute } from '../route.js';
import { registerAssets } from './assets.js';
import { pageRoutes } from './routes.js';
import { UnitIndex } from './unit-index.js';

export function registerPage(app: FastifyInstance, master: Master): void {
  const index = new UnitIndex(master);
  app.addHook('onClose', async () => index.close());
  registerAssets(app);
  for (const route of pageRoutes(index)) registerRoute(app, master, route);
}
