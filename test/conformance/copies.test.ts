import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { note, notes, runAll, stdoutOf, untilNoted } from '../support/jobs.ts';
import { backend, poll, read, sh, test } from '../support/workspace.ts';

/** Lends the test a second folder beside the workspace. */
async function withSibling(ws, body) {
  const sibling = fs.mkdtempSync(`${ws.dir.slice(0, ws.dir.lastIndexOf('/'))}/dcapi-sibling-`);
  try {
    await body(`${sibling}/project`);
  } finally {
    fs.rmSync(sibling, { recursive: true, force: true, maxRetries: 5 });
  }
}

// Locally it takes every slot, so that later jobs stay queued.
const gated = (ws, word) =>
  sh(`echo first >>out; ${note(ws, word)}; ${ws.atGate}; echo second >>out`, {
    key: word,
    outputs: ['out'],
    resources: backend === 'local' ? { cpus: 4 } : {},
  });

// A file may go between cp's listing and its reading, as it may for a user.
const copy = (option, from, to) => execa('cp', [option, from, to], { reject: false });

describe.concurrent('a project folder', () => {
  test.for([
    ['waiting', ['wait']],
    ['cancelling', ['cancel', '--all']],
    ['removing everything', ['rm', '--all', '--force']],
  ])("%s in a copy leaves the original's jobs and files alone", async ([, command], { ws, master }) => {
    const [done] = await runAll(master, [sh('echo kept', { key: 'done' })]);
    const [executing] = await master.submit([gated(ws, 'executing')]);
    await untilNoted(ws, 'executing');
    const queued = await ws.queued(master, { key: 'queued' });
    await withSibling(ws, async (cwd) => {
      await copy('-r', ws.dir, cwd);
      const { exitCode, objects } = await ws.json([...command, '--timeout', '30'], { cwd });
      expect(exitCode).toBeOneOf([0, 1]);
      if (command[0] !== 'wait') return;
      const byKey = Object.fromEntries(objects.map((status) => [status.key, status]));
      const aborted = { state: 'aborted', reason: expect.stringContaining(ws.dir) };
      expect(byKey).toMatchObject({ executing: aborted, queued: aborted, done: { result: { ok: true } } });
      expect([byKey.done.result.stdout.startsWith(cwd), stdoutOf(byKey.done)]).toEqual([true, 'kept\n']);
    });
    expect((await queued.status()).phase).toBe('queued');
    ws.openGate();
    const status = await executing.wait();
    expect(status).toMatchObject({ attempt: 1, result: { ok: true } });
    expect([read(status.result.outputs.out), stdoutOf(done), notes(ws)]).toEqual([
      'first\nsecond\n',
      'kept\n',
      ['executing'],
    ]);
  });

  test('a copy that is used after the original has finished runs nothing in the original', async ({ ws, master }) => {
    const units = await master.submit(['a', 'b'].map((word) => gated(ws, word)));
    await untilNoted(ws, 'a');
    await withSibling(ws, async (cwd) => {
      await copy('-r', ws.dir, cwd);
      ws.openGate();
      for (const unit of units) await unit.wait();
      const { objects } = await ws.json(['wait', '--timeout', '30'], { cwd });
      expect(objects).toMatchObject(Array(2).fill({ state: 'aborted', reason: expect.stringContaining(ws.dir) }));
    });
    const outputs = (await master.statuses()).map(({ result }) => read(result.outputs.out));
    expect([outputs, notes(ws)]).toEqual([Array(2).fill('first\nsecond\n'), ['a', 'b']]);
  });

  test('a backup that is restored offers no half-written output, and runs nothing again', async ({ ws }) => {
    await ws.dcapi(['submit', '--spec', ws.write('specs', JSON.stringify(gated(ws, 'up')))]);
    await untilNoted(ws, 'up');
    await withSibling(ws, async (backup) => {
      await copy('-a', ws.dir, backup);
      ws.openGate();
      expect((await ws.dcapi(['wait'])).exitCode).toBe(0);
      fs.renameSync(ws.dir, `${backup}.lost`);
      fs.renameSync(backup, ws.dir);
      const { exitCode, objects } = await ws.json(['wait', '--timeout', '30']);
      expect([exitCode, objects, notes(ws)]).toMatchObject([1, [{ reason: expect.any(String) }], ['up']]);
    });
  });

  test('a job that is running when it is moved keeps its result', async ({ ws }) => {
    const spec = sh(`${note(ws, 'up')}; ${ws.atGate}; echo said; echo made >out`, { outputs: ['out'] });
    const [before, after] = [`${ws.dir}/before`, `${ws.dir}/after`];
    ws.write('before/dcapi.conf', read(ws.config));
    await ws.dcapi(['submit', '--spec', ws.write('specs', JSON.stringify(spec))], { cwd: before });
    await untilNoted(ws, 'up');
    fs.renameSync(before, after);
    ws.openGate();
    const [status] = (await ws.json(['wait'], { cwd: after })).objects;
    expect(status).toMatchObject({ attempt: 1, result: { ok: true } });
    expect([stdoutOf(status), read(status.result.outputs.out), notes(ws)]).toEqual(['said\n', 'made\n', ['up']]);
  });

  test('the queued jobs of one that is moved run there, once', async ({ ws }) => {
    const soon = Math.ceil(Date.now() / 1000) + 3;
    const job = sh(`${note(ws, 'ran')}; cat in >out`, {
      key: 'queued',
      inputs: { in: { text: 'content' } },
      outputs: ['out'],
      condor: { requirements: `time() > ${soon}` },
    });
    const blocker = sh(`${note(ws, 'blocker')}; ${ws.atGate}`, { resources: { cpus: 4 } });
    const specs = (backend === 'local' ? [blocker, job] : [job]).map((spec) => JSON.stringify(spec));
    expect((await ws.dcapi(['submit', '--spec', ws.write('specs', specs.join('\n'))])).exitCode).toBe(0);
    if (backend === 'local') await untilNoted(ws, 'blocker');
    await withSibling(ws, async (cwd) => {
      fs.renameSync(ws.dir, cwd);
      try {
        ws.openGate();
        const { objects } = await ws.json(['wait', '--key', 'queued', '--timeout', '60'], { cwd });
        expect(objects).toMatchObject([{ result: { ok: true, outputs: { out: expect.stringContaining(cwd) } } }]);
        expect([read(objects[0].result.outputs.out), fs.existsSync(ws.dir)]).toEqual(['content', false]);
        expect(notes(ws).filter((word) => word === 'ran')).toHaveLength(1);
      } finally {
        await ws.dcapi(['cancel', '--all', '--timeout', '15'], { cwd });
      }
    });
  });
});

describe.concurrent("a site's release of every held job", () => {
  test.skipIf(backend === 'local')('does not make a job whose submit was killed run twice', async ({ ws, master }) => {
    // The release does what SYSTEM_PERIODIC_RELEASE would, before the job has reached the journal.
    const env = ws.fakeTool(
      'condor_submit',
      'ids=$($real "$@"); kill -9 $PPID; condor_release "$(echo $ids | cut -d. -f1)" >$0.said',
    );
    const submit = ['submit', '--spec', ws.write('specs', JSON.stringify(gated(ws, 'up')))];
    expect((await ws.dcapi(submit, { env })).signal).toBe('SIGKILL');
    await poll(() => read(`${ws.dir}/tools/condor_submit.said`)).toContain('released');
    // Once a later job has run, the released one has had its chance.
    await runAll(await ws.open({ instanceUUID: 'bystander' }), [sh('true')]);
    expect((await ws.dcapi(submit)).exitCode).toBe(0);
    const [unit] = await master.list({ key: 'up' });
    ws.openGate();
    const { result } = await unit.wait();
    expect([read(result.outputs.out), notes(ws)]).toEqual(['first\nsecond\n', ['up']]);
  });
});
