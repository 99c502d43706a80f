import fc from 'fast-check';
import { expect } from 'vitest';
import { drain, read, test } from '../support/workspace.ts';

const PIECES = [
  ...'\'"\\ \t$(){}[]#;,=%*?~`|&<>-aZ0é漢😀\x01\x1f\x7f',
  '$$',
  '$(',
  '$$(',
  '$(DOLLAR)',
  '$ENV(HOME)',
  '$$([1+1])',
  '$(Step)',
  'queue',
  "''",
  '""',
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 8 }).map((pieces) => pieces.join(''));

test('600 random arguments and 300 variables arrive byte for byte', async ({ master }) => {
  const samples = fc.sample(fc.array(text, { minLength: 60, maxLength: 60 }), { seed: 20_27, numRuns: 15 });
  const names = Array.from({ length: 20 }, (_, n) => `V${n}`);
  const script = `printf '%s\\0' "$@" ${names.map((name) => `"$${name}"`).join(' ')}`;
  const units = await master.submit(
    samples.map((words) => ({
      executable: '/bin/sh',
      args: ['-c', script, 'sh', ...words.slice(0, 40)],
      env: Object.fromEntries(names.map((name, n) => [name, words[40 + n]])),
      tag: words[0],
    })),
  );
  await drain(master);
  for (const [index, unit] of units.entries()) {
    expect(
      read((await unit.status()).result.stdout)
        .split('\0')
        .slice(0, -1),
    ).toEqual(samples[index]);
  }
});

test('odd names of files and of the working directory arrive too', async ({ ws }) => {
  const master = await ws.open({ workingDirectory: `${ws.dir}/it's a "dir" $(x) #1 é` });
  const names = ['two words', '-dash', 'é#;=*', '$HOME', '\'"', '__proto__'];
  const [unit] = await master.submit([
    {
      executable: ws.script('my $program', 'for name; do cp "./$name" "./$name.out"; done'),
      args: names,
      inputs: Object.fromEntries(names.map((name) => [name, { text: name }])),
      outputs: names.map((name) => `${name}.out`),
    },
  ]);
  const status = await unit.wait();
  expect(status).toMatchObject({ reason: null, result: { ok: true } });
  expect(Object.values(status.result.outputs).map(read)).toEqual(names);
});
