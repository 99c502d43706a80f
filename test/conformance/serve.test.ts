import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { listClients, test } from '../support/api-server.ts';
import { compileCounter, heard, lines, poll, read, root } from '../support/workspace.ts';

describe.concurrent('dcapi serve', () => {
  test('the Python portal uploads, submits, follows an old C client through a kill, and downloads', async ({
    ws,
    serve,
  }) => {
    // The counter runs until the gate opens, and a request may not name such a path.
    listClients(ws, { counter: `cp "$1" steps.txt; exec ${await compileCounter(ws.outside)} ${ws.gate}` });
    const files = ['a', 'b'].map((name) => ws.write(name, `${name}\n`) && name);
    const first = await serve();
    const args = [first.url, 'token', 'zoë', 'counter', 'steps.txt', ...files];
    const run = () => execa(`${root}/examples/portal/over_http.py`, args, { cwd: ws.dir, timeout: 200_000 });
    const portal = run();
    const [said, complained] = [heard(portal.stdout), heard(portal.stderr)];
    for (const name of files) await poll(said).toContain(`${name} says step 1\n`);

    await first.kill();
    await poll(complained).toContain('The server is away.');
    ws.openGate();
    const master = await ws.open();
    await poll(async () => (await master.counts({ owner: 'zoë' })).ok).toBe(2);
    await serve({ port: first.port });

    const output = lines((await portal).stdout);
    for (const name of files) {
      const [input, ...steps] = lines(read(`${ws.dir}/${name}.out`));
      expect([input, steps[0]]).toEqual([name, '1']);
      expect(output).toEqual(
        expect.arrayContaining([...steps.map((n) => `${name} says step ${n}`), `${name} is done`]),
      );
    }
    expect((await run()).stdout).toBe('');
    expect((await master.statuses()).map(({ attempt }) => attempt)).toEqual([1, 1]);
  });

  test('the output of a running job, and of each earlier attempt, can be read', async ({ ws, serve }) => {
    const again = `${ws.outside}/again`;
    listClients(ws, {
      job: `[ -e ${again} ] && { echo second; exit; }; echo first; echo oops >&2; ${ws.atGate}; exit 1`,
    });
    const ann = (await serve()).as('ann');
    await ann.submit({ client: 'job', key: 'k' });
    await poll(async () => (await ann.get('/units/k/files/stdout')).text).toBe('first\n');
    ws.openGate();
    await poll(async () => (await ann.get('/units/k')).json.state).toBe('finished');
    fs.writeFileSync(again, '');
    expect((await ann.post('/units/k/retry')).json.attempt).toBe(2);
    await poll(async () => (await ann.get('/units/k')).json.result?.ok).toBe(true);
    const paths = ['stdout', 'stdout?attempt=1', 'stderr?attempt=1'];
    const answers = await Promise.all(paths.map((path) => ann.get(`/units/k/files/${path}`)));
    expect(answers.map(({ text }) => text)).toEqual(['second\n', 'first\n', 'oops\n']);
    expect((await ann.get('/units/k/files/stdout?attempt=3')).outcome).toBe('404 NOT_FOUND');
  });
});
