import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { describe, expect } from 'vitest';
import { contentsOf, runAll, stdoutOf } from '../support/jobs.ts';
import { read, sh, test } from '../support/workspace.ts';

const find = (name) => spawnSync('sh', ['-c', `command -v ${name}`], { encoding: 'utf8' }).stdout.trim();

// /bin/sh is dash on Debian, bash on Red Hat and busybox on Alpine.
describe.concurrent.for([
  ['dash', ''],
  ['bash', '--posix'],
  ['busybox', 'sh'],
])('the launcher under %s', ([shell, option]) => {
  test.skipIf(!find(shell))(
    'lays out a project, hands back outputs and tells how jobs ended',
    async ({ ws, master }) => {
      await runAll(master, [sh('true')]);
      const scripts = `${ws.dir}/.dcapi-test/scripts`;
      const launcher = `${scripts}/${fs.readdirSync(scripts).find((name) => name.includes('launcher'))}`;
      fs.writeFileSync(launcher, read(launcher).replace('#!/bin/sh', `#!${find(shell)} ${option}`));

      ws.write('project/data/in', 'given\n');
      const script = '(sleep 40; echo late >out/a.txt) & cat data/in text >out/a.txt; ln -s a.txt out/b.txt; echo said';
      const [made, exited, killed] = await runAll(master, [
        sh(script, { project: `${ws.dir}/project`, inputs: { text: { text: 'text\n' } }, outputs: ['out/*.txt'] }),
        sh('exit 137'),
        sh('kill -9 $$'),
      ]);
      expect([stdoutOf(made), contentsOf(`${made.dir}/out`)]).toEqual([
        'said\n',
        { 'a.txt': 'given\ntext\n', 'b.txt': 'given\ntext\n' },
      ]);
      expect([made.result, exited.result, killed.result]).toMatchObject([
        { ok: true },
        { exitCode: 137 },
        { signal: 9 },
      ]);
    },
  );
});
