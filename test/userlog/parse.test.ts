import fs from 'node:fs';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { parseUserLog, tailUserLog, UserLogParser, UserLogReader } from '../../dist/userlog/index.js';
import { jsonLines, read, root, test } from '../support/workspace.ts';

const ours = `${root}/fixtures/userlogs`;
const scenario = (name) => parseUserLog(read(`${ours}/${name}.log`)).filter(({ code }) => code !== 6 && code !== 40);
const logsIn = (dir) => fs.readdirSync(dir).filter((name) => name.endsWith('.log') && !/xml|json/.test(name));

function expectSameInPieces(file) {
  const bytes = fs.readFileSync(file);
  const whole = parseUserLog(bytes.toString());
  const dribbled = new UserLogParser();
  expect([...bytes].flatMap((byte) => dribbled.push(Uint8Array.of(byte)))).toEqual(whole);
  const json = JSON.stringify(whole);
  for (let cut = 0; cut <= Math.min(bytes.length, 8000); cut += 1) {
    const parser = new UserLogParser();
    if (JSON.stringify([...parser.push(bytes.subarray(0, cut)), ...parser.push(bytes.subarray(cut))]) !== json)
      expect.fail(`differs when cut at ${cut}`);
  }
  return whole;
}

test.for(logsIn(ours))('%s has an event for each header, however it is cut', (name) => {
  const codes = [...read(`${ours}/${name}`).matchAll(/^(\d{3}) \(/gm)].map(([, code]) => Number(code));
  expect(expectSameInPieces(`${ours}/${name}`).map(({ code }) => code)).toEqual(codes);
});

test('exit codes, signals, holds and reasons are read', () => {
  expect(scenario('exit-3').at(-1)).toMatchObject({ code: 5, returnValue: 3, usage: { remoteUserCpu: 0 } });
  expect(scenario('signal-segv').at(-1)).toMatchObject({ code: 5, signal: 11 });
  expect(scenario('hold-missing-executable').find(({ code }) => code === 12)).toMatchObject({
    holdCode: 6,
    holdSubcode: 2,
    reason: expect.stringContaining('No such file'),
  });
  expect(scenario('rm-idle').at(-1).reason).toContain('condor_rm');
});

test('every form of time stamp is read', () => {
  const timeOf = (stamp) => parseUserLog(`001 (012.-01.000) ${stamp} Job executing on host: <h>\r\n...\r\n`)[0].time;
  expect(timeOf('2026-03-04 05:06:07.250Z').toISOString()).toBe('2026-03-04T05:06:07.250Z');
  expect(timeOf('2026-03-04 05:06:07')).toEqual(new Date(2026, 2, 4, 5, 6, 7));
  expect([timeOf('12/31 23:59:58').getMonth(), timeOf('12/31 23:59:58') - Date.now() < 86_400_000]).toEqual([11, true]);
});

test('usage, memory and the host are read, and absent details are absent', () => {
  const events = parseUserLog(
    read(`${ours}/transfer-success.log`).replace('Usr 0 00:00:00, Sys 0 00:00:00', 'Usr 1 02:03:04, Sys 0 00:01:09'),
  );
  const job = { cluster: 246, proc: 0, subproc: 0, time: expect.any(Date) };
  const usage = { remoteUserCpu: 93_784, remoteSysCpu: 69, bytesSent: 2, bytesReceived: 21 };
  expect(events.filter(({ code }) => code !== 40)).toStrictEqual([
    { ...job, code: 0 },
    { ...job, code: 1, host: 'slot2@vm' },
    { ...job, code: 6, memoryMb: 5 },
    { ...job, code: 5, returnValue: 0, usage, memoryMb: 5 },
  ]);
});

test('a reason outside ASCII survives a cut anywhere, in bytes or in a string', ({ ws }) => {
  const reason = 'nincs ilyen fájl: 😀 voilà';
  const held = `012 (1.0.0) 2026-01-01 00:00:00 Job was held.\r\n\t${reason}\r\n\tCode 6 Subcode 2\r\n...\r\n`;
  const text = `\ufeff${held}${held}`;
  const whole = expectSameInPieces(ws.write('log', text));
  expect(whole).toMatchObject([1, 2].map(() => ({ reason, holdCode: 6 })));
  const parser = new UserLogParser();
  expect(text.split('').flatMap((unit) => parser.push(unit))).toEqual(whole);
});

test('the caller may reuse the buffer that it pushed', () => {
  const bytes = fs.readFileSync(`${ours}/vacate-rerun.log`);
  const [parser, buffer] = [new UserLogParser(), Buffer.alloc(100)];
  const events = [];
  for (let at = 0; at < bytes.length; at += buffer.length)
    events.push(...parser.push(buffer.subarray(0, bytes.copy(buffer, 0, at))));
  expect(events).toEqual(parseUserLog(bytes.toString()));
});

test('an event that a crash cut short is dropped, and an unknown one is passed on', () => {
  const text =
    '005 (1.0.0) 2026-01-01 00:00:00 Job terminated.\n\t(1) Normal termination (return value 0)\n099 (1.0.0) 2026-01-01 00:00:01 New\n...\n';
  expect(parseUserLog(text).map(({ code }) => code)).toEqual([99]);
});

test.for(['XML', 'JSON'])('a log in %s is refused by name', (format) => {
  expect(() => parseUserLog(read(`${ours}/format-${format.toLowerCase()}.log`))).toThrow(format);
});

test('a reader gives only new events, through a missing, empty and truncated log', ({ ws }) => {
  const [file, text] = [`${ws.dir}/log`, read(`${ours}/success.log`)];
  const reader = new UserLogReader(file);
  const after = (content, flag) => {
    fs.writeFileSync(file, content, { flag });
    return reader.read();
  };
  expect([reader.read(), after('', 'w')]).toEqual([[], []]);
  expect(after(text.slice(0, -5), 'a')).toEqual(parseUserLog(text).slice(0, -1));
  expect(after(text.slice(-5), 'a')).toMatchObject([{ code: 5 }]);
  expect(after(read(`${ours}/rm-idle.log`), 'w')).toMatchObject([{ code: 0 }, { code: 9 }]);
});

test('inodes that a double cannot tell apart are different files, yet a stored number still matches', ({ ws }) => {
  const text = read(`${ours}/rm-idle.log`);
  const file = ws.write('log', text);
  let ino = 2n ** 57n + 1n;
  const fstat = fs.fstatSync;
  const spy = vi
    .spyOn(fs, 'fstatSync')
    .mockImplementation((fd, options) => ({ ...fstat(fd, options), ino: options?.bigint ? ino : Number(ino) }));
  onTestFinished(() => spy.mockRestore());
  const readerAtEnd = (inode) => new UserLogReader(file, { inode, offset: text.length });
  const reader = readerAtEnd(Number(ino));
  expect([reader, readerAtEnd(ino), readerAtEnd(ino + 1n)].map((each) => each.read().length)).toEqual([0, 0, 2]);
  ino += 1n;
  expect([reader.read().length, reader.read().length]).toEqual([2, 0]);
});

test('the tailer follows a log that appears later, until its signal aborts', async ({ ws }) => {
  const stop = new AbortController();
  const events = tailUserLog(`${ws.dir}/log`, { signal: stop.signal });
  const first = events.next();
  ws.write('log', read(`${ours}/rm-idle.log`));
  expect([(await first).value.code, (await events.next()).value.code]).toEqual([0, 9]);
  stop.abort();
  await expect(events.next()).rejects.toMatchObject({ code: 'ABORTED' });
});

// USERLOG_CORPUS names a folder of logs, each with an .expected.jsonl of what HTCondor's own reader makes of it.
const corpus = process.env.USERLOG_CORPUS;
describe.skipIf(!corpus)('a corpus of other logs', () => {
  test.for(corpus ? logsIn(corpus) : ['(USERLOG_CORPUS is not set)'])('%s reads as HTCondor reads it', (name) => {
    const pad = (...numbers) => numbers.map((n) => String(n).padStart(2, '0'));
    const events = expectSameInPieces(`${corpus}/${name}`).map(({ time, usage, ...event }) => ({
      ...event,
      ...usage,
      holdReason: event.reason,
      time: `${pad(time.getMonth() + 1, time.getDate()).join('-')} ${pad(time.getHours(), time.getMinutes(), time.getSeconds()).join(':')}`,
    }));
    expect(events).toMatchObject(jsonLines(read(`${corpus}/${name.replace(/log$/, 'expected.jsonl')}`)));
  });
});
