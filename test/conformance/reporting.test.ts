import { describe, expect } from 'vitest';
import { firstTime, note, notes, preloading, runAll, untilNoted } from '../support/jobs.ts';
import { poll, sh, test } from '../support/workspace.ts';

const HOUR = 3_600_000;
const withClock = (ws) => preloading('clock.mjs', { CLOCK_FILE: `${ws.outside}/clock` });
const shiftClock = (ws, ms) => ws.write(`${ws.outside}/clock`, String(ms));

describe.concurrent('what is reported', () => {
  test('a message that is not UTF-8 keeps its bytes', async ({ master }) => {
    const box = '_dcapi_client_messages';
    const post = (text, n) =>
      `printf '${text}' >${box}/message_creating.${n}; mv ${box}/message_creating.${n} ${box}/message.${n}`;
    const texts = ['caf\\351', 'caf\\303\\251', '\\357\\277\\275'];
    await runAll(master, [sh(`mkdir -p ${box}; ${texts.map((text, index) => post(text, index + 1)).join('; ')}`)]);
    expect((await master.pending()).filter(({ type }) => type === 'message')).toMatchObject([
      { base64: Buffer.from('caf\xe9', 'latin1').toString('base64') },
      { text: 'café', base64: null },
      { text: '\ufffd', base64: null },
    ]);
  });

  test('an attempt ends when its job did, not when somebody first looks', async ({ ws }) => {
    await ws.dcapi(['submit', '--key', 'k', '--', 'sh', '-c', note(ws, '$(date +%s)')]);
    await poll(() => notes(ws)).toHaveLength(1);
    shiftClock(ws, HOUR);
    expect((await ws.dcapi(['wait'], withClock(ws))).exitCode).toBe(0);
    const [{ attempts }] = (await ws.json(['show', '--key', 'k'])).objects;
    expect(Math.abs(Date.parse(attempts[0].endedAt) / 1000 - Number(notes(ws)[0]))).toBeLessThan(30);
  });

  test('a clock that is set back does not delay a retry', async ({ ws }) => {
    const script = `${firstTime(ws)} || exit 0; ${note(ws, 'up')}; ${ws.atGate}; exit 1`;
    const run = ws.dcapi(['run', '--timeout', '60', '--retries', '1', '--', 'sh', '-c', script], withClock(ws));
    await untilNoted(ws, 'up');
    await poll(async () => (await ws.json(['ls'])).objects[0].phase).toBe('executing');
    shiftClock(ws, -HOUR);
    ws.openGate();
    expect((await run).exitCode).toBe(0);
  });
});
