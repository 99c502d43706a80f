import fs from 'node:fs';
import { execa } from 'execa';
import { expect } from 'vitest';
import { daemonsOf } from '../pool/pool.mjs';
import { withOwnPool } from '../support/own-pool.ts';
import { bin, compileCounter, drain, lines, poll, read, sh } from '../support/workspace.ts';

const test = withOwnPool({ transfer: true });

async function count(ws, master) {
  const [unit] = await master.submit([
    { executable: await compileCounter(ws.outside), args: [ws.gate], outputs: ['steps.txt'] },
  ]);
  const goesOn = async () => {
    const before = (await unit.pending()).length;
    await poll(async () => (await unit.pending()).length).toBeGreaterThan(before + 3);
  };
  const finish = async () => {
    ws.openGate();
    const events = await drain(master);
    const [, result] = events.pop();
    const steps = lines(read(result.outputs['steps.txt']));
    const texts = events.map(([, text]) => text);
    expect(steps).toEqual(steps.map((_, index) => String(index + 1)));
    expect(texts.filter((text) => text.startsWith('step'))).toEqual(steps.map((step) => `step ${step}`));
    return { result, others: texts.filter((text) => !text.startsWith('step')) };
  };
  await goesOn();
  return { unit, goesOn, finish };
}

test('the C client is evicted and suspended, and finishes from its checkpoint with each message once', async ({
  ws,
  master,
}) => {
  const { unit, goesOn, finish } = await count(ws, master);
  await poll(() => read(`${unit.dir}/_dcapi_checkpoint_finished.txt`)).toMatch(/^\d+\n$/);
  await unit.send('before');
  await execa('condor_vacate_job', [(await unit.status()).jobId]);
  await poll(async () => (await unit.details()).attempts[0].usage.starts).toBe(2);
  await goesOn();
  await unit.suspend();
  await unit.resume();
  await goesOn();
  expect(await finish()).toMatchObject({ result: { ok: true, usage: { starts: 3 } }, others: ['got before'] });
});

test('the relay rides out a schedd restart', async ({ ws, pool, master }) => {
  const { unit, goesOn, finish } = await count(ws, master);
  for (const pid of daemonsOf(pool, 'condor_schedd')) process.kill(pid, 'SIGKILL');
  await unit.send('meanwhile');
  await poll(async () => (await unit.pending()).map(({ text }) => text)).toContain('got meanwhile');
  await goesOn();
  expect(await finish()).toMatchObject({ result: { ok: true, usage: { starts: 1 } }, others: ['got meanwhile'] });
});

test('empty and large files cross while the job runs, and the connection stays whole', async ({ ws, master }) => {
  const client = `${process.execPath} ${bin} client`;
  const script = `: >none; seq 3000000 >big; ${client} send ''; ${client} subresult none none; ${client} subresult big big`;
  const [unit] = await master.submit([sh(`${script}; ${ws.atGate}`)]);
  await poll(() => unit.pending()).toHaveLength(3);
  const [message, none, big] = await unit.pending();
  expect([message.text, fs.statSync(none.path).size, lines(read(big.path)).length]).toEqual(['', 0, 3_000_000]);
  ws.openGate();
  await unit.wait();
  expect(read(`${unit.dir}/_dcapi_internal_log.txt`)).not.toMatch(/^022 /m);
});

test('HTCondor fetches an input that is a URL', async ({ ws, master }) => {
  const [unit] = await master.submit([
    sh('cat in', { inputs: { in: `file://${ws.write(`${ws.outside}/remote.txt`, 'fetched')}` } }),
  ]);
  expect(read((await unit.wait()).result.stdout)).toBe('fetched');
});

test('doctor shows that files are transferred, and why', async ({ ws }) => {
  const { exitCode, stdout } = await ws.dcapi(['doctor']);
  expect([exitCode, stdout]).toEqual([
    0,
    expect.stringMatching(/On, because some slots are in the file system domain apart.*Messages: ok/s),
  ]);
});

test('with FileTransfer = no for one client, its job finds no slot, and why says so', async ({ ws }) => {
  ws.configure('[Client-w]\nExecutable = /bin/true\nFileTransfer = no');
  const [unit] = await (await ws.open()).submit([{ client: 'w' }]);
  expect(await unit.explain()).toMatchObject({ hopeless: true, text: expect.stringContaining('FileSystemDomain') });
});
