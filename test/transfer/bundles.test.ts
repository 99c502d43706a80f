import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { editScript, submitBundle } from '../support/bundles.ts';
import { runAll, settle, stdoutOf } from '../support/jobs.ts';
import { sh, test } from '../support/workspace.ts';

describe.concurrent('a bundle with file transfer', () => {
  test('has members that fill the disk, and their siblings succeed', async ({ ws, master }) => {
    await master.submit([sh('true', { resources: { memory: '4TB' } })]);
    const mount = `mkdir _dcapi_work _dcapi_relay && mount -t tmpfs -o size=4m none _dcapi_work &&
      mkdir _dcapi_work/_dcapi_own && mount --bind _dcapi_work/_dcapi_own _dcapi_relay || exit`;
    editScript(ws, 'launcher', (text) => text.replace('\n', () => `\n${mount}\n`));
    const fill = 'head -c 8M /dev/zero';
    const sibling = sh('head -c 1M /dev/zero >out && echo fine', { outputs: ['out'] });
    const villains = [
      sh(`${fill} >junk`),
      sh(fill),
      sh(`${fill} >out`, { outputs: ['out'] }),
      sh(`${fill} >junk; kill -9 0`),
      sh(`${fill}; kill -9 0`),
      sh(`${fill} >dc_clientlog.txt`),
    ];
    const statuses = await settle(
      await submitBundle(master, [sibling, ...villains.flatMap((each) => [each, sibling])]),
    );
    expect(statuses.map(({ result }, n) => (n % 2 ? result.ok : stdoutOf(statuses[n])))).toEqual([
      'fine\n',
      ...villains.flatMap(() => [false, 'fine\n']),
    ]);
    expect(new Set(statuses.map(({ jobId }) => jobId)).size).toBe(1);
  });

  test('brings back an output that is larger than one upload', async ({ master }) => {
    const spec = sh('head -c 20M /dev/zero >out', { outputs: ['out'], bundle: 2 });
    const statuses = await runAll(master, [spec, spec]);
    expect(statuses.map(({ result }) => fs.statSync(result.outputs.out).size)).toEqual([20 << 20, 20 << 20]);
  });
});
