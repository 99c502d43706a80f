import { execa } from 'execa';
import { describe, expect, vi } from 'vitest';
import { canUnshare, notes, runAll, slow, untilNoted } from '../support/jobs.ts';
import { drain, sh, test } from '../support/workspace.ts';

const CONTAINER = ['--map-root-user', '--pid', '--fork', '--mount-proc'];

/** A master whose handler makes a note, and then runs `code`. */
const handling = (ws, code) => `
  import fs from 'node:fs';
  import { Master } from 'dcapi';
  const master = await Master.open();
  await master.process({ result() { fs.appendFileSync('${ws.outside}/notes', 'handled\\n'); ${code} } });
  await master.close();`;

describe.concurrent('two masters in one folder', () => {
  test('listing units does not take their results, but asking for one by name or key does', async ({ ws }) => {
    ws.write('dcapi.conf', '[Master]\nBackend = local\n');
    const [owner, visitor] = [await ws.open(), await ws.open()];
    const [named] = await runAll(
      owner,
      ['named', 'keyed', 'listed'].map((key) => sh('true', { key })),
    );
    const handled = async (master) => {
      const keys = [];
      await master.process({ result: (unit) => keys.push(unit.key) });
      return keys.sort();
    };
    expect([(await visitor.list()).length, (await visitor.list({ state: 'finished' })).length]).toEqual([3, 3]);
    expect(await handled(visitor)).toEqual([]);
    await visitor.get(named.name);
    await visitor.list({ key: 'keyed' });
    expect([await handled(visitor), await handled(owner)]).toEqual([['keyed', 'named'], ['listed']]);
  });

  test('one that waits for a stopped one says so, and handles nothing twice', async ({ ws, master }) => {
    await runAll(master, [sh('true')]);
    const stopped = ws.node(handling(ws, "process.kill(process.pid, 'SIGSTOP');"));
    await untilNoted(ws, 'handled');
    const warnings = [];
    const blocked = await ws.open({ onLog: (level, text) => /warn/i.test(level) && warnings.push(text) });
    const events = drain(blocked);
    try {
      await vi.waitFor(() => expect(warnings.join()).toContain(String(stopped.pid)), { timeout: 20_000 });
    } finally {
      stopped.kill('SIGCONT');
      await Promise.all([stopped, events]);
    }
    expect([await events, notes(ws)]).toEqual([[], ['handled']]);
  });

  // From another container, only the heartbeat shows that a process lives, and that lasts 60 s.
  test.skipIf(!slow || !canUnshare(...CONTAINER))(
    'a handler that blocks for over a minute gets no twin',
    async ({ ws, master }) => {
      await runAll(master, [sh('true')]);
      const busy = ws.node(handling(ws, 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 75_000);'));
      await untilNoted(ws, 'handled');
      await execa('unshare', [...CONTAINER, process.execPath, ws.write('twin.mjs', handling(ws, ''))], { cwd: ws.dir });
      expect([(await busy).exitCode, notes(ws)]).toEqual([0, ['handled']]);
    },
  );
});
