import fs from 'node:fs';
import { expect } from 'vitest';
import { Client } from '../../dist/client/index.js';
import { blocksOf } from '../support/docs.ts';
import { drain, read, root, test } from '../support/workspace.ts';

test('a client reads its config, writes its log and keeps a checkpoint', async ({ ws }) => {
  ws.script('w', '');
  ws.configure('LogLevel = Info\nSize = 2kb\n[Client-w]\nSendCfgKeys = Size; On\nOn = yes\nCheckpointFile = saved');
  const { dir } = await (await ws.open()).create({ client: 'w' });
  const client = Client.open({ dir });
  expect([client.config.getNumber('Size'), client.config.getBoolean('On'), client.config.get('Other')]).toEqual([
    2048,
    true,
    undefined,
  ]);
  client.log('info', 'two\nlines');
  client.log('debug', 'too fine');
  expect(read(`${dir}/dc_clientlog.txt`)).toMatch(/^[\d-]+ [\d:]+ \[Info\] two lines\n$/);
  expect(client.lastCheckpoint()).toBeUndefined();
  client.checkpoint('one');
  const halfWritten = (file) => {
    fs.writeFileSync(file, 'tw');
    throw new Error('cut short');
  };
  expect(() => client.checkpoint(halfWritten)).toThrow('cut short');
  expect([client.lastCheckpoint(), read(client.lastCheckpoint())]).toEqual([`${dir}/saved_finished.txt`, 'one']);
});

test('bad calls name their cause', async ({ ws, master }) => {
  expect(() => Client.open({ dir: ws.dir })).toThrow('no _dcapi_configfile.txt');
  const client = Client.open({ dir: (await master.create({ executable: 'true' })).dir });
  expect(() => client.send('é'.repeat(8193))).toThrow('16 KiB');
  expect(() => client.sendSubresult('../x', ws.config)).toThrow('out of the directory');
  expect(() => client.progress(50)).toThrow('from 0 to 1');
  expect(await ws.dcapi(['client', 'send'], { cwd: client.dir })).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('send TEXT'),
  });
});

test('the Node client of the docs runs', async ({ ws, master }) => {
  ws.linkPackage();
  await master.submit([
    { executable: process.execPath, args: [ws.write('c.mjs', blocksOf('docs/box-protocol.md', 'js')[0])] },
  ]);
  expect((await drain(master)).map(([type]) => type)).toEqual(['message', 'message', 'message', 'result']);
});

test('dcapi/client imports no package and nothing of the master', () => {
  const files = new Set([`${root}/dist/client/index.js`]);
  for (const file of files) {
    for (const [, name] of read(file).matchAll(/ from '(?!node:)(.+)';/g))
      files.add(new URL(name, `file://${file}`).pathname);
  }
  expect([...files].filter((file) => !/\/dist\/(client\/|box\/|support\/|errors).*\.js$/.test(file))).toEqual([]);
});
