import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { describe, expect } from 'vitest';
import { backend, read, sh, test } from '../support/workspace.js';

describe.concurrent('destinations', () => {
  test.runIf(backend === 'condor')(
    'only a job that succeeds uploads, and the output never comes back',
    async ({ ws, master }) => {
      const server = http.createServer((_, response) => response.writeHead(403).end()).listen(0, '127.0.0.1');
      await once(server.unref(), 'listening');
      const to = (name) => ({ destinations: { 'd/big': `file://${ws.outside}/${name}` } });
      const units = await master.submit([
        sh('echo whole >d/big; echo s >small', { ...to('good'), outputs: ['small'] }),
        sh('echo half >d/big; exit 3', to('bad')),
        sh('mkdir d/big', to('folder')),
        sh('echo whole >d/big', { destinations: { 'd/big': `http://127.0.0.1:${server.address().port}/forbidden` } }),
      ]);
      const [good, bad, folder, refused] = await Promise.all(units.map((unit) => unit.wait()));
      server.close();
      expect(good.result).toMatchObject({ ok: true, ...to('good') });
      expect(Object.keys(good.result.outputs)).toEqual(['small']);
      expect(fs.readdirSync(ws.outside)).toEqual(['good']);
      expect(read(`${ws.outside}/good`)).toBe('whole\n');
      for (const { dir } of [good, bad])
        expect(fs.readdirSync(dir, { recursive: true }).join()).not.toMatch(/big|upload/);
      expect([bad.reason, bad.result.destinations]).toEqual(['Exited with code 3', {}]);
      expect(folder.reason).toContain('only a file can go to a URL');
      expect(refused).toMatchObject({ phase: 'held', reason: expect.stringContaining('/forbidden') });
    },
  );

  test.runIf(backend === 'local')(
    'a path gets a copy of what succeeded, and gets it again on reuse',
    async ({ ws }) => {
      const run = () =>
        ws.json(['run', '--grid', 'n=0,1', '--out', 'r=./kept/{n}.txt', '--', 'sh', '-c', 'echo {n} >r; exit {n}']);
      const { objects } = await run();
      expect(objects.map(({ result }) => result.destinations)).toEqual([{ r: `${ws.dir}/kept/0.txt` }, {}]);
      expect(fs.readdirSync(`${ws.dir}/kept`)).toEqual(['0.txt']);
      fs.rmSync(`${ws.dir}/kept`, { recursive: true });
      expect((await run()).objects[0].id).toBe(objects[0].id);
      expect(read(`${ws.dir}/kept/0.txt`)).toBe('0\n');
    },
  );

  test.runIf(backend === 'local')('reuse keeps each edit of a copy beside it', async ({ ws }) => {
    const run = () =>
      ws.dcapi(['run', '--grid', 'n=1', '--out', 'd=./to', '--', 'sh', '-c', 'mkdir -p d; echo {n} >d/r']);
    await run();
    ws.write('to/r', 'first');
    expect((await run()).stderr).toMatch(/kept them as to\/r\.edited.*Restored to\/r /s);
    ws.write('to/r', 'second');
    await run();
    expect(['r', 'r.edited', 'r.edited.2'].map((name) => read(`${ws.dir}/to/${name}`))).toEqual([
      '1\n',
      'first',
      'second',
    ]);
  });

  test.runIf(backend === 'local')('rows cannot share a destination', async ({ ws, master }) => {
    const { stderr } = await ws.dcapi(['run', '--grid', 'n=1..2', '--out', 'r=./up/', '--', 'echo', '{n}']);
    expect(stderr).toContain(`${ws.dir}/up/r. Put a placeholder into the destination, as in ${ws.dir}/up/{n}-r`);
    expect(await master.list()).toEqual([]);
  });

  test.runIf(backend === 'local')('a copy that cannot be made fails the unit', async ({ ws, master }) => {
    const [unit] = await master.submit([sh('echo >r', { destinations: { r: `${ws.config}/r` } })]);
    expect((await unit.wait()).reason).toContain('dcapi.conf/r could not be written');
  });

  test('a URL is refused where nothing can upload to it', async ({ ws, master }) => {
    const spec = sh('true', { destinations: { r: `file://${ws.outside}/r` }, bundle: 2 });
    await expect(master.submit([spec])).rejects.toThrow(
      backend === 'local' ? 'the back end is local' : 'A bundle cannot offer an output that goes to a URL',
    );
  });
});
