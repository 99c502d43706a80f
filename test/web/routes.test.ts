import fs from 'node:fs';
import { expect } from 'vitest';
import { poll, sh } from '../support/workspace.ts';
import { finish, row, test } from './browser.ts';

async function get({ url, token }, path: string, headers = {}) {
  const response = await fetch(`${url}/v1/${path}`, { headers: { Authorization: `Bearer ${token}`, ...headers } });
  return { status: response.status, ...(await response.json()) };
}

test("the page's routes need the token, and show an owner nothing of another's", async ({ ws, master, server }) => {
  const [own, other] = await finish(master, [
    row(1, 'mkdir -p out; echo a >out/a', {
      owner: 'ann',
      outputs: ['out'],
    }),
    row(2, 'echo secret >&2; exit 1', { owner: 'bob' }),
    sh('true', { owner: 'bob', tag: 'secret' }),
  ]);
  fs.symlinkSync(ws.dir, `${own.dir}/out/folder`);
  fs.symlinkSync(ws.config, `${own.dir}/out/config`);
  const ann = { 'Dcapi-Owner': 'ann' };
  for (const path of ['campaigns', 'table', `units/${own.name}/contents`]) {
    expect(await get({ ...server, token: 'wrong' }, path)).toMatchObject({ status: 401 });
    expect(await get(server, path)).toMatchObject({ status: 200 });
    expect(JSON.stringify(await get(server, path, ann))).not.toContain('secret');
  }
  await poll(() => get(server, 'table', ann)).toMatchObject({ loading: false, total: 1, tags: ['fit'] });
  const [campaign] = (await get(server, 'campaigns', ann)).campaigns;
  expect([campaign.counts.total, campaign.progress.ok.at(-1), campaign.progress.failed.at(-1)]).toEqual([1, 1, 0]);
  expect(await get(server, `units/${other.name}/contents`, ann)).toMatchObject({ status: 404 });
  expect((await get(server, `units/${own.name}/contents`, ann)).files).toEqual([{ name: 'out/a', bytes: 2 }]);
  const { paths } = await get(server, 'openapi.json');
  expect(Object.keys(paths)).toEqual(
    expect.arrayContaining(['/v1/campaigns', '/v1/table', '/v1/units/{name}/contents']),
  );
});

test('the table follows what other processes create, change and destroy, and refuses a bad query', async ({
  master,
  server,
}) => {
  const rows = async (query = '') =>
    (await get(server, `table?${query}`)).rows.map(({ parameters, state }) => `${parameters[0][1]} ${state}`);
  const [first, second] = [await master.create(row(1, 'true')), await master.create(row(2, 'true'))];
  await poll(rows).toEqual(['1 ready', '2 ready']);
  await first.destroy();
  await second.cancel();
  await master.create(row(10, 'true'));
  await poll(rows).toEqual(['2 aborted', '10 ready']);
  expect(await rows('search=seed=2.0')).toEqual(['2 aborted']);
  expect(await rows('state=ready')).toEqual(['10 ready']);
  expect(await rows('limit=1&offset=9')).toEqual(['10 ready']);
  for (const query of ['sort=owner', 'limit=0', 'limit=5001', 'state=nice'])
    expect(await get(server, `table?${query}`)).toMatchObject({ status: 400, error: { code: 'BAD_ARGUMENT' } });
});

test("the table finishes loading although a unit's directory was deleted by hand", async ({ master, server }) => {
  const [deleted, kept] = await finish(master, [row(1, 'true'), row(2, 'true')]);
  fs.rmSync(deleted.dir, { recursive: true });
  await poll(() => get(server, 'table')).toMatchObject({ loading: false, rows: [{ id: kept.id }] });
});
