import { expect } from 'vitest';
import { listClients, test } from '../support/api-server.ts';
import { poll, sh } from '../support/workspace.ts';

const BODIES = { '/v1/units/{name}/messages': { text: 'hello' } };

test("no route shows or changes another owner's units, uploads or events", async ({ ws, serve }) => {
  listClients(ws, { job: 'echo "$1"; exit "$2"' });
  const server = await serve();
  const [ann, bob, operator] = [server.as('ann'), server.as('bob'), server.as()];
  const bobsStream = await bob.stream();
  const { upload } = (await ann.upload('private')).json;
  const [anns] = await ann.submit({ client: 'job', key: 'k', tag: 't', args: ['private', '1'] });
  await poll(async () => (await ann.get('/events/pending')).json.events).toHaveLength(1);
  const [{ eventId }] = (await ann.get('/events/pending')).json.events;
  const before = (await ann.get('/units/k')).json;

  const { paths } = (await bob.get('/openapi.json')).json;
  const unknown = anns.id.replace(/^.{8}/, '00000000');
  for (const [path, methods] of Object.entries(paths).filter(([path]) => path.includes('{name}'))) {
    for (const method of Object.keys(methods)) {
      const ask = (name) =>
        server.call(method, path.replace('{name}', name).replace('{path}', 'stdout'), {
          owner: 'bob',
          json: BODIES[path],
        });
      for (const name of [anns.name, anns.id, anns.id.slice(0, 8), 'k'])
        expect((await ask(name)).outcome, `${method} ${path} ${name}`).toBe('404 NOT_FOUND');
      expect((await ask(anns.id)).text).toBe((await ask(unknown)).text.replace(unknown, anns.id));
    }
  }
  // A new route has to get its own lines below.
  expect(
    Object.keys(paths)
      .filter((path) => !path.includes('{name}'))
      .sort(),
  ).toEqual(
    [
      'campaigns',
      'events',
      'events/ack',
      'events/pending',
      'openapi.json',
      'summary',
      'table',
      'units',
      'uploads',
      'uploads/{upload}',
    ].map((path) => `/v1/${path}`),
  );
  for (const query of ['', '?tag=t', '?key=k', '?cursor=0:0', '?failed=true'])
    expect((await bob.get(`/units${query}`)).json.units, query).toEqual([]);
  expect((await bob.get(`/units?cursor=${anns.id}`)).outcome).toBe('404 NOT_FOUND');
  expect((await bob.get('/summary')).json).toMatchObject({ total: 0, tags: [] });
  expect((await bob.get('/events/pending')).json.events).toEqual([]);
  for (const path of ['/units', '/summary', '/events', '/events/pending'])
    expect((await bob.get(`${path}?owner=ann`)).outcome, path).toBe('403 FORBIDDEN');
  expect((await bob.post('/units', [{ client: 'job', owner: 'ann' }])).outcome).toBe('403 FORBIDDEN');
  expect((await bob.post('/units', [{ client: 'job', inputs: { a: { upload } } }])).outcome).toBe('404 NOT_FOUND');
  expect((await bob.delete(`/uploads/${upload}`)).outcome).toBe('404 NOT_FOUND');
  const gathering = await bob.post('/units', [{ client: 'job', after: 't', gather: 'all' }]);
  expect(gathering.outcome).toBe('400 BAD_SPEC');
  expect(gathering.text).not.toContain(anns.id);

  const bobs = await bob.submit(...['k', anns.id].map((key) => ({ client: 'job', key, tag: 't', args: ['own', '0'] })));
  expect((await bob.post('/events/ack', { eventIds: [eventId] })).outcome).toBe('404 NOT_FOUND');
  await poll(() =>
    bobsStream
      .events()
      .map(({ name }) => name)
      .sort(),
  ).toEqual(bobs.map(({ name }) => name).sort());
  expect((await bob.get(`/units/${anns.id}/files/stdout`)).text).toBe('own\n');

  expect((await ann.get('/units/k')).json).toEqual(before);
  expect((await ann.get('/events/pending')).json.events).toMatchObject([{ eventId }]);
  expect((await ann.delete(`/uploads/${upload}`)).status).toBe(200);
  expect((await operator.get('/units')).json.units.map(({ owner }) => owner)).toEqual(['ann', 'bob', 'bob']);
});

test("a scheduler's complaint, which may name any unit, goes only to the operator", async ({ ws, serve }) => {
  listClients(ws, { job: 'true' }, 'Backend = condor\nFileTransfer = no\nSubmitRetry = 0');
  const tools = ['condor_submit', 'condor_q', 'condor_status', 'condor_config_val', 'condor_rm'];
  const [env] = tools.map((tool) => ws.fakeTool(tool, 'echo "ERROR: Failed to connect, private" >&2; exit 1'));
  const server = await serve({ env });
  const [anns, operators] = [
    await server.as('ann').post('/units', [{ client: 'job' }]),
    await server.as().post('/units', [{ client: 'job' }]),
  ];
  expect([anns.outcome, operators.outcome]).toEqual(['503 SCHEDULER_UNREACHABLE', '503 SCHEDULER_UNREACHABLE']);
  expect(anns.text).not.toContain('private');
  expect(operators.text).toContain('private');
});

test("an owner's list stays right when it comes from memory and the units change", async ({ master }) => {
  const units = [];
  for (let n = 0; n < 120; n += 1) units.push(await master.create(sh('true', { owner: n % 2 ? 'bob' : 'ann' })));
  const listsAgree = async () => {
    const all = await master.statuses();
    for (const owner of ['ann', 'bob', 'ann'])
      expect(await master.statuses({ owner })).toEqual(all.filter((status) => status.owner === owner));
  };
  await listsAgree();
  (await master.statuses({ owner: 'ann' }))[0].command.push('changed by the caller');
  await listsAgree();
  await units[2].destroy();
  await units[4].send('A unit with mail is not cached.');
  await listsAgree();
  await master.tidy();
  await listsAgree();
});
