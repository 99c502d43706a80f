import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { drain, lines, poll, read, sh, test, transfer, Workspace } from '../support/workspace.ts';

// CRASH_STRIDE=1 kills at every step, which takes minutes.
const STRIDE = Number(process.env.CRASH_STRIDE ?? 7);

const program = (ws) => `
  import fs from 'node:fs';
  import { Master } from 'dcapi';
  const master = await Master.open();
  const job = 'echo $0 >>${ws.outside}/starts; mkdir _dcapi_client_messages; printf hi >m; mv m _dcapi_client_messages/message.1; cp in out';
  await master.submit(['a', 'b'].map((key) => ({
    key, executable: '/bin/sh', args: ['-c', job, key], outputs: ['out'], inputs: { in: { path: key, mode: 'move' } },
  })));
  const log = fs.openSync('handled', 'a');
  await master.process({
    message: (unit, text, { eventId }) => fs.writeSync(log, [eventId, unit.key, text].join(' ') + '\\n'),
    result: (unit, { outputs }, { eventId }) => fs.writeSync(log, [eventId, unit.key, fs.readFileSync(outputs.out)].join(' ') + '\\n'),
  });
  await master.close();`;

/** Runs `scenario` with a kill at ever later steps, until the process lives to its end. */
async function atEachStep(scenario) {
  let step = 1;
  const lane = async () => {
    for (let killed = true; killed; ) {
      const ws = new Workspace();
      const options = { preload: 'die-at.mjs', env: { DIE_AT: String(step) } };
      step += STRIDE;
      killed = await scenario(ws, async (code) => (await ws.node(code, options)).signal === 'SIGKILL').finally(() =>
        ws.dispose(),
      );
    }
  };
  await Promise.all([lane(), lane(), lane()]);
  expect(step).toBeGreaterThan(3 * STRIDE + 1);
}

async function expectNoLitter(ws) {
  const master = await ws.open();
  await poll(async () => (await master.setup()).queued).toBe(0);
  await master.close();
  // The local runner is an owner too, until it has been idle for a moment.
  await poll(() => ['owners', 'trash'].flatMap((name) => fs.readdirSync(`${master.dir}/${name}`))).toEqual([]);
}

describe.skipIf(transfer)('a kill between any two steps', { timeout: 1_800_000 }, () => {
  test('of create, submit and process loses nothing and runs nothing twice', () =>
    atEachStep(async (ws, crash) => {
      for (const key of 'ab') ws.write(key, `input-${key}`);
      const killed = await crash(program(ws));
      expect(await ws.node(program(ws))).toMatchObject({ exitCode: 0, stderr: '' });
      expect(lines(read(`${ws.outside}/starts`)).sort()).toEqual(['a', 'b']);
      const handled = lines(read(`${ws.dir}/handled`));
      expect([...new Set(handled)].map((line) => line.replace(/^\S+ /, '')).sort()).toEqual([
        'a hi',
        'a input-a',
        'b hi',
        'b input-b',
      ]);
      expect(handled.length).toBeLessThanOrEqual(5);
      expect(['a', 'b'].filter((key) => fs.existsSync(`${ws.dir}/${key}`))).toEqual([]);
      await expectNoLitter(ws);
      return killed;
    }));

  test('of retry and destroy is finished or undone by the next process', () =>
    atEachStep(async (ws, crash) => {
      const master = await ws.open();
      const [failed] = await master.submit([
        sh(`echo run; echo >>${ws.outside}/starts; cp in out; grep -q good in`, {
          key: 'failed',
          inputs: { in: ws.write('in', 'bad') },
          outputs: ['out'],
        }),
        sh('true', { key: 'old' }),
      ]);
      await drain(master);
      await master.close();
      ws.write('in', 'good');
      const code = `
        import { Master } from 'dcapi';
        const master = await Master.open();
        for (const unit of await master.list({ failed: true })) await unit.retry();
        for (const unit of await master.list({ key: 'old' })) await unit.destroy();
        await master.process();
        await master.close();`;
      const killed = await crash(code);
      expect(await ws.node(code)).toMatchObject({ exitCode: 0, stderr: '' });
      const after = await ws.open();
      expect(await after.statuses()).toMatchObject([{ key: 'failed', attempt: 2, result: { ok: true } }]);
      const { attempts } = await (await after.get(failed.name)).details();
      expect(attempts.map(({ stdout, dir }) => read(stdout) + read(`${dir}/out`))).toEqual(['run\nbad', 'run\ngood']);
      expect(read(`${ws.outside}/starts`)).toBe('\n\n');
      expect(
        fs
          .readdirSync(after.dir)
          .filter((name) => name.length === 2)
          .flatMap((shard) => fs.readdirSync(`${after.dir}/${shard}`)),
      ).toEqual([failed.id, `${failed.id}.attempts`, `${failed.id}.run`]);
      await expectNoLitter(ws);
      return killed;
    }));
});

describe.concurrent('a broken watcher or log', () => {
  test.for(['full', 'deaf'])('with a %s watcher, every event still arrives', async (WATCH, { ws }) => {
    const job =
      'mkdir -p _dcapi_client_messages; sleep 1; printf hi >m; mv m _dcapi_client_messages/message.1; until [ -e _dcapi_master_messages/message.1 ]; do sleep 0.1; done';
    const code = `
      import { Master } from 'dcapi';
      const master = await Master.open();
      await master.submit([${JSON.stringify(sh(job))}]);
      await master.process({ message: (unit, text) => unit.send(text), result: (_, { ok }) => console.log(ok) });
      await master.close();`;
    expect(await ws.node(code, { preload: 'faults.mjs', env: { WATCH } })).toMatchObject({
      exitCode: 0,
      stdout: 'true',
      stderr: '',
    });
  });

  test('a log that is deleted while the job runs does not hide its result', async ({ ws, master }) => {
    const [unit] = await master.submit([sh(`touch ${ws.outside}/started; ${ws.atGate}; exit 7`)]);
    await poll(() => fs.existsSync(`${ws.outside}/started`) && read(`${unit.dir}/_dcapi_internal_log.txt`)).toMatch(
      /^001 /m,
    );
    fs.rmSync(`${unit.dir}/_dcapi_internal_log.txt`);
    ws.openGate();
    expect((await unit.wait()).result).toMatchObject({ ok: false, exitCode: 7 });
  });

  test('two masters in two processes never handle the same event', async ({ ws, master }) => {
    const units = await master.submit(Array.from({ length: 12 }, () => sh('true')));
    await Promise.all(units.map((unit) => unit.wait()));
    const code = `
      import fs from 'node:fs';
      import { setTimeout } from 'node:timers/promises';
      import { Master } from 'dcapi';
      const master = await Master.open();
      await master.process({
        async result(unit) {
          console.log(unit.name);
          fs.writeFileSync('in.' + process.pid, '');
          while (fs.readdirSync('.').filter((name) => name.startsWith('in.')).length < 2) await setTimeout(10);
        },
      });
      await master.close();`;
    const shares = (await Promise.all([ws.node(code), ws.node(code)])).map(({ stdout }) => lines(stdout));
    expect(shares.flat().sort()).toEqual(units.map(({ name }) => name).sort());
    expect(Math.min(...shares.map(({ length }) => length))).toBeGreaterThan(0);
  });
});
