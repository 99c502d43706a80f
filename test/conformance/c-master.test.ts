import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { backend, drain, read, root, test } from '../support/workspace.ts';

const samples = `${root}/fixtures/c-master`;

/** The sample's working directory has moved, since it was written under /tmp/dcapi-work. */
async function takeOver(ws, name, edit = (line) => line) {
  fs.cpSync(`${samples}/${name}`, ws.dir, { recursive: true });
  const saved = fs.readdirSync(ws.dir, { recursive: true }).find((file) => file.endsWith('dc_serialized.txt'));
  ws.write(saved, edit(read(`${ws.dir}/${saved}`)));
  fs.copyFileSync(`${samples}/job.tmpl`, `${ws.dir}/job.tmpl`);
  ws.write(
    'dcapi.conf',
    read(`${samples}/dc-api.conf`).replace(/WorkingDirectory.*/, `Backend = ${backend}\nReconcileInterval = 1`),
  );
  ws.script(
    'worker',
    'printf "[%s]" "$@"; cat _dcapi_checkpoint_finished.txt _dcapi_system_messages/command.* 2>/dev/null; echo made >made.txt',
  );
  const master = await ws.open();
  return { master, unit: await master.get(read(`${ws.dir}/handle.txt`)) };
}

describe.concurrent('units of the C master', () => {
  test('a ready one keeps its tag and arguments, and runs', async ({ ws }) => {
    const { unit } = await takeOver(ws, 'ready-serialized');
    expect([unit.name, unit.tag, (await unit.status()).state]).toEqual([
      read(`${ws.dir}/handle.txt`),
      'café 1',
      'ready',
    ]);
    await unit.submit();
    const { result } = await unit.wait();
    expect([read(result.stdout), read(result.outputs['made.txt'])]).toEqual([
      '[plain][two words][][a|b][árvíz]',
      'made\n',
    ]);
  });

  test.for(['suspended', 'suspended-ack-unread'])('a %s one resumes from its checkpoint', async (name, { ws }) => {
    const { master, unit } = await takeOver(ws, name);
    const checkpoint = read(`${unit.dir}/_dcapi_checkpoint_finished.txt`);
    expect([(await unit.status()).state, await master.pending()]).toEqual(['suspended', []]);
    expect((await ws.dcapi(['resume', '--all', '--wait'])).exitCode).toBe(0);
    const [[, result], ...more] = await drain(master);
    expect([read(result.stdout), more]).toEqual([`[ckpt][poll=60]${checkpoint}resume`, []]);
    expect(read((await unit.details()).attempts[0].stdout)).toContain('run 1');
  });

  test('a finished one gives its messages in order, its subresults and its exit code', async ({ ws }) => {
    const events = await drain((await takeOver(ws, 'finished')).master);
    const messages = ['first', 'second', 'm3', 'm4', 'm5', 'm6', 'm7', 'm8'].map((word) => [
      'message',
      `${word} from run 1`,
    ]);
    expect(events).toMatchObject([
      ...messages,
      ['subresult', { label: 'part1' }],
      ['subresult', { label: 'part2' }],
      ['result', { ok: false, exitCode: 3 }],
    ]);
  });

  test('a result that the C master had consumed does not come again', async ({ ws }) => {
    const edit = (line) => line.replace('g1|hRUNNING|i0', 'g2|hFINISHED|i4|j0|j1|j2|j3');
    const { master, unit } = await takeOver(ws, 'finished', edit);
    expect((await unit.status()).result.exitCode).toBe(3);
    expect((await master.pending()).filter(({ type }) => type === 'result')).toEqual([]);
  });

  test('one that was never serialized is unknown, and is left as it is', async ({ ws }) => {
    fs.cpSync(`${samples}/ready`, ws.dir, { recursive: true });
    const master = await ws.open({ instanceUUID: '11111111-2222-4333-8444-555555555555' });
    const [{ state, reason, dir }] = await master.statuses();
    expect([state, reason, fs.existsSync(`${dir}/.dcapi`)]).toEqual([
      'unknown',
      expect.stringContaining('dc_serialized.txt'),
      false,
    ]);
  });

  test.skipIf(backend === 'local')(
    'a running one whose job this pool does not have ends as vanished',
    async ({ ws }) => {
      const { unit } = await takeOver(ws, 'running');
      expect((await unit.status()).phase).toBe('executing');
      expect(await unit.wait()).toMatchObject({ state: 'aborted', reason: expect.stringContaining('vanished') });
    },
  );
});
