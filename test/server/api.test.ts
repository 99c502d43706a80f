import { once } from 'node:events';
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { listClients, test } from '../support/api-server.ts';
import { heard, poll, read, sh } from '../support/workspace.ts';

const keysOf = (items) => items.map(({ key }) => key);

describe.concurrent('the HTTP API', () => {
  test('uploads, the token and every unacknowledged result survive a kill', async ({ ws, serve }) => {
    listClients(ws, { copy: 'cat "$1" - >out' });
    const first = await serve();
    expect(first.page).toBe(`${first.url}/#token=${read(`${ws.dir}/token`).trim()}`);
    expect(fs.statSync(`${ws.dir}/token`).mode & 0o777).toBe(0o600);
    const { upload, bytes } = (await first.as('ann').upload('uploaded ')).json;
    expect(bytes).toBe(9);
    await first.kill();

    const second = await serve();
    expect(second.token).toBe(first.token);
    const work = {
      client: 'copy',
      args: ['in'],
      inputs: { in: { upload } },
      stdin: { text: 'typed' },
      outputs: ['out'],
    };
    const specs = ['a', 'b', 'c'].map((key) => ({ ...work, key }));
    const stream = await second.as('ann').stream();
    const units = await second.as('ann').submit(...specs);
    await poll(() => keysOf(stream.events()).sort()).toEqual(['a', 'b', 'c']);
    const [acknowledged, neverRead, last] = stream.events();
    expect(stream.text()).toContain(`id: ${last.eventId}\n`);
    await second.as('ann').post('/events/ack', { eventIds: [acknowledged.eventId] });
    await second.kill();

    const third = await serve();
    const ann = third.as('ann');
    const again = await ann.stream({ 'last-event-id': last.eventId });
    await poll(again.events).toEqual([neverRead]);
    expect((await ann.submit(...specs)).map(({ id, attempt }) => [id, attempt])).toEqual(
      units.map(({ id }) => [id, 1]),
    );
    expect((await ann.post('/units', [{ ...specs[0], args: ['other'] }])).outcome).toBe('409 KEY_CONFLICT');
    expect((await ann.get('/units/a/files/out')).text).toBe('uploaded typed');
    expect((await third.kill('SIGTERM')).exitCode).toBe(0);
  });

  test('lists have the objects of the command line, with filters and pages', async ({ ws, master, serve }) => {
    for (const key of ['a', 'b', 'c'])
      await master.create(sh('true', { key, owner: 'ann', tag: key === 'b' ? 'y' : 'x' }));
    await ws.dcapi(['run', '--owner', 'bob', '--key', 'a', '--', 'false']);
    const server = await serve();
    const [ann, operator] = [server.as('ann'), server.as()];
    expect((await ann.get('/units')).json).toEqual({
      units: (await ws.json(['ls', '--owner', 'ann'])).objects,
      next: null,
    });
    const page = (await ann.get('/units?tag=x&state=ready,held&limit=1')).json;
    const rest = (await ann.get(`/units?tag=x&cursor=${page.next}`)).json;
    expect([keysOf(page.units), keysOf(rest.units), rest.next]).toEqual([['a'], ['c'], null]);
    expect((await operator.get('/summary')).json).toMatchObject({ total: 4, ready: 3, failed: 1 });
    const [bobs] = (await operator.get('/units?owner=bob')).json.units;
    const [shown] = (await ws.json(['show', '--owner', 'bob', '--key', 'a'])).objects;
    expect((await operator.get(`/units/${bobs.name}`)).json).toEqual(shown);
    const [why] = (await ws.json(['why', '--owner', 'bob', bobs.id.slice(0, 13)])).objects;
    expect((await operator.get(`/units/${bobs.id}/why`)).json).toEqual(why);
    for (const query of ['state=helt', 'tags=x', 'limit=-1', 'limit=10001'])
      expect((await ann.get(`/units?${query}`)).outcome, query).toBe('400 BAD_ARGUMENT');
  });

  test('a unit can be messaged, suspended, resumed, released, cancelled and removed', async ({ ws, serve }) => {
    listClients(ws, {
      job: `until cat _dcapi_master_messages/message.* 2>/dev/null; do sleep 0.1; done; ${ws.atGate}`,
    });
    const ann = (await serve()).as('ann');
    const [{ id }] = await ann.submit({ client: 'job', key: 'k' });
    await ann.post('/units/k/messages', { text: 'hello' });
    await poll(async () => (await ann.get('/units/k/files/stdout')).text).toBe('hello');
    expect((await ann.post('/units/k/retry')).outcome).toBe('409 WRONG_STATE');
    expect((await ann.post('/units/k/suspend', { force: true })).json.state).toBe('suspended');
    expect((await ann.post('/units/k/resume')).json).toMatchObject({ state: 'running', attempt: 2 });
    await (await (await ws.open()).get(id)).hold();
    expect((await ann.post('/units/k/release', { resources: { memory: '1GB' } })).json.hold).toBeNull();
    expect((await ann.get('/units/k')).json.resources).toEqual({ memoryMb: 1024 });
    expect((await ann.delete('/units/k')).outcome).toBe('409 WRONG_STATE');
    expect((await ann.post('/units/k/cancel')).json.state).toBe('aborted');
    expect((await ann.delete('/units/k')).json.removed).toBe(true);
    expect((await ann.get('/units/k')).outcome).toBe('404 NOT_FOUND');
  });

  test('a reader that stalls holds up no other, and gets every event when it reads on', async ({ ws, serve }) => {
    const box = '_dcapi_client_messages';
    listClients(ws, { job: `mkdir -p ${box}; for n in $(seq 500); do printf %16000s $n >${box}/message.$n; done` });
    const server = await serve();
    const ann = server.as('ann');
    await ann.submit({ client: 'job', key: 'k' });
    await poll(async () => (await ann.get('/units/k')).json.state).toBe('finished');
    const [stalled] = await once(server.open('GET', '/v1/events', { owner: 'ann' }).end(), 'response');
    const other = await ann.stream();
    await poll(() => other.text().includes('"type":"result"')).toBe(true);
    const text = heard(stalled.on('error', () => {}));
    await poll(() => text().includes('"type":"result"')).toBe(true);
    expect(text().match(/^id: /gm)).toHaveLength(501);
  });

  test('a server that nobody asks starts retries, and deletes old uploads', async ({ ws, serve }) => {
    const log = `${ws.outside}/runs`;
    listClients(ws, { job: `echo >>${log}; exit 1` }, 'ServeKeepUploads = 1h');
    const first = await serve();
    const [old, fresh] = await Promise.all(['old', 'fresh'].map((text) => first.as('ann').upload(text)));
    await first.as('ann').submit({ client: 'job', retries: 2 });
    await poll(() => read(log)).toBe('\n\n\n');
    await first.kill();
    const uploads = `${ws.dir}/.dcapi-test/uploads`;
    const folder = `${uploads}/${fs.readdirSync(uploads)[0]}`;
    for (const file of [`${folder}/${old.json.upload}`, ws.write(`${folder}/cut.part`, '')]) fs.utimesSync(file, 1, 1);
    await serve();
    await poll(() => fs.readdirSync(folder)).toEqual([fresh.json.upload]);
  });

  test('a server starts a supervisor for work that needs one', async ({ ws, master, serve }) => {
    await master.submit([sh(ws.atGate, { retries: 1 })]);
    ws.configure('Supervisor = yes');
    const server = await serve();
    await poll(async () => (await master.supervisor()).state).toBe('running');
    await server.kill();
    expect((await master.supervisor()).state).toBe('running');
    ws.openGate();
    await poll(async () => (await master.supervisor()).state).toBe('unneeded');
  });

  test('the OpenAPI document has the fields that are taken and returned', async ({ master, serve }) => {
    const status = await (await master.create(sh('true'))).status();
    const { paths, components } = (await (await serve()).as().get('/openapi.json')).json;
    expect(Object.keys(components.schemas.Status.properties).sort()).toEqual(Object.keys(status).sort());
    expect(components.schemas.Spec).toMatchObject({ additionalProperties: false, required: ['client'] });
    expect(paths['/v1/units'].post.requestBody.content['application/json'].schema).toMatchObject({
      items: { $ref: '#/components/schemas/Spec' },
      maxItems: 10_000,
    });
    expect(paths['/v1/units'].get.parameters.map(({ name }) => name)).toContain('cursor');
  });
});

test('a request can be sent again without its upload, and an unknown event keeps no other pending', async ({
  ws,
  serve,
}) => {
  listClients(ws, { copy: 'cat in' });
  const ann = (await serve()).as('ann');
  const { upload } = (await ann.upload('data')).json;
  const specs = ['a', 'b'].map((key) => ({ client: 'copy', key, inputs: { in: { upload } } }));
  const names = (units) => units.map(({ name }) => name);
  const first = await ann.submit(specs[1]);
  await ann.delete(`/uploads/${upload}`);
  expect((await ann.post('/units', specs)).outcome).toBe('404 NOT_FOUND');
  expect(names(await ann.submit({ client: 'copy', key: 'c' }, specs[1])).slice(1)).toEqual(names(first));

  const pending = async () => (await ann.get('/events/pending')).json.events.map(({ eventId }) => eventId);
  await poll(async () => (await pending()).length).toBe(2);
  expect((await ann.post('/events/ack', { eventIds: ['gone.1.end.1', ...(await pending())] })).outcome).toBe(
    '404 NOT_FOUND',
  );
  expect(await pending()).toEqual([]);
  expect((await ws.dcapi(['ls'])).stdout).toMatch(/OWNER.*\n.* ann /);
});
