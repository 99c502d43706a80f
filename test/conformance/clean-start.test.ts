import { describe, expect, vi } from 'vitest';
import { dcapiUnder, evict, firstTime, note, notes, runAll, stdoutOf, untilNoted } from '../support/jobs.ts';
import { inPhase, isAlive, lines, poll, read, sh, test, transfer } from '../support/workspace.ts';

const interruptions = {
  'a release': async (unit) => {
    await unit.hold();
    await unit.release();
  },
  'an eviction': evict,
  'a forced suspend': async (unit) => {
    await unit.suspend({ force: true });
    await unit.resume();
  },
  'a retry of the held unit': async (unit) => {
    await unit.hold();
    await unit.retry();
  },
};

/** Reports what it finds, and then spoils all of it. The first execution ends with `stop`. */
function untidyJob(ws, stop, more) {
  const script = [
    `seen=$(find . -mindepth 1 | grep -Ev '^./(_dcapi_|dc_|.dcapi)' | sort; find . -name scratch -o -name out)`,
    'echo $seen $(cat copied moved text tree/leaf) >>out',
    'echo begin',
    'for file in copied moved text tree/leaf scratch .hidden tree/new; do echo spoiled >>$file; done',
    `if ${firstTime(ws)}; then rm text; ${note(ws, 'halfway')}; ${stop}; fi`,
    'echo end | tee -a out',
  ];
  ws.write('tree/leaf', 'd\n');
  const inputs = {
    copied: ws.write('copied', 'a\n'),
    moved: { path: ws.write('moved', 'b\n'), mode: 'move' },
    text: { text: 'c\n' },
    tree: `${ws.dir}/tree`,
  };
  return sh(script.join('; '), { inputs, outputs: ['out'], ...more });
}

function expectCleanRun(status) {
  expect(status).toMatchObject({ result: { ok: true } });
  expect(read(status.result.outputs.out)).toBe('./copied ./moved ./text ./tree ./tree/leaf a b c d\nend\n');
  expect(stdoutOf(status)).toBe('begin\nend\n');
}

describe.concurrent('a job that starts over', () => {
  test.for(Object.keys(interruptions))('sees only what was submitted after %s', async (how, { ws, master }) => {
    const [unit] = await master.submit([untidyJob(ws, ws.atGate)]);
    await untilNoted(ws, 'halfway');
    await inPhase(master, unit, 'executing');
    await interruptions[how](unit);
    expectCleanRun(await unit.wait());
  });

  test('sees only what was submitted after an automatic retry', async ({ ws, master }) => {
    expectCleanRun((await runAll(master, [untidyJob(ws, 'exit 1', { retries: 1 })]))[0]);
  });

  test('sees only what was submitted after a retry by hand', async ({ ws, master }) => {
    const [unit] = await master.submit([untidyJob(ws, 'exit 1')]);
    expect((await unit.wait()).result.exitCode).toBe(1);
    await unit.retry();
    expectCleanRun(await unit.wait());
  });
});

describe.concurrent('a job that continues', () => {
  const checkpoint = '_dcapi_checkpoint_finished.txt';

  test.for(['a release', 'an eviction', 'a forced suspend'])(
    'keeps its checkpoint and its output after %s',
    async (how, { ws, master }) => {
      const save = `echo one >>out; echo saved >_dcapi_checkpoint_creating.txt; mv _dcapi_checkpoint_creating.txt ${checkpoint}`;
      const script = `if ${firstTime(ws)}; then ${save}; ${ws.atGate}; fi; cat ${checkpoint} >>out`;
      const [unit] = await master.submit([sh(script, { outputs: ['out'] })]);
      await poll(() => read(`${unit.dir}/${checkpoint}`)).toBe('saved\n');
      await inPhase(master, unit, 'executing');
      await interruptions[how](unit);
      expect(read((await unit.wait()).result.outputs.out)).toBe('one\nsaved\n');
    },
  );

  test('keeps its files after an acknowledged suspend, even with no checkpoint', async ({ ws, master }) => {
    const box = '_dcapi_system_messages';
    const suspend = [
      'echo one >>out; echo kept >scratch',
      `until grep -qs suspend ${box}/command.*; do sleep 0.1; done; rm ${box}/command.*`,
      `printf suspending >${box}/acknowledge_creating.1; mv ${box}/acknowledge_creating.1 ${box}/acknowledge.1; exit`,
    ].join('; ');
    const script = `if ${firstTime(ws)}; then ${suspend}; fi; echo two >>out; cat scratch; true`;
    const [unit] = await master.submit([sh(script, { outputs: ['out'] })]);
    await inPhase(master, unit, 'executing');
    expect((await unit.suspend()).state).toBe('suspended');
    await unit.resume();
    const status = await unit.wait();
    expect(read(status.result.outputs.out)).toBe('one\ntwo\n');
    // With file transfer, only declared outputs travel.
    if (!transfer) expect(stdoutOf(status)).toBe('kept\n');
  });
});

describe.concurrent('what a job leaves running', () => {
  test('does not go on to its next command when it is ended', async ({ master }) => {
    const script = 'for n in 1 2 3 4 5 6 7 8; do (sleep 40; echo late >out) & done; sleep 0.2; echo answer >out';
    const statuses = await runAll(master, Array(3).fill(sh(script, { outputs: ['out'] })));
    expect(statuses.map(({ result }) => read(result.outputs.out))).toEqual(Array(3).fill('answer\n'));
  });

  test('may finish an output that it is busy with', async ({ master }) => {
    const args = ['-c', 'exec > >(sort -n | tail -1 >out); seq 100000'];
    const [status] = await runAll(master, [{ executable: 'bash', args, outputs: ['out'] }]);
    expect(read(status.result.outputs.out)).toBe('100000\n');
  });

  const strays = ['', 'timeout 300', 'setsid', 'nohup', 'env -i', 'setsid env -i'];

  test.for(['exits', 'is cancelled'])('is ended when the job %s', async (how, { ws, master }) => {
    const stray = ws.write(`${ws.outside}/stray`, `trap '' TERM HUP; ${note(ws, '$1:$$')}; ${ws.atGate}\n`);
    const script = [
      ...strays.map((prefix) => `(${prefix} /bin/sh ${stray} '${prefix}' >/dev/null 2>&1 &)`),
      `until [ "$(cat ${ws.outside}/notes 2>/dev/null | wc -l)" = ${strays.length} ]; do sleep 0.1; done`,
      how === 'exits' ? 'exit' : ws.atGate,
    ];
    const [unit] = await master.submit([sh(script.join('; '))]);
    await poll(() => notes(ws)).toHaveLength(strays.length);
    const status = await (how === 'exits' ? unit.wait() : unit.cancel());
    expect(status).toMatchObject(how === 'exits' ? { result: { ok: true } } : { state: 'aborted' });
    // HTCondor may log the end a moment before it has killed the last process.
    const alive = () => notes(ws).filter((line) => isAlive(line.split(':')[1]));
    await vi.waitFor(() => expect(alive()).toEqual([]), { timeout: 5000 });
  });
});

describe.concurrent("a job's surroundings", () => {
  test('the umask is that of whoever submitted the job', async ({ ws }) => {
    const under = async (mask) => {
      const shell = ['sh', '-c', `umask ${mask}; exec "$@"`, 'sh'];
      const job = ['sh', '-c', 'umask; mkdir d; touch f; stat -c %a d f'];
      return lines((await dcapiUnder(ws, shell, ['run', '--', ...job])).stdout);
    };
    expect(await Promise.all(['002', '077'].map(under))).toEqual([
      ['0002', '775', '664'],
      ['0077', '700', '600'],
    ]);
  });

  test('the thread variables follow the CPUs, unless the spec sets them', async ({ master }) => {
    const show = 'echo $OMP_NUM_THREADS $MKL_NUM_THREADS $OPENBLAS_NUM_THREADS';
    const statuses = await runAll(master, [
      sh(show),
      sh(show, { resources: { cpus: 1 } }),
      sh(show, { env: { OMP_NUM_THREADS: '5' } }),
    ]);
    expect(statuses.map(stdoutOf)).toEqual(['1 1 1\n', '1 1 1\n', '5 1 1\n']);
  });

  test('an exit code above 128 and a death by signal stay distinct', async ({ master }) => {
    const statuses = await runAll(
      master,
      ['exit 137', 'kill -9 $$', 'exit 143', 'kill -15 $$'].map((script) => sh(script)),
    );
    expect(statuses.map(({ result }) => [result.exitCode, result.signal])).toEqual([
      [137, null],
      [null, 9],
      [143, null],
      [null, 15],
    ]);
  });

  test('a program that cannot be started gives a failed result', async ({ ws, master }) => {
    const executable = ws.write(`${ws.outside}/orphan`, '#!/no/such/interpreter\n', 0o755);
    const [status] = await runAll(master, [{ executable }]);
    expect(status).toMatchObject({ state: 'finished', result: { ok: false, exitCode: expect.toBeOneOf([126, 127]) } });
    expect(status.result.stderrTail).toContain('orphan');
  });
});
