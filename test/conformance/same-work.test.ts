import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { firstTime, note, notes, outsideScript, settle, stdoutOf, untilNoted } from '../support/jobs.ts';
import { read, sh, test, transfer } from '../support/workspace.ts';

/** Each writes a file called `subject`, and returns a spec that runs `first` and then prints the word in that file. */
const usedInPlace = {
  'a linked input': (ws, word, first) =>
    sh(`${first}; cat subject`, { inputs: { subject: { path: ws.write('subject', `${word}\n`), mode: 'link' } } }),
  'an absolute program': (ws, word, first) => ({ executable: outsideScript(ws, 'subject', `${first}; echo ${word}`) }),
  "an interpreter's script": (ws, word, first) => ({
    executable: 'sh',
    args: [outsideScript(ws, 'subject', `${first}; echo ${word}`)],
  }),
};

describe.concurrent('a sweep that is run again', () => {
  test('starts new versions after an edit, and returns to the old ones when that is undone', async ({ ws, master }) => {
    ws.write('rows.csv', 'n\n1\n2\n');
    const command = ['--each', 'rows.csv', '--in', 'in=in{n}', '--out', 'out', '--', './sim', '{n}'];
    const edit = (word) => ws.script('sim', `${note(ws, '$1')}; echo ${word} $(cat in) >out`);
    const collected = (dir) => ['1', '2'].map((n) => read(`${ws.dir}/${dir}/n=${n}/out`).trim());
    const sweep = async () => {
      const { exitCode, stderr } = await ws.dcapi(['run', '--collect', 'results', ...command]);
      expect(exitCode, stderr).toBe(0);
      return stderr;
    };
    const listed = async () => (await ws.json(['ls'])).objects.map(({ id }) => id).sort();
    edit('old');
    for (const n of '12') ws.write(`in${n}`, n);
    await sweep();
    const original = await listed();

    ws.write('in2', 'two');
    expect(await sweep()).toMatch(/^Reusing 1 row and starting 1\. Changed: .*\bin2?\b.*$/m);
    expect(collected('results')).toEqual(['old 1', 'old two']);

    edit('new');
    expect((await ws.dcapi(['submit', ...command])).stderr).toMatch(/starting 2.*Changed: .*sim/i);
    expect((await ws.json(['wait', '--collect', 'waited'])).objects).toMatchObject(
      Array(2).fill({ superseded: false }),
    );
    expect(collected('waited')).toEqual(['new 1', 'new two']);
    const count = async (filter) => (await master.statuses(filter)).length;
    expect([await count(), await count({ superseded: true }), await count({ superseded: false })]).toEqual([5, 3, 2]);

    edit('old');
    ws.write('in2', '2');
    expect(await sweep()).toMatch(/^Reusing 2 rows/m);
    expect([collected('results'), await listed()]).toEqual([['old 1', 'old 2'], original]);
    expect(notes(ws)).toEqual(['1', '1', '2', '2', '2']);
  });

  test('computes again when a later version has replaced the file that it wrote', async ({ ws }) => {
    const file = `${ws.outside}/result`;
    const written = [];
    for (const word of ['old', 'new', 'old', 'old']) {
      ws.script('sim', `${note(ws, word)}; echo ${word} >$2`);
      await ws.dcapi(['run', '--grid', 'n=1', '--', './sim', '{n}', file]);
      written.push(read(file).trim());
    }
    expect([written, notes(ws).length]).toEqual([['old', 'new', 'old', 'old'], 3]);
  });

  test('notices that an input has been made executable', async ({ ws }) => {
    const helper = ws.write('helper', '#!/bin/sh\necho helped\n');
    const run = () => ws.dcapi(['run', '--grid', 'n=1', '--in', 'helper', '--', 'sh', '-c', './helper', '{n}']);
    expect((await run()).exitCode).toBe(1);
    fs.chmodSync(helper, 0o755);
    expect((await run()).exitCode).toBe(0);
  });

  test('leaves a failed row alone, until it gets more time or other resources', async ({ ws, master }) => {
    const sweep = async (more) => {
      const specs = ['good', 'bad'].map((row) => sh(`${note(ws, row)}; [ ${row} = good ]`, more));
      const { units, started } = await master.sweep(specs);
      expect((await settle(units)).map(({ result }) => result.ok)).toEqual([true, false]);
      return started;
    };
    const changes = [{}, {}, { priority: 3 }, { timeLimit: '1h' }, { timeLimit: '1h', resources: { memory: 20 } }];
    const started = [];
    for (const more of changes) started.push(await sweep(more));
    expect([started, notes(ws)]).toEqual([
      [2, 0, 0, 1, 1],
      ['bad', 'bad', 'bad', 'good'],
    ]);
  });

  test('reuses a unit that was retried with edited files as the edited work', async ({ ws, master }) => {
    const specs = (word) => [
      {
        executable: ws.script('sim', `${note(ws, word)}; ${firstTime(ws)} && exit 1; echo ${word} $(cat in linked)`),
        inputs: { in: ws.write('in', `${word}\n`), linked: { path: ws.write('linked', word), mode: 'link' } },
      },
    ];
    const [unit] = (await master.sweep(specs('old'))).units;
    expect((await unit.wait()).result.ok).toBe(false);
    const edited = specs('new');
    await unit.retry();
    expect(stdoutOf(await unit.wait())).toBe('new new new\n');
    expect(await master.sweep(edited)).toMatchObject({ reused: 1, started: 0, units: [{ id: unit.id }] });
    const { units } = await master.sweep(specs('old'));
    expect([(await settle(units)).map(stdoutOf), notes(ws)]).toEqual([['old old old\n'], ['new', 'old', 'old']]);
  });

  test('is not made stale by a file that an argument names and the job writes', async ({ ws, master }) => {
    ws.write(`${ws.outside}/existing`, 'from last week');
    const specs = ['existing', 'absent'].map((name) => ({
      executable: 'sh',
      args: ['-c', `${note(ws, name)}; echo $$ >"$0"`, `${ws.outside}/${name}`],
    }));
    const keys = () => Promise.all(specs.map((spec) => master.keyOf(spec)));
    const before = await keys();
    expect(await settle((await master.sweep(specs)).units)).toMatchObject(Array(2).fill({ result: { ok: true } }));
    expect(await (await ws.open()).sweep(specs)).toMatchObject({ reused: 2, started: 0, changed: [] });
    expect([await keys(), notes(ws)]).toEqual([before, ['absent', 'existing']]);
  });
});

describe.concurrent('a file that is used in place', () => {
  test.for(Object.keys(usedInPlace))(
    '%s that changes before the job starts aborts it, and the sweep starts it again once it matches',
    async (kind, { ws, master }) => {
      const spec = (word) =>
        usedInPlace[kind](ws, word, `if ${firstTime(ws)}; then ${note(ws, 'up')}; ${ws.atGate}; fi`);
      const [unit] = (await master.sweep([spec('old')])).units;
      await untilNoted(ws, 'up');
      await unit.hold();
      spec('new');
      await unit.release();
      expect(await unit.wait()).toMatchObject({ state: 'aborted', reason: expect.stringContaining('subject') });
      const { units, started } = await master.sweep([spec('old')]);
      expect([started, (await settle(units)).map(stdoutOf)]).toEqual([1, ['old\n']]);
    },
  );

  test.for(Object.keys(usedInPlace))('%s that changes during the run aborts it', async (kind, { ws, master }) => {
    const spec = (word) => usedInPlace[kind](ws, word, `${note(ws, 'up')}; ${ws.atGate}`);
    const [unit] = await master.submit([spec('old')]);
    await untilNoted(ws, 'up');
    spec('new');
    ws.openGate();
    const status = await unit.wait();
    // A job that got its own copy by file transfer may finish with that.
    if (transfer && kind === 'a linked input' && status.result) expect(stdoutOf(status)).toBe('old\n');
    else expect(status).toMatchObject({ state: 'aborted', reason: expect.stringContaining('subject') });
  });

  test('an edit that the job reads, and that is undone before it ends, gives no wrong result', async ({
    ws,
    master,
  }) => {
    const file = ws.write('subject', 'old\n');
    const untilUndone = `until [ -e ${ws.outside}/undone ] || [ ! -d ${ws.outside} ]; do sleep 0.1; done`;
    const script = `${note(ws, 'up')}; ${ws.atGate}; cat subject; ${note(ws, 'read')}; ${untilUndone}`;
    const [unit] = await master.submit([sh(script, { inputs: { subject: { path: file, mode: 'link' } } })]);
    await untilNoted(ws, 'up');
    ws.write(file, 'new\n');
    ws.openGate();
    await untilNoted(ws, 'read');
    ws.write(file, 'old\n');
    ws.write(`${ws.outside}/undone`, '');
    expect(stdoutOf(await unit.wait())).toMatch(/^old\n$|^aborted: .*subject/);
  });

  test('a linked directory that changes before the job starts gives no wrong result', async ({ ws, master }) => {
    ws.write('tree/leaf', 'old\n');
    const unit = await master.create(
      sh('cat tree/leaf', { inputs: { tree: { path: `${ws.dir}/tree`, mode: 'link' } } }),
    );
    ws.write('tree/leaf', 'new\n');
    await unit.submit();
    expect(stdoutOf(await unit.wait())).toMatch(transfer ? /^old\n$|^aborted: .*tree/ : /^aborted: .*tree/);
  });

  test('one that is only touched, or saved again unchanged, is the same work', async ({ ws, master }) => {
    const spec = () => usedInPlace['a linked input'](ws, 'old', 'true');
    const unit = await master.create(spec());
    fs.rmSync(`${ws.dir}/subject`);
    spec();
    await unit.submit();
    expect(stdoutOf(await unit.wait())).toBe('old\n');
  });
});
