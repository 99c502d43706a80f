import { describe, expect } from 'vitest';
import { answerTo, listClients, test } from '../support/api-server.ts';
import { poll } from '../support/workspace.ts';

const text = { text: '' };

describe.concurrent('the server refuses', () => {
  test('a request without the token, from another website, or with an unclear owner', async ({ ws, serve }) => {
    ws.configure('ServeHosts = portal.test');
    const server = await serve();
    const { paths } = (await server.as().get('/openapi.json')).json;
    for (const [path, methods] of Object.entries({ ...paths, '/%76%31/units': { get: 1 }, '/v1/none': { get: 1 } })) {
      for (const method of Object.keys(methods)) {
        const answer = await server.call(method, path, { headers: { authorization: undefined } });
        expect(answer.outcome, `${method} ${path}`).toBe('401 UNAUTHORIZED');
      }
    }
    for (const [headers, outcome] of [
      [{ authorization: `Bearer ${server.token}0` }, '401 UNAUTHORIZED'],
      [{ authorization: server.token }, '401 UNAUTHORIZED'],
      [{ host: `other.test:${server.port}` }, '403 FORBIDDEN'],
      [{ origin: 'http://other.test' }, '403 FORBIDDEN'],
      [{ origin: 'http://127.0.0.1:1' }, '403 FORBIDDEN'],
      [{ origin: 'null' }, '403 FORBIDDEN'],
      [{ 'dcapi-owner': '' }, '400 BAD_ARGUMENT'],
      [{ 'dcapi-owner': ['ann', 'bob'] }, '400 BAD_ARGUMENT'],
      [{ 'dcapi-owner': '\xff' }, '400 BAD_ARGUMENT'],
      [{ origin: server.url }, '200 OK'],
      [{ host: 'portal.test', origin: 'https://portal.test' }, '200 OK'],
    ]) {
      const answer = await server.as().get('/units', headers);
      expect(answer.outcome, JSON.stringify(headers)).toBe(outcome);
      expect(Object.keys(answer.headers).join()).not.toContain('access-control');
    }
    const preflight = await server.call('OPTIONS', '/v1/units', { headers: { origin: 'http://other.test' } });
    expect(preflight.outcome).toBe('403 FORBIDDEN');
  });

  test('a spec that chooses what runs, or reaches out of its unit, even from the operator', async ({ ws, serve }) => {
    listClients(ws, { job: 'true' }, '[Client-open]\nExecutable = job.sh\nServeEnv = MODE_*\nServeInputs = *.py');
    ws.script('unlisted', 'true');
    const secret = ws.write('secret', 'secret');
    const server = await serve();
    const malformed = [
      { executable: '/bin/true' },
      { client: undefined, executable: '/bin/true' },
      { project: ws.dir },
      { container: 'image.sif' },
      { condor: { '+A': 1 } },
      { destinations: { out: secret } },
      { placement: { stdout: secret } },
      { inputs: { a: secret } },
      { inputs: { a: { path: secret } } },
      { inputs: { a: { url: `file://${secret}` } } },
      { inputs: { a: { text: '', path: secret } } },
      { inputs: { constructor: text } },
      { inputs: { 'job.sh': text } },
      { inputs: { 'job.sh/a': text } },
      { inputs: { '_dcapi_configfile.txt': text } },
      { stdin: { path: secret } },
      { outputs: ['../out'] },
      { outputs: [secret] },
      { outputs: ['job.sh'] },
      { checkpoint: { files: ['../a'] } },
    ];
    const reaching = [secret, `--in=${secret}`, `-I${secret}`, `@${secret}`, 'a/../../b', '~/a', `file://${secret}`];
    const forbidden = [
      ...['unlisted', './job.sh', '/bin/true', 'JOB', ''].map((client) => ({ client })),
      ...['PATH', 'LD_PRELOAD', 'BASH_ENV', 'PYTHONPATH', 'HOME', 'MODE_A'].map((name) => ({ env: { [name]: 'a' } })),
      { env: { TZ: `:${secret}` } },
      ...[...reaching, './job.sh', '_dcapi_configfile.txt'].map((arg) => ({ args: [arg] })),
      ...['../a', '/a', './a', 'json.py', 'libm.so.6', '.Rprofile', 'node_modules/a'].map((name) => ({
        inputs: { [name]: text },
      })),
      { stdin: 'secret' },
      { after: 'a', gather: 'node_modules' },
      { client: 'open', inputs: { 'a.csv': text } },
    ];
    for (const caller of [server.as('ann'), server.as()]) {
      for (const [specs, outcome] of [
        [malformed, '400 BAD_SPEC'],
        [forbidden, '403 FORBIDDEN'],
        [[{ inputs: { a: { upload: '../../../secret' } } }], '404 NOT_FOUND'],
      ]) {
        for (const spec of specs) {
          const answer = await caller.post('/units', [{ client: 'job' }, { client: 'job', ...spec }]);
          expect([answer.outcome, answer.json.error?.index], JSON.stringify(spec)).toEqual([outcome, 1]);
        }
      }
    }
    expect((await server.as().get('/units')).json.units).toEqual([]);
    const allowed = await server.as('ann').submit(
      {
        client: 'job',
        args: ['1..5', '--in=data/a.csv', '2/3'],
        env: { OMP_NUM_THREADS: '1' },
        inputs: { a: text },
        stdin: 'a',
      },
      { client: 'open', env: { MODE_A: 'a' }, inputs: { 'model.py': text } },
    );
    expect(allowed).toHaveLength(2);
  });

  test('a body, an upload or a stream past its limit, without waiting for the rest', async ({ ws, serve }) => {
    ws.configure('ServeMaxUpload = 1kb\nServeUploadQuota = 2kb\nServeMaxStreams = 2');
    const server = await serve();
    const unfinished = async (path, headers, start) => {
      const request = server.open('POST', path, { owner: 'ann', headers });
      request.write(start);
      return (await answerTo(request)).outcome;
    };
    const huge = { 'content-length': 2 ** 40 };
    expect(await unfinished('/v1/units', huge, '[')).toBe('413 TOO_LARGE');
    expect(await unfinished('/v1/units', {}, ' '.repeat(9 * 2 ** 20))).toBe('413 TOO_LARGE');
    expect(await unfinished('/v1/uploads', huge, 'a')).toBe('413 TOO_LARGE');
    expect(await unfinished('/v1/uploads', {}, 'a'.repeat(1025))).toBe('413 TOO_LARGE');
    expect((await server.call('POST', '/v1/units', { body: '[' })).outcome).toBe('400 BAD_ARGUMENT');

    const [ann, bob, full] = [server.as('ann'), server.as('bob'), 'a'.repeat(1024)];
    const uploads = await Promise.all([ann, ann, ann, bob].map((caller) => caller.upload(full)));
    expect(uploads.map(({ status }) => status).sort()).toEqual([201, 201, 201, 413]);
    await ann.delete(`/uploads/${uploads.find(({ status }) => status === 201).json.upload}`);
    expect((await ann.upload(full)).status).toBe(201);

    const streams = [await ann.stream(), await bob.stream(), await ann.stream()];
    expect(streams.map(({ status }) => status)).toEqual([200, 200, 429]);
    streams[0].close();
    await poll(async () => (await ann.stream()).status).toBe(200);
  });
});
