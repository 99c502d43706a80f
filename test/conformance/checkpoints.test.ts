import { describe, expect } from 'vitest';
import { evict, note, runAll, stdoutOf, untilNoted } from '../support/jobs.ts';
import { inPhase, lines, read, root, sh, test } from '../support/workspace.ts';

const styles = {
  files: { files: ['state'] },
  exitCode: { files: ['state'], exitCode: 85 },
  signal: { files: ['state'], signal: 'USR1' },
};

const summing = (ws, style, stalls, more) => ({
  project: `${root}/fixtures/projects/long-job`,
  executable: './sum.sh',
  args: [style, ws.outside, ...stalls.map(String)],
  outputs: ['sums'],
  checkpoint: styles[style],
  ...more,
});

const SUMS = '1\n5\n14\n30\n55\n91\n140\n204\n';
const STEPS = [1, 2, 3, 4, 5, 6, 7, 8].map((step) => `step ${step}\n`).join('');

/** The steps that the program has started from. */
const starts = (ws) => lines(read(`${ws.outside}/starts`)).map(Number);

function expectSums(status) {
  expect(status).toMatchObject({ result: { ok: true } });
  expect(read(status.result.outputs.sums)).toBe(SUMS);
}

async function untilAt(ws, master, unit, word) {
  await untilNoted(ws, word);
  await inPhase(master, unit, 'executing');
}

/** Shell code that runs the first script at its first start, the second at its second, and so on. */
function inTurn(ws, ...scripts) {
  const cases = scripts.map((script, index) => `${index + 1}) ${script} ;;`).join(' ');
  return `echo >>${ws.outside}/turns; case $(wc -l <${ws.outside}/turns) in ${cases} *) exit 9 ;; esac`;
}

const stall = (ws, word) => `${note(ws, word)}; ${ws.atGate}`;

describe.concurrent('a program with checkpoint files', () => {
  test.for([
    ['files', [0]],
    ['exitCode', [0, 2, 4, 6]],
    ['signal', [0]],
  ])('runs through in one attempt if nothing interrupts it, in the style %s', async ([style, from], { ws, master }) => {
    const [status] = await runAll(master, [summing(ws, style, [])]);
    expectSums(status);
    expect([stdoutOf(status), starts(ws), status.attempt]).toEqual([STEPS, from, 1]);
  });

  test.for([
    ['files', [0, 3, 5, 7]],
    ['exitCode', [0, 2, 2, 4, 4, 6, 6]],
    ['signal', [0, 3, 5, 7]],
  ])('ends with the same output after three evictions, in the style %s', async ([style, from], { ws, master }) => {
    const stalls = [3, 5, 7];
    const [unit] = await master.submit([summing(ws, style, stalls)]);
    for (const step of stalls) {
      await untilAt(ws, master, unit, `stalled-${step}`);
      await evict(unit);
    }
    const status = await unit.wait();
    expectSums(status);
    expect([stdoutOf(status), starts(ws)]).toEqual([STEPS, from]);
  });

  test.for([
    ['files', [0, 3]],
    ['exitCode', [0, 2, 2, 4, 6]],
    ['signal', [0, 3]],
  ])('continues after a suspend without force, in the style %s', async ([style, from], { ws, master }) => {
    const [unit] = await master.submit([summing(ws, style, [3])]);
    await untilAt(ws, master, unit, 'stalled-3');
    expect((await unit.suspend()).state).toBe('suspended');
    await unit.resume();
    expectSums(await unit.wait());
    expect(starts(ws)).toEqual(from);
  });

  test('continues in the automatic retry after its time limit', async ({ ws, master }) => {
    const [status] = await runAll(master, [summing(ws, 'files', [3], { timeLimit: 4, retries: 1 })]);
    expectSums(status);
    expect([starts(ws), status.attempt]).toEqual([[0, 3], 2]);
  });

  test('starts over in the retry after an ordinary failure', async ({ ws, master }) => {
    const script = inTurn(ws, 'echo saved | tee state out; exit 85', 'exit 1', 'cat state; echo new >>out');
    const [status] = await runAll(master, [sh(script, { checkpoint: styles.exitCode, outputs: ['out'], retries: 1 })]);
    expect(status).toMatchObject({ attempt: 2, result: { ok: true } });
    expect([stdoutOf(status), read(status.result.outputs.out)]).toEqual(['', 'new\n']);
  });

  test('gets back its outputs and stdout as at the checkpoint, and all else clean', async ({ ws, master }) => {
    const script = inTurn(
      ws,
      'echo saved | tee state out; echo kept >scratch; echo spoiled >>in; exit 85',
      `cp scratch ${ws.outside}/scratch; echo lost | tee -a out; ${stall(ws, 'ahead')}`,
      'cat state in scratch; echo end >>out',
    );
    const more = { checkpoint: styles.exitCode, inputs: { in: { text: 'input\n' } }, outputs: ['out'] };
    const [unit] = await master.submit([sh(script, more)]);
    await untilAt(ws, master, unit, 'ahead');
    expect(read(`${ws.outside}/scratch`), 'the exit code starts it again in place').toBe('kept\n');
    await evict(unit);
    const status = await unit.wait();
    expect(stdoutOf(status)).toBe('saved\nsaved\ninput\n');
    expect(read(status.result.outputs.out)).toBe('saved\nend\n');
  });

  test('fails if it asks to be started again and has saved nothing new', async ({ ws, master }) => {
    const script = inTurn(ws, 'echo saved >state; exit 85', 'exit 85');
    const [status] = await runAll(master, [sh(script, { checkpoint: styles.exitCode })]);
    expect(status).toMatchObject({ state: 'finished', result: { ok: false, exitCode: 85 } });
    expect(read(`${ws.outside}/turns`)).toBe('\n\n');
  });
});

describe.concurrent('a half-written checkpoint does not replace a whole one', () => {
  test('if it is open for writing at the eviction', async ({ ws, master }) => {
    const script = inTurn(
      ws,
      `echo whole >state; ${stall(ws, 'saved')}`,
      `exec 3>state; printf ha >&3; ${stall(ws, 'saving')}`,
      'cat state',
    );
    const [unit] = await master.submit([sh(script, { checkpoint: styles.files })]);
    for (const word of ['saved', 'saving']) {
      await untilAt(ws, master, unit, word);
      await evict(unit);
    }
    expect(stdoutOf(await unit.wait())).toBe('whole\n');
  });

  test('if it was written after the last exit with the code', async ({ ws, master }) => {
    const script = inTurn(ws, 'echo whole >state; exit 85', `printf ha >state; ${stall(ws, 'saving')}`, 'cat state');
    const [unit] = await master.submit([sh(script, { checkpoint: styles.exitCode })]);
    await untilAt(ws, master, unit, 'saving');
    await evict(unit);
    expect(stdoutOf(await unit.wait())).toBe('whole\n');
  });
});
