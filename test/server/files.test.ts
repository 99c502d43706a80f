import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { listClients, test } from '../support/api-server.ts';
import { bin, poll } from '../support/workspace.ts';

describe.concurrent("a unit's files", () => {
  test('are served with ranges, and never as a page', async ({ ws, serve }) => {
    listClients(ws, { job: 'mkdir d; printf 0123456789 >"d/a b.html"; seq 200000 >long; : >empty' });
    const ann = (await serve()).as('ann');
    await ann.submit({ client: 'job', key: 'k', outputs: ['*'] });
    await poll(async () => (await ann.get('/units/k')).json.result?.ok).toBe(true);
    expect(Object.keys((await ann.get('/units/k')).json.result.outputs).sort()).toEqual(['d', 'empty', 'long']);
    const get = (headers) => ann.get('/units/k/files/d/a%20b.html', headers);
    expect((await get()).headers).toMatchObject({
      'content-type': 'application/octet-stream',
      'content-disposition': "attachment; filename*=UTF-8''a%20b.html",
      'content-security-policy': expect.stringContaining('sandbox'),
      'x-content-type-options': 'nosniff',
    });
    for (const [range, status, text, contentRange] of [
      ['2-4', 206, '234', 'bytes 2-4/10'],
      ['8-', 206, '89', 'bytes 8-9/10'],
      ['-3', 206, '789', 'bytes 7-9/10'],
      ['-30', 206, '0123456789', 'bytes 0-9/10'],
      ['10-', 416, expect.stringContaining('BAD_RANGE'), 'bytes */10'],
    ]) {
      const answer = await get({ range: `bytes=${range}` });
      expect([answer.status, answer.text, answer.headers['content-range']]).toEqual([status, text, contentRange]);
    }
    expect((await get({ range: 'bytes=8-', 'if-range': '"older"' })).text).toBe('0123456789');
    const long = Array.from({ length: 200_000 }, (_, n) => `${n + 1}\n`).join('');
    expect((await ann.get('/units/k/files/long')).text).toBe(long);
    expect(await ann.get('/units/k/files/empty')).toMatchObject({ status: 200, text: '' });
  });

  test('include the data of subresults', async ({ ws, serve }) => {
    listClients(ws, { job: `echo half >part; ${process.execPath} ${bin} client subresult early part` });
    const ann = (await serve()).as('ann');
    const [{ dir }] = await ann.submit({ client: 'job', key: 'k' });
    const stream = await ann.stream();
    await poll(() => stream.events().map(({ type }) => type)).toEqual(['subresult', 'result']);
    expect((await ann.get(`/units/k/files${stream.events()[0].path.slice(dir.length)}`)).text).toBe('half\n');
  });

  test('end at the unit, whatever links its job makes, and leave out the program', async ({ ws, serve }) => {
    const secret = ws.write('private/file', 'secret');
    const links = `ln -s ${secret} link; ln -s ${ws.dir}/private folder; ln -s ${ws.dir}/none dangling; ln -s .. up`;
    listClients(ws, {
      job: `${links}; mkfifo pipe; echo own >own; ln -s own inside; ln -s job.sh me; echo up; ${ws.atGate}`,
    });
    const ann = (await serve()).as('ann');
    const [{ dir, id }] = await ann.submit({ client: 'job', key: 'k' });
    const get = (path) => ann.get(`/units/k/files/${path}`);
    await poll(async () => (await get('stdout')).text).toBe('up\n');
    const paths = ['../../../private/file', '..%2f..%2f..%2fprivate%2ffile', secret, 'a%00', `up/${id}.run`];
    const linked = ['link', 'folder/file', 'folder/none', 'dangling', 'me'];
    for (const path of [...paths, ...linked, 'job.sh', '_dcapi_configfile.txt'])
      expect((await get(path)).outcome, path).toBe('403 FORBIDDEN');
    for (const path of ['pipe', 'none', 'own/a', '']) expect((await get(path)).outcome, path).toBe('404 NOT_FOUND');
    expect((await get('inside')).text).toBe('own\n');
    fs.rmSync(`${dir}/dc_stdout.txt`);
    fs.symlinkSync(secret, `${dir}/dc_stdout.txt`);
    expect((await get('stdout')).outcome).toBe('403 FORBIDDEN');

    ws.write(`${dir}/real/file`, 'own');
    const steps = [
      ['real', 'swapped'],
      ['swapped', 'real'],
      ['folder', 'swapped'],
      ['swapped', 'folder'],
    ];
    let isSwapping = true;
    const swapping = (async () => {
      while (isSwapping) for (const [from, to] of steps) await fs.promises.rename(`${dir}/${from}`, `${dir}/${to}`);
    })();
    const seen = [];
    while (seen.length < 200 || !seen.includes('own')) seen.push((await get('swapped/file')).text);
    isSwapping = false;
    await swapping;
    expect(seen).not.toContain('secret');
  });
});
