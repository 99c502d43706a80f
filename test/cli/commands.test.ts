import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { bin, drain, heard, jsonLines, lines, poll, read, root, sh, test } from '../support/workspace.ts';

describe.concurrent('the command line', () => {
  test("run needs no config, and passes on the job's bytes and failure", async ({ ws }) => {
    fs.rmSync(ws.config);
    const run = (...args) => ws.dcapi(['run', '--backend', 'local', ...args], { encoding: 'latin1' });
    ws.write('a.txt', 'in');
    expect(
      await run(
        '--in',
        'a.txt',
        '--env',
        'V=a=b',
        '--out',
        'o',
        '--collect',
        'got',
        'sh',
        '-c',
        'cp a.txt o; printf "$V\\377\\033"',
      ),
    ).toMatchObject({ exitCode: 0, stdout: 'a=b\xff\x1b' });
    expect(read(`${ws.dir}/got/o`)).toBe('in');
    expect(await run('--', 'sh', '-c', 'echo oops >&2; exit 3')).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringMatching(/^oops\n.*Exited with code 3/),
    });
  });

  test('Ctrl-C leaves the job running and says how to come back; a timeout is exit 4, a suspended unit 3', async ({
    ws,
  }) => {
    const running = ws.dcapi(['run', '--', 'sh', '-c', `echo up; ${ws.atGate}`]);
    await poll(heard(running.stdout)).toBe('up\n');
    running.kill('SIGINT');
    const { exitCode, stderr } = await running;
    const [, name] = /To come back: dcapi wait (\w+)\n.*To cancel: dcapi cancel \1/.exec(stderr);
    expect(exitCode).toBe(130);
    expect(await ws.json(['wait', '--timeout', '0.2', name])).toMatchObject({
      exitCode: 4,
      objects: [{ phase: 'executing' }, { error: { code: 'TIMEOUT' } }],
    });
    await ws.dcapi(['suspend', '--force', name]);
    expect((await ws.dcapi(['wait'])).exitCode).toBe(3);
    ws.openGate();
    expect((await ws.dcapi(['resume', '--all', '--wait'])).exitCode).toBe(0);
  });

  test.for([
    [['lst'], 2, 'BAD_ARGUMENT', /Did you mean ls/],
    [['ls', '--stat', 'held'], 2, 'BAD_ARGUMENT', /Did you mean --state/],
    [['ls', '--state', 'hold'], 2, 'BAD_ARGUMENT', /Did you mean held/],
    [['cancel', 'abcd', '--state', 'hold'], 2, 'BAD_ARGUMENT', /Did you mean held/],
    [['cancel'], 2, 'BAD_ARGUMENT', /Say which units/],
    [['ls', '--config', 'none.conf'], 2, 'BAD_CONFIG', /Cannot read/],
    [['run', '--', './none'], 2, 'BAD_SPEC', /does not exist/],
    [['run', '--cpus', 'two', 'true'], 2, 'BAD_ARGUMENT', /whole number/],
    [['show', 'abcd'], 1, 'NOT_FOUND', /no unit/],
    [['wait', '--tag', 'typo'], 1, 'NOT_FOUND', /No unit has the tag/],
  ])('%j is an error in words and in JSON', async ([args, exitCode, code, message], { ws }) => {
    expect(await ws.dcapi(args)).toMatchObject({ exitCode, stdout: '', stderr: expect.stringMatching(message) });
    expect(await ws.json(args)).toMatchObject({
      exitCode,
      objects: [{ error: { code, message: expect.stringMatching(message) } }],
    });
  });

  test("acting on many units reports each one's outcome", async ({ ws, master }) => {
    const [failed, fine] = await master.submit([sh('false'), sh('true')]);
    await drain(master);
    const { exitCode, objects } = await ws.json(['retry', '-', 'ffff0000'], { input: (await ws.dcapi(['ls'])).stdout });
    expect(exitCode).toBe(1);
    expect(Object.fromEntries(objects.map(({ name, error, attempt }) => [name, error?.code ?? attempt]))).toEqual({
      [failed.name]: 2,
      [fine.name]: 'WRONG_STATE',
      ffff0000: 'NOT_FOUND',
    });
  });

  test('a portal submits specs, follows events and statuses, and acknowledges', async ({ ws }) => {
    const [events, statuses] = [ws.dcapi(['events', '--follow', '--json']), ws.dcapi(['watch', '--json'])];
    const [eventText, statusText] = [heard(events.stdout), heard(statuses.stdout)];
    const bad = await ws.json(['submit', '--spec', '-'], {
      input: '{"executable":"true"}\n\n{"executable":"true","arg":[]}',
    });
    expect(bad).toMatchObject({
      exitCode: 2,
      objects: [{ error: { message: expect.stringMatching(/^standard input:3: .*Did you mean args/) } }],
    });
    const { objects } = await ws.json(['submit', '--spec', '-'], {
      input: '\ufeff{"executable":"true","key":"a"}\r\n{"executable":"false","meta":7}\r\n',
    });
    expect(objects).toMatchObject([{ key: 'a' }, { meta: 7 }]);
    await poll(() =>
      jsonLines(eventText())
        .map(({ result }) => result.ok)
        .sort(),
    ).toEqual([false, true]);
    await poll(() => jsonLines(statusText()).filter(({ result }) => result)).toHaveLength(2);
    for (const follower of [events, statuses]) follower.kill('SIGINT');
    expect((await ws.json(['ack', '-'], { input: eventText() })).objects).toMatchObject([
      { acknowledged: true },
      { acknowledged: true },
    ]);
    expect((await ws.json(['events'])).objects).toEqual([]);
  });

  test('every field of the JSON is in the docs', async ({ ws, master }) => {
    const [unit] = await master.submit([sh('false')]);
    await unit.wait();
    const fields = (value) =>
      value && typeof value === 'object'
        ? Object.entries(value).flatMap(([name, inner]) => [name, ...fields(inner)])
        : [];
    const outputs = await Promise.all(
      [['show', unit.name], ['why'], ['events'], ['doctor']].map((args) => ws.json(args)),
    );
    const page = read(`${root}/docs/json.md`);
    expect(
      [...new Set(fields(outputs.map(({ objects }) => objects)))].filter(
        (name) => !/^\d+$/.test(name) && !page.includes(`\`${name}\``),
      ),
    ).toEqual([]);
  });

  test('rm spares live units and unhandled results, unless forced', async ({ ws, master }) => {
    const [handled] = await master.submit([sh('true')]);
    await drain(master);
    const [unhandled] = await master.submit([sh('true'), sh(ws.atGate)]);
    await unhandled.wait();
    expect(await ws.dcapi(['rm', '--older-than', '7d'])).toMatchObject({ exitCode: 0, stdout: '' });
    expect(await ws.dcapi(['rm', '--older-than', '0'])).toMatchObject({
      exitCode: 1,
      stdout: `${handled.name}\n`,
      stderr: expect.stringContaining('spared 2'),
    });
    expect([(await ws.dcapi(['rm', '--all', '--force'])).exitCode, await master.list()]).toEqual([0, []]);
  });

  test('logs --follow goes through every attempt, and show tells of each', async ({ ws, master }) => {
    const [unit] = await master.submit([
      sh(`echo >>${ws.outside}/n; wc -l <${ws.outside}/n; ${ws.atGate}; echo bad >&2; exit 1`, { retries: 2 }),
    ]);
    const following = ws.dcapi(['logs', '--follow', '--stdout', unit.id.slice(0, 6)]);
    await poll(heard(following.stdout)).toBe('1\n');
    ws.openGate();
    expect(await following).toMatchObject({ exitCode: 0, stdout: '1\n2\n3\n' });
    expect(await ws.dcapi(['logs', '--attempt', '2', unit.name])).toMatchObject({ stdout: '2\n', stderr: 'bad\n' });
    expect((await ws.dcapi(['show', unit.name])).stdout).toMatch(
      /failed\..*Attempt 3, an automatic retry,.*stderr ends:\n {2}bad/s,
    );
  });

  test('text from jobs and tags cannot reach a terminal, and NO_COLOR is respected', async ({ ws, master }) => {
    const [unit] = await master.submit([
      sh("printf '\\033[2J\\302\\233x' | tee /dev/stderr; exit 1", { tag: '\x1b[31mred' }),
    ]);
    await unit.wait();
    const onTerminal = async (args, NO_COLOR) =>
      (
        await execa('script', ['-qec', `node ${bin} ${args}`, '/dev/null'], {
          cwd: ws.dir,
          env: { NO_COLOR, TERM: 'xterm' },
          stdin: 'ignore',
        })
      ).stdout;
    for (const args of ['ls', 'ls --json', 'why', `show ${unit.id}`, `logs ${unit.id}`]) {
      const text = await onTerminal(args, '1');
      expect(text).toMatch(/\\(x|u00)1b/);
      expect(text).not.toMatch(/[\x1b\x9b]/);
    }
    expect(await onTerminal('ls', '')).toContain('\x1b[31mfailed');
  });

  test('a closed pipe is no error', async ({ ws, master }) => {
    const [unit] = await master.submit([{ executable: 'seq', args: ['1000000'] }]);
    await unit.wait();
    const piped = await execa('bash', ['-o', 'pipefail', '-c', `node ${bin} logs ${unit.id} | head -n 1`], {
      cwd: ws.dir,
      reject: false,
    });
    expect(piped).toMatchObject({ exitCode: 0, stdout: '1', stderr: '' });
  });

  test('--dry-run prints the submit files and creates nothing; every command has an example', async ({ ws }) => {
    const { stdout } = await ws.dcapi(['run', '--dry-run', '--each', '-', '--memory', '{m}', '--', 'echo', '{m}'], {
      input: 'm\n1GB\n2GB',
    });
    expect([stdout.match(/^request_memory.*/gm), fs.readdirSync(ws.dir)]).toEqual([
      ['request_memory = 1024MB', 'request_memory = 2048MB'],
      ['dcapi.conf'],
    ]);
    const help = (await ws.dcapi(['--help'])).stdout;
    expect(lines(help).filter(({ length }) => length > 80)).toEqual([]);
    for (const name of ['run', 'why', 'rm', 'client'])
      expect((await ws.dcapi([name, '--help'])).stdout).toMatch(/Example:\n.*dcapi /);
  });
});
