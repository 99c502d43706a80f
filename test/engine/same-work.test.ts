// What counts as the same work does not depend on the back end.
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { note, notes, outsideScript, settle, stdoutOf, untilNoted } from '../support/jobs.ts';
import { lines, read, sh, test } from '../support/workspace.ts';

const far = (ws, word) => ws.write(`${ws.outside}/subject`, `${word}\n`);
const directory = (ws, word, mode) => {
  ws.write('subject/deep/leaf', `${word}\n`);
  return sh('cat subject/deep/leaf', { inputs: { subject: { path: `${ws.dir}/subject`, mode } } });
};

/** Each puts the word into a file or folder called `subject`, and returns a spec that prints it. */
const files = {
  'a relative program': (ws, word) => ({ executable: ws.script('subject', `echo ${word}`) }),
  'an absolute program': (ws, word) => ({ executable: outsideScript(ws, 'subject', `echo ${word}`) }),
  'a copied input': (ws, word) => sh('cat subject', { inputs: { subject: far(ws, word) } }),
  'a linked input': (ws, word) => sh('cat subject', { inputs: { subject: { path: far(ws, word), mode: 'link' } } }),
  'a copied directory': (ws, word) => directory(ws, word, 'copy'),
  'a linked directory': (ws, word) => directory(ws, word, 'link'),
  'a file that an argument names': (ws, word) => ({ executable: 'cat', args: [far(ws, word)] }),
  'a file that an option names': (ws, word) => ({
    executable: 'sh',
    args: ['-c', 'cat "$(echo "$0" | cut -d= -f2)"', `--data=${far(ws, word)}`],
  }),
};

describe.concurrent('the same work', () => {
  test.for(Object.keys(files))('the content of %s counts for sweeps, keys and keyOf', async (kind, { ws, master }) => {
    const spec = (word) => files[kind](ws, word);
    const sweep = async (word) => {
      const {
        units,
        failed: _failed,
        outdatedJobs: _jobs,
        dependents: _dependents,
        ...report
      } = await master.sweep([spec(word)]);
      return { ...report, printed: (await settle(units)).map(stdoutOf).join() };
    };
    const key = await master.keyOf(spec('old'));
    expect(await sweep('old')).toEqual({ reused: 0, started: 1, changed: [], printed: 'old\n' });
    const keyed = await master.create({ ...spec('old'), key: 'k' });

    expect(await master.keyOf(spec('new'))).not.toBe(key);
    await expect(master.create({ ...spec('new'), key: 'k' })).rejects.toMatchObject({ code: 'KEY_CONFLICT' });
    const changed = [expect.stringContaining('subject')];
    expect(await sweep('new')).toEqual({ reused: 0, started: 1, changed, printed: 'new\n' });

    expect(await master.keyOf(spec('old'))).toBe(key);
    expect((await master.create({ ...spec('old'), key: 'k' })).id).toBe(keyed.id);
    expect(await sweep('old')).toMatchObject({ reused: 1, started: 0, printed: 'old\n' });
  });

  test('the content of a program on PATH counts', async ({ ws }) => {
    const submit = (word) => {
      outsideScript(ws, 'subject', `echo ${word}`);
      return ws.json(['run', '--key', 'k', '--', 'subject'], { env: { PATH: `${ws.outside}:${process.env.PATH}` } });
    };
    expect((await submit('old')).exitCode).toBe(0);
    expect((await submit('new')).objects).toMatchObject([{ error: { code: 'KEY_CONFLICT' } }]);
  });

  test('a config value counts if it is sent to the client', async ({ ws }) => {
    ws.script('worker', 'grep Seed _dcapi_configfile.txt');
    const open = (seed, other) => {
      ws.configure(`[Client-worker]\nSendCfgKeys = Seed\nSeed = ${seed}\nOther = ${other}`);
      return ws.open();
    };
    const [first, same, changed] = [await open(1, 'a'), await open(1, 'b'), await open(2, 'a')];
    const spec = { client: 'worker' };
    const { id } = await first.create({ ...spec, key: 'k' });
    expect((await same.create({ ...spec, key: 'k' })).id).toBe(id);
    await expect(changed.create({ ...spec, key: 'k' })).rejects.toMatchObject({ code: 'KEY_CONFLICT' });
    const printed = [];
    for (const master of [first, changed]) printed.push(...(await settle((await master.sweep([spec])).units)));
    expect(printed.map(stdoutOf)).toEqual(['Seed = 1\n', 'Seed = 2\n']);
  });

  test('arguments and variables count, and how a job is scheduled does not', async ({ master }) => {
    const spec = sh('true', { env: { A: '1' } });
    const [key, { id }] = [await master.keyOf(spec), await master.create({ ...spec, key: 'k' })];
    for (const more of [{ resources: { memory: '2GB', cpus: 2 } }, { timeLimit: 9 }, { retries: 2 }, { priority: 1 }]) {
      expect(await master.keyOf({ ...spec, ...more })).toBe(key);
      expect((await master.create({ ...spec, ...more, key: 'k' })).id).toBe(id);
    }
    for (const more of [{ env: { A: '2' } }, { args: ['-c', ':'] }]) {
      expect(await master.keyOf({ ...spec, ...more })).not.toBe(key);
      await expect(master.create({ ...spec, ...more, key: 'k' })).rejects.toMatchObject({ code: 'KEY_CONFLICT' });
    }
  });

  test.for(['copy', 'link'])(
    'caches and times in an input directory do not count (%s)',
    async (mode, { ws, master }) => {
      const spec = directory(ws, 'word', mode);
      const key = await master.keyOf(spec);
      ws.write('subject/deep/__pycache__/leaf.cpython-311.pyc', 'cache');
      fs.utimesSync(`${ws.dir}/subject/deep/leaf`, 1e9, 1e9);
      expect(await master.keyOf(spec)).toBe(key);
    },
  );

  test('an input that is saved during a sweep is never stored under its former content', async ({
    ws,
    master,
    onTestFinished,
  }) => {
    const file = ws.write('in', 'old\n');
    const specs = Array.from({ length: 30 }, (_, row) => sh(`cat in # ${row}`, { inputs: { in: file } }));
    let saves = 0;
    const editor = setInterval(() => fs.renameSync(ws.write('in.new', saves++ % 2 ? 'old\n' : 'new\n'), file), 1);
    onTestFinished(() => clearInterval(editor));
    // It may refuse to go on with a file that keeps changing.
    const first = await master.sweep(specs).catch((error) => ({ error, units: [] }));
    clearInterval(editor);
    if (first.error) expect(first.error.name).toBe('DcapiError');
    await settle(first.units);
    for (const word of ['old\n', 'new\n']) {
      ws.write(file, word);
      expect((await settle((await master.sweep(specs)).units)).map(stdoutOf)).toEqual(Array(30).fill(word));
    }
  });
});

describe.concurrent('versions of a row', () => {
  const sweep = (ws, command, ...options) =>
    ws.dcapi([command, '--each', ws.write('rows.csv', 'n\n1\n2\n'), ...options, '--', './sim', '{n}']);

  test.for([
    ['automatic keys', []],
    ['--key', ['--key', 'row{n}']],
  ])('--rerun computes the rows anew, with %s', async ([, key], { ws }) => {
    ws.script('sim', `${note(ws, '$1')}; cat ${ws.outside}/weather`);
    for (const [weather, ...options] of [['rain'], ['sun', '--rerun'], ['snow']]) {
      ws.write(`${ws.outside}/weather`, weather);
      expect(await sweep(ws, 'run', ...key, ...options)).toMatchObject({ exitCode: 0 });
    }
    const { objects } = await ws.json(['ls']);
    expect([objects.map(({ result }) => read(result.stdout)), notes(ws)]).toEqual([
      ['sun', 'sun'],
      ['1', '1', '2', '2'],
    ]);
  });

  test('a superseded failure is left out of wait, ls, why and retry, but rm takes it', async ({ ws, master }) => {
    ws.script('sim', `${note(ws, 'old')}; exit 9`);
    expect((await sweep(ws, 'run')).exitCode).toBe(1);
    ws.script('sim', note(ws, 'new'));
    expect((await sweep(ws, 'run')).exitCode).toBe(0);
    await ws.dcapi(['retry', '--failed', '--wait']);
    expect((await ws.dcapi(['wait'])).exitCode).toBe(0);
    expect(lines((await ws.dcapi(['ls', '-q'])).stdout)).toHaveLength(2);
    expect((await ws.json(['why'])).objects).toEqual([]);
    expect(await master.statuses({ superseded: true })).toMatchObject(
      Array(2).fill({ superseded: true, attempt: 1, result: { exitCode: 9 } }),
    );
    expect(notes(ws)).toEqual(['new', 'new', 'old', 'old']);
    await ws.dcapi(['rm', '--all', '--force']);
    expect(await master.statuses()).toEqual([]);
  });

  test('wait does not wait for a superseded job, and cancel ends it', async ({ ws, master }) => {
    ws.script('sim', `${note(ws, 'up')}; ${ws.atGate}`);
    await sweep(ws, 'submit');
    await untilNoted(ws, 'up');
    ws.script('sim', 'true');
    await sweep(ws, 'submit');
    expect((await ws.dcapi(['wait', '--timeout', '30'])).exitCode).toBe(0);
    await ws.dcapi(['cancel', '--all']);
    expect(await master.statuses({ superseded: true })).toMatchObject(Array(2).fill({ state: 'aborted' }));
  });
});

test('the log level is not part of the work', async ({ ws, master }) => {
  const { id } = await master.create(sh('true', { key: 'k' }));
  expect((await (await ws.open({ logLevel: 'debug' })).create(sh('true', { key: 'k' }))).id).toBe(id);
});

test('after a command is changed and changed back, the plain folder shows the one that ran last', async ({ ws }) => {
  const rows = ws.write('rows.csv', 'n\n1\n2\n');
  for (const word of ['A', 'B', 'A']) await ws.dcapi(['run', '--each', rows, '--collect', 'c', 'echo', word, '{n}']);
  await ws.dcapi(['wait', '--collect', 'c']);
  expect(read(`${ws.dir}/c/n=1/stdout.txt`)).toBe('A 1\n');
});
