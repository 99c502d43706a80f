import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { bin, drain, poll, read, sh, test } from '../support/workspace.ts';

const client = (script, more) => sh(`c() { ${process.execPath} ${bin} client "$@"; }; ${script}`, more);

describe.concurrent('messages and subresults', () => {
  test('messages come first, then subresults, then the result; a label can be reused', async ({ master }) => {
    const [unit] = await master.submit([
      client('echo 1 >f; c subresult part f; c send one; echo 2 >f; c subresult part f; c send "--twö"; c send ""'),
    ]);
    await unit.wait();
    const events = await drain(master);
    expect(events.slice(0, 3)).toEqual([
      ['message', 'one'],
      ['message', '--twö'],
      ['message', ''],
    ]);
    expect(events.slice(3, 5).map(([type, { label, path }]) => [type, label, read(path)])).toEqual([
      ['subresult', 'part', '1\n'],
      ['subresult', 'part', '2\n'],
    ]);
    expect(events.slice(5)).toMatchObject([['result', { ok: true }]]);
  });

  test('master and client talk while the job runs, through renamed boxes', async ({ ws }) => {
    ws.configure('MasterMessageBox = to client\nClientMessageBox = from client\nSystemMessageBox = sys');
    const master = await ws.open();
    const [unit] = await master.submit([client('c progress 0.5; c send ping; until c receive; do sleep 0.1; done')]);
    await master.process({
      async message(sender, text) {
        await poll(async () => (await unit.status()).progress).toBe(0.5);
        await sender.send(`${text}-pong`);
      },
    });
    expect(read((await unit.status()).result.stdout)).toBe('ping-pong\n');
  });

  test('messages from several masters wait in order for the job', async ({ ws, master }) => {
    const unit = await master.create(client('while c receive; do :; done'));
    await unit.send('first');
    await ws.dcapi(['send', unit.name, 'second']);
    await (await (await ws.open()).get(unit.name)).send('third');
    await expect(unit.send('x'.repeat(16_385))).rejects.toThrow(/limit is 16384/);
    await unit.submit();
    expect(read((await unit.wait()).result.stdout)).toBe('first\nsecond\nthird\n');
    await expect(unit.send('late')).rejects.toMatchObject({ code: 'WRONG_STATE' });
  });

  test('bad labels, links, pipes and huge files in a box touch nothing outside and stop nothing', async ({
    ws,
    master,
  }) => {
    const precious = `${ws.outside}/precious`;
    fs.writeFileSync(precious, 'private');
    const script = `
      mkdir -p _dcapi_client_messages _dcapi_client_subresults/real_files; cd _dcapi_client_messages
      ln -s ${precious} message.1; mkfifo message.2; head -c 2000000 /dev/zero >t; mv t message.3; printf fine >t; mv t message.4
      cd ../_dcapi_client_subresults
      printf ../../../../../../../../../..${precious} >t; mv t logical_name.5; ln -s ${precious} real_files/l; printf l >t; mv t logical_name.6`;
    const [unit] = await master.submit([sh(script.replaceAll('\n', ';').slice(1)), sh('true')]);
    const events = await drain(master);
    expect(events.filter(([type]) => type !== 'result')).toEqual([['message', 'fine']]);
    expect(events).toHaveLength(3);
    expect((await unit.status()).warnings.join()).toMatch(/larger than 1 MiB/);
    await unit.destroy();
    expect(read(precious)).toBe('private');
  });
});
