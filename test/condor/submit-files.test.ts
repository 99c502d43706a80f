import fs from 'node:fs';
import { execa } from 'execa';
import { describe, expect } from 'vitest';
import { poll, read, test } from '../support/workspace.js';

const BIN = new URL('../../dist/cli/bin.js', import.meta.url).pathname;
const RUN = ['run', '--submit-file', 'job.sub'];

describe.concurrent('--submit-file', () => {
  test('transferred files end up in their places, are restored there, and follow an edit', async ({ ws }) => {
    const at = (name) => read(`${ws.dir}/in/${name}`);
    ws.write('p.sh', '#!/bin/sh\nprintf "%s|" "$@" "$V"; cat - x.txt lib/l flat >r; echo n >new; mkdir skipped\n');
    for (const name of ['a/x.txt', 'b/x.txt', 'lib/l', 'loose/flat', 'stdin']) ws.write(`in/${name}`, `${name}\n`);
    ws.write(
      'job.sub',
      `\uFEFFexecutable = p.sh
      arguments = "$(v) 'it''s ""so""' a\\b"
      environment = "V='1 2'"
      initialdir = in
      input = stdin
      output = $(v).$(Cluster).out
      error = all.err
      log = job.log
      should_transfer_files = YES
      transfer_input_files = $(v)/x.txt, lib, loose/
      transfer_output_remaps = "r = res/$(v).txt; never = n"
      queue v in a b\n`.replaceAll('\n', '\r\n'),
    );
    const first = await ws.dcapi(RUN);
    expect(first).toMatchObject({ exitCode: 0, stderr: expect.stringContaining('job.log is not written') });
    const [out] = fs.readdirSync(`${ws.dir}/in`).filter((name) => /^a\.\d+\.out$/.test(name));
    expect(fs.readdirSync(`${ws.dir}/in`).join(' ').replace(/\d+/g, 'N')).toBe(
      'a a.N.out all.err b b.N.out lib loose new res stdin',
    );
    expect([at(out), at('res/a.txt')]).toEqual([`a|it's "so"|a\\b|1 2|`, 'stdin\na/x.txt\nlib/l\nloose/flat\n']);

    fs.rmSync(`${ws.dir}/in/${out}`);
    ws.write('in/b/x.txt', 'edited\n');
    expect((await ws.dcapi(RUN)).stderr).toContain('Reusing 1 row and starting 1');
    expect([at(out), at('res/b.txt')]).toEqual([expect.stringMatching(/^a\|/), expect.stringContaining('edited')]);
    ws.write('in/b/x.txt', 'b/x.txt\n');
    expect((await ws.dcapi(RUN)).stderr).toContain('Reusing 2 rows and starting 0');
    expect(at('res/b.txt')).toContain('b/x.txt');
    expect(fs.readdirSync(`${ws.dir}/in/res`)).toEqual(['a.txt', 'b.txt']);
    expect((await ws.dcapi(['table', '--tag', 'job'])).stdout).toMatch(/^v\W/);
  });

  test('a job on a shared file system runs in its directory, and its files are never stale', async ({ ws }) => {
    ws.write('p.sh', '#!/bin/sh\ncat undeclared "$1" >result; echo out; echo err >&2\n', 0o755);
    for (const name of ['undeclared', 'one', 'two']) ws.write(name, `${name} `);
    ws.write(
      'job.sub',
      'executable = /bin/sh\narguments = p.sh $(f)\noutput = both\nerror = both\ngetenv = true\nqueue\n',
    );
    const run = async (file = 'one') => {
      const { stderr } = await ws.dcapi([...RUN, `f=${file}`], { env: { SSH_TTY: String(Math.random()) } });
      return `${/starting (\d)/.exec(stderr)?.[1]} ${read(`${ws.dir}/result`)}`;
    };
    expect([await run(), await run()]).toEqual(['1 undeclared one ', '0 undeclared one ']);
    expect(read(`${ws.dir}/both`)).toBe('out\nerr\n');
    ws.write('one', 'edited');
    expect(await run()).toBe('1 undeclared edited');
    ws.write('one', 'one ');
    expect(await run()).toBe('1 undeclared one ');
    fs.rmSync(`${ws.dir}/result`);
    expect(await run()).toBe('1 undeclared one ');
    expect([await run('two'), await run()]).toEqual(['1 undeclared two ', '1 undeclared one ']);
  });

  test('a changed output runs its row again, and a common file, a cache or our own log does not', async ({ ws }) => {
    ws.write(
      'p.sh',
      '#!/bin/sh\necho $1 >out.$1; echo $1 >>all; mkdir -p __pycache__; touch __pycache__/c n~; echo >>log\n',
      0o755,
    );
    ws.write('job.sub', 'executable = p.sh\narguments = $(v)\nshould_transfer_files = NO\nqueue v in a b\n');
    const shell = ['-c', '"$@" 2>&1 | tee log', 'sh', process.execPath, BIN, ...RUN];
    await execa('sh', shell, { cwd: ws.dir });
    for (const name of ['__pycache__', 'n~']) fs.rmSync(`${ws.dir}/${name}`, { recursive: true });
    expect((await ws.dcapi(RUN)).stderr).toContain('Reusing 2 rows and starting 0');
    ws.write('out.a', 'x\n');
    expect((await ws.dcapi(RUN)).stderr).toContain('because out.a was changed');
    expect(read(`${ws.dir}/out.a`)).toBe('a\n');
    expect((await ws.dcapi(RUN)).stderr).toContain('Reusing 2 rows and starting 0');
    fs.rmSync(`${ws.dir}/out.b`);
    expect((await ws.dcapi(RUN)).stderr).toContain('because out.b was deleted');
  });

  test('an output that is changed while another row runs is not taken for the work of that row', async ({ ws }) => {
    ws.write('p.sh', `#!/bin/sh\n[ $1 = 0 ] || { touch .began; ${ws.atGate}; }; echo $1 >out$1.txt\n`, 0o755);
    ws.write('job.sub', 'executable = p.sh\narguments = $(Process)\nshould_transfer_files = NO\nqueue 2\n');
    const [first] = (await ws.json(['submit', '--submit-file', 'job.sub'])).objects;
    await ws.dcapi(['wait', first.id]);
    await poll(() => read(`${ws.dir}/.began`)).toBe('');
    ws.write('out0.txt', 'edited');
    ws.openGate();
    await ws.dcapi(['wait']);
    expect((await ws.dcapi(RUN)).stderr).toContain('1 row runs again, because out0.txt was changed');
    expect(read(`${ws.dir}/out0.txt`)).toBe('0\n');
  });

  test('an edit replaces the rows of a file and cancels their jobs, and undoing it brings them back', async ({
    ws,
    master,
  }) => {
    ws.write('p.sh', `#!/bin/sh\n[ $1 != slow ] || { ${ws.atGate}; }; echo $1\n`, 0o755);
    const edit = (word) =>
      ws.write(
        'job.sub',
        `executable = p.sh\narguments = ${word}\noutput = o$(n)\nshould_transfer_files = YES
        periodic_release = NumJobStarts > $RANDOM_INTEGER(9, 999999)\nmax_idle = 5\nqueue\n`,
      );
    const run = async (word) => {
      edit(word);
      return (await ws.dcapi([...RUN, 'n=1'])).stderr;
    };
    edit('slow');
    for (const n of ['n=1', 'n=2']) await ws.dcapi(['submit', '--submit-file', 'job.sub', n]);
    expect(await run('one')).toMatch(/max_idle has no effect.*Cancelling 1 superseded job/s);
    expect(await master.statuses({ superseded: true })).toMatchObject([{ state: 'aborted' }]);
    ws.openGate();
    expect((await ws.dcapi(['wait'])).exitCode).toBe(0);
    expect((await ws.dcapi(['table'])).stdout).toMatch(/^n\W+Process\W.*\n\W*2\W.*\n\W*1\W.*\n$/);
    await run('slow');
    expect(read(`${ws.dir}/o1`)).toBe('slow\n');
    expect(await run('one')).toContain('Reusing');
    expect(read(`${ws.dir}/o1`)).toBe('one\n');
    expect(await master.counts({ superseded: false })).toMatchObject({ total: 2, ok: 2 });
  });

  test('a folder is an image, and a submit file is no program', async ({ ws, master }) => {
    ws.write('img/bin/sh', '');
    const file = ws.write('job.sub', `executable = /bin/true\ncontainer_image = ${ws.dir}/img/\nqueue\n`);
    const [preview] = await master.preview((await master.readSubmitFile(file)).specs);
    expect(preview).toMatch(new RegExp(`container_image *= *${ws.dir}/img`));
    expect((await ws.dcapi(['submit', 'job.sub'])).stderr).toContain('--submit-file job.sub');
  });

  test('rows that are rejected with the same text are reported once', async ({ ws }) => {
    for (const command of ['submit', 'run']) {
      const rows = ['--tag', command, '--grid', 'n=1..3', '--condor', 'requirements=((', '--', 'echo', '{n}'];
      const { stderr } = await ws.dcapi([command, ...rows]);
      expect(stderr.match(/.{10} rejected/g)).toEqual([' jobs were rejected']);
      expect(stderr).toContain('3 jobs were');
    }
  });

  test('the supervisor puts the files in place when nobody waits, also those of a failed job', async ({ ws }) => {
    ws.write('dcapi.conf', read(ws.config).replace('Supervisor = no', ''));
    ws.write('p.sh', `#!/bin/sh\n${ws.atGate}; mkdir d e && echo >d/f && echo >e/g; echo said; exit 1\n`, 0o755);
    ws.write(
      'job.sub',
      'executable = p.sh\noutput = o\nshould_transfer_files = YES\ntransfer_output_files = d, e/\nqueue\n',
    );
    await ws.dcapi(['submit', '--submit-file', 'job.sub']);
    ws.openGate();
    await poll(() => ['d/f', 'g', 'o'].map((name) => read(`${ws.dir}/${name}`))).toEqual(['\n', '\n', 'said\n']);
  });

  test('reading a file changes none, and keeps what its jobs ask of the scheduler', async ({ ws, master }) => {
    const kept = ws.write('kept', 'kept');
    const file = ws.write(
      'job.sub',
      `executable = /bin/true
      output = ${kept}
      log = ${kept}
      request_memory = 2GB
      requirements = HasThing
      +Flavour = "$(a)"
      accounting_group = g
      periodic_remove = NumJobStarts > 9
      max_retries = 2
      container_image = docker://own/image
      queue 2 a,b from (
        x some "words"
      )\n`,
    );
    const { specs } = await master.readSubmitFile(file);
    expect(read(kept)).toBe('kept');
    expect(specs[1]).toMatchObject({
      meta: { sweepRow: { a: 'x', b: 'some "words"', Step: '1' } },
      resources: { memory: 2048 },
      retries: 2,
      container: 'docker://own/image',
    });
    expect(specs[1].condor).toEqual({
      requirements: 'HasThing',
      '+Flavour': '"x"',
      accounting_group: 'g',
      accounting_group_user: expect.any(String),
      periodic_remove: 'NumJobStarts > 9',
    });
  });

  test('what cannot be honoured is refused by name', async ({ ws, master }) => {
    const lines = ['universe = local', 'hold = true', 'retry_until = 3', 'arguments = $$(Name)'];
    for (const line of lines) {
      const file = ws.write('job.sub', `executable = /bin/true\n${line}\nqueue\n`);
      await expect(master.readSubmitFile(file)).rejects.toThrow(new RegExp(`cannot honour.*${line.split(' ')[0]}`));
    }
    expect(await ws.dcapi([...RUN, '-spool'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('AFS') });
    expect(await master.list()).toEqual([]);
  });
});
