import fs from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { afterEach, expect, vi } from 'vitest';
import { letters, post, postFile } from '../../dist/box/box.js';
import { Client } from '../../dist/client/index.js';
import { read, root, test } from '../support/workspace.ts';

afterEach(() => vi.restoreAllMocks());

const range = (count: number): string[] => Array.from({ length: count }, (_, n) => String(n));
const texts = (box: string, kind: string): string[] => letters(box, kind).map(({ file }) => read(file));

function job(ws) {
  ws.write('_dcapi_configfile.txt', '');
  return {
    client: Client.open({ dir: ws.dir }),
    inbox: `${ws.dir}/_dcapi_master_messages`,
    outbox: `${ws.dir}/_dcapi_client_messages`,
    subresults: `${ws.dir}/_dcapi_client_subresults`,
  };
}

test('sending and receiving list a number of names that is linear in the messages', ({ ws }) => {
  const { client, inbox, outbox, subresults } = job(ws);
  const [sent, data] = [range(100), ws.write('data', 'x')];
  const listings = vi.spyOn(fs, 'readdirSync');
  let after = 0;
  for (const text of sent) {
    client.send(text);
    client.sendSubresult(text, data);
    after = post(inbox, 'message', text, { after });
  }
  expect([...sent, 'none'].map(() => client.nextMessage())).toEqual([...sent, undefined]);
  expect(listings.mock.results.flatMap(({ value }) => value).length).toBeLessThan(3 * sent.length);
  expect([texts(outbox, 'message'), texts(subresults, 'logical_name')]).toEqual([sent, sent]);
});

test('a new process sends after the unread messages of an earlier one that kept no counter', ({ ws }) => {
  const { client, outbox } = job(ws);
  fs.mkdirSync(outbox);
  for (const number of [2, 40]) fs.writeFileSync(`${outbox}/message.${number}`, `old ${number}`);
  client.send('new');
  expect(texts(outbox, 'message')).toEqual(['old 2', 'old 40', 'new']);
});

test.for([0, 1, 2])('a lagging counter reorders nothing when %i messages have been read', (taken, { ws }) => {
  const { client, outbox } = job(ws);
  client.send('1');
  for (const number of [2, 3]) fs.writeFileSync(`${outbox}/message.${number}`, String(number));
  for (const { file } of letters(outbox, 'message').slice(0, taken)) fs.unlinkSync(file);
  client.send('4');
  expect(texts(outbox, 'message')).toEqual(['1', '2', '3', '4'].slice(taken));
});

test('processes that send at once keep their order, and each label keeps its data', async ({ ws }) => {
  const { outbox, subresults } = job(ws);
  const script = `
    import fs from 'node:fs';
    import { Client } from '${root}/dist/client/index.js';
    const [client, name] = [Client.open(), process.argv[2]];
    for (let n = 0; n < 60; n += 1) {
      client.send(name + n);
      fs.writeFileSync(name, name + n);
      client.sendSubresult(name + n, name);
    }`;
  const [file, names] = [ws.write('send.mjs', script), ['a', 'b', 'c']];
  await Promise.all(names.map((name) => execa(process.execPath, [file, name], { cwd: ws.dir })));
  for (const all of [texts(outbox, 'message'), texts(subresults, 'logical_name')]) {
    for (const name of names) expect(all.filter((text) => text[0] === name)).toEqual(range(60).map((n) => name + n));
  }
  for (const { file, number } of letters(subresults, 'logical_name'))
    expect(read(`${subresults}/data.${number}`)).toBe(read(file));
});

test('two readers get each message once, including those that arrive later', ({ ws }) => {
  const { client, inbox } = job(ws);
  const other = Client.open({ dir: ws.dir });
  for (const text of range(3)) post(inbox, 'message', text);
  expect([client.nextMessage(), other.nextMessage(), other.nextMessage()]).toEqual(range(3));
  post(inbox, 'message', 'later', { after: 3 });
  expect([client.nextMessage(), other.nextMessage()]).toEqual(['later', undefined]);
});

test('boxes work where hard links cannot cross directories, and keep no temporary file', ({ ws }) => {
  const { client, inbox, outbox, subresults } = job(ws);
  const link = fs.linkSync;
  const links = vi.spyOn(fs, 'linkSync').mockImplementation((from, to) => {
    if (path.dirname(String(from)) !== path.dirname(String(to)))
      throw Object.assign(new Error('cross-device link'), { code: 'EXDEV' });
    link(from, to);
  });
  const data = ws.write('data', 'from a file');
  client.send('up');
  client.sendSubresult('label', data);
  expect(() => client.sendSubresult('label', `${ws.dir}/missing`)).toThrow('ENOENT');
  client.acknowledgeSuspend();
  post(inbox, 'message', 'down', { temporary: `${ws.dir}/elsewhere` });
  postFile(inbox, 'message', data);
  expect([client.nextMessage(), client.nextMessage()]).toEqual(['down', 'from a file']);
  expect([inbox, outbox, subresults].map((box) => fs.readdirSync(box).sort())).toEqual([
    [],
    ['message.1'],
    ['data.1', 'logical_name.1'],
  ]);
  expect(links).toHaveBeenCalledTimes(6);
});
