import { expect } from 'vitest';
import { clientSettings } from '../../dist/config/client-settings.js';
import { Config } from '../../dist/config/config.js';
import { KEYS } from '../../dist/config/keys.js';
import { read, root, sh, test } from '../support/workspace.ts';

const parse = (ws, text) => new Config({ config: ws.write('x.conf', text) });

test.for(['A;B # c', '"quoted"', "'", 'back\\slash\\', 'true', 'null', 'a=b', '100%', '[x]', ''])(
  'the value %j stays as written',
  (value, { ws }) => {
    expect(parse(ws, `[Master]\nSome key = ${value}\n`).get('Some key')).toBe(value);
  },
);

test('a BOM, CRLF, blanks and other letter case change nothing', ({ ws }) => {
  const config = parse(
    ws,
    '\ufeff# c\r\n\r\n [MASTER] \r\nbackend=LOCAL \r\n\tSubmitRetry = 1 \r\n[client-App.v2]\r\nLEAVEFILES = Yes\t\r\n',
  );
  expect([
    config.setting('Backend'),
    config.setting('SubmitRetry'),
    config.setting('LeaveFiles', 'App.v2'),
    config.warnings,
  ]).toEqual(['local', 1, true, []]);
});

test('keys that stand before any group count as [Master]', ({ ws }) => {
  const config = parse(ws, 'Backend = local\nN = 1\nM = 1\nClient-a = x\n[Client-a]\nK = 3\n[Master]\nM = 2\n');
  expect([config.setting('Backend'), config.warnings]).toEqual(['local', []]);
  expect(['N', 'M', 'K', 'Client-a'].map((key) => config.get(key, 'a'))).toEqual(['1', '2', '3', 'x']);
});

test.for(['a.b', 'a\\.b', '"q"', 'a;b#c', 'k[hu', '__proto__', '7', '1:x', '%41', 'a\u2028b'])(
  '%j is an ordinary name for a key or a client',
  (name, { ws }) => {
    const config = parse(ws, `[Client-${name}]\n${name} = ${name}\n${name}[] = list\n`);
    expect([config.get(name, name), config.get(`${name}[]`, name), config.get(name)]).toEqual([
      name,
      'list',
      undefined,
    ]);
  },
);

test('the last duplicate wins across spellings of a group and a key', ({ ws }) => {
  const text = '[Master]\nMaxQueued = 1\n[master]\nmaxqueued = 2\n[Master]\nMaxQueued = 3\n';
  expect(parse(ws, text).setting('MaxQueued')).toBe(3);
});

test('each client falls back to [Master] by itself, and the last duplicate wins', ({ ws }) => {
  const config = parse(ws, '[Master]\nN = 1\n[Client-a]\nN = 2\n[Master]\nN = 3 kb\nOn = on\n');
  expect([
    config.getNumber('N', 'a'),
    config.getNumber('N', 'b'),
    config.getBoolean('On', 'a'),
    config.get('none'),
  ]).toEqual([2, 3072, true, undefined]);
  expect(() => config.getNumber('On')).toThrow(/x\.conf:7: On must be a number/);
});

test.for([
  ['[Master]\nSubmitRetry = many', /x\.conf:2: SubmitRetry must be a whole number/],
  ['[Master]\n\njust words', /x\.conf:3: expected/],
  ['Backend = slurm\nBackend = local', /x\.conf:1: Backend must be/],
  ['# c\r\n\r\n= value', /x\.conf:3: expected/],
  ['[Master] # text', /x\.conf:1: expected/],
  ['[Master]\n[a] = b', /x\.conf:2: expected/],
  ['[Master]\n[]', /x\.conf:2: expected/],
  ['[Master]\nA = \0', /x\.conf:2: this line is not UTF-8/],
  ['[Master]\nBackend = slurm', /x\.conf:2: Backend must be condor or local/],
  ['[Master]\nInstanceUUID = ../up', /x\.conf:2: InstanceUUID/],
  ['[Master]\nWorkingDirectory = /data  # checked', /x\.conf:2: .*a comment would be part/],
  ['[Master]\nWorkingDirectory = "/data"', /x\.conf:2: .*quotes would be part/],
  ['[Master', /x\.conf:1/],
])('%j is an error with file and line', ([text, message], { ws }) => {
  expect(() => parse(ws, text)).toThrow(message);
});

test('a near miss of a key or an option is reported', ({ ws }) => {
  expect(parse(ws, '[Master]\nWorkingDirectroy = x\nSeed = 1').warnings).toEqual([
    expect.stringMatching(/:2: .*Did you mean WorkingDirectory/),
  ]);
  expect(() => new Config({ bakend: 'local' })).toThrow('Did you mean backend?');
});

test('the example documents every key, with its default', ({ ws }) => {
  const text = read(`${root}/dcapi.conf.example`);
  const [plain, full] = [parse(ws, text), parse(ws, text.replace(/^#(?=\w+ = )/gm, ''))];
  expect([plain.warnings, full.warnings, plain.getNumber('Seed')]).toEqual([[], [], 42]);
  for (const [key, { fallback }] of Object.entries(KEYS)) {
    expect(full.get(key, 'worker'), key).toBeDefined();
    if (fallback !== undefined) expect(full.setting(key), key).toBe(fallback);
  }
  expect(clientSettings(full, 'worker').renamed).toEqual({});
});

test('LogLevel and LogFile give the master a log', async ({ ws }) => {
  ws.configure('LogLevel = info\nLogFile = master.log');
  await (await ws.open()).submit([sh('true')]);
  expect(read(`${ws.dir}/master.log`)).toMatch(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d \[Info\] Submitted test_/);
});
