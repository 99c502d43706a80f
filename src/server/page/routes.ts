import { type Route, route } from '../route.js';
import { describeCampaigns } from './campaigns.js';
import { listOutputs } from './outputs.js';
import { indexedRowOf, publicRowOf } from './rows.js';
import { campaignsSchema, contentsSchema, tableQuery, tableSchema } from './schemas.js';
import { SharedAnswers } from './shared-answers.js';
import { tableOf } from './table.js';
import type { UnitIndex } from './unit-index.js';

/** The time left changes even when no unit does. */
const CAMPAIGNS_KEPT_MS = 15_000;

export function pageRoutes(index: UnitIndex): Route[] {
  const campaigns = new SharedAnswers<object>();
  const tables = new SharedAnswers<object>();
  return [
    route({
      method: 'GET',
      path: '/v1/campaigns',
      summary: "Describe each tag's current units as `dcapi status` does, with their progress over time.",
      answers: { 200: campaignsSchema },
      async handle({ master, owner }) {
        const units = await index.open();
        const version = `${units.version} ${Math.floor(Date.now() / CAMPAIGNS_KEPT_MS)}`;
        return campaigns.get([owner], version, () => describeCampaigns(master, units, owner));
      },
    }),
    route({
      method: 'GET',
      path: '/v1/table',
      summary: 'List the current units with their parameters: filtered, sorted, and a page at a time.',
      query: tableQuery,
      answers: { 200: tableSchema },
      async handle({ owner, query }) {
        const units = await index.open();
        return tables.get([owner, query], units.version, async () => ({
          ...tableOf(units.rows(owner), query),
          loading: units.isLoading(),
        }));
      },
    }),
    route({
      method: 'GET',
      path: '/v1/units/{name}/contents',
      summary: "Get a unit's row of the table, and list its output files.",
      answers: { 200: contentsSchema },
      async handle(call) {
        const unit = await call.unit();
        const status = await unit.status();
        return { row: publicRowOf(indexedRowOf(status)), ...(await listOutputs(call.master, unit, status)) };
      },
    }),
  ];
}
