import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { expect } from 'vitest';
import { random } from '../soak/random.mjs';
import { note, notes, slow, stdoutOf } from '../support/jobs.ts';
import { withOwnPool } from '../support/own-pool.ts';
import { isAlive, poll, read } from '../support/workspace.ts';

const test = withOwnPool();
const queue = async () => (await execa('condor_q', ['-af', 'ClusterId'], { reject: false })).stdout;

/** Row 2 fails once, and row 3 is held until it has its second step of memory. */
async function submitCampaign(ws) {
  ws.configure('Supervisor = yes');
  ws.script(
    'map',
    `if [ $1 = 2 ] && mkdir ${ws.outside}/failed; then exit 1; fi
     if [ $1 = 3 ] && grep -q '^RequestMemory = 100$' "$_CONDOR_JOB_AD"; then sleep 600; fi
     ${ws.atGate}; echo $1 >part; ${note(ws, 'map $1')}`,
  );
  const policy = [
    '--condor',
    'periodic_hold=JobStatus == 2 && RequestMemory < 200 && Row == 3',
    '--condor',
    '+Row={n}',
  ];
  const map = ['--tag', 'map', '--grid', 'n=1..6', '--retries', '1', '--memory', '100MB,200MB', '--out', 'part'];
  const merge = ['--tag', 'merge', '--after', 'map', '--gather', 'parts', '--notify', `cat >>${ws.outside}/told`];
  for (const args of [
    [...map, ...policy, '--', './map', '{n}'],
    [...merge, '--', 'sh', '-c', `cat parts/*/part; ${note(ws, 'merge')}`],
  ])
    expect(await ws.dcapi(['submit', ...args])).toMatchObject({ exitCode: 0 });
}

async function expectItDone(ws, master) {
  await poll(() => read(`${ws.outside}/told`)).toContain('The campaign merge has ended: 1 ok.');
  await poll(queue).toBe('');
  expect(notes(ws)).toEqual([...[1, 2, 3, 4, 5, 6].map((n) => `map ${n}`), 'merge']);
  const statuses = await master.statuses();
  expect(statuses.map(({ attempt }) => attempt)).toEqual([1, 2, 2, 1, 1, 1, 1]);
  expect(stdoutOf(statuses.at(-1))).toBe('1\n2\n3\n4\n5\n6\n');
}

test('a map and its merge finish unattended, although the supervisor is killed again and again', async ({
  ws,
  master,
}) => {
  await submitCampaign(ws);
  ws.openGate();
  const next = random(1);
  let kills = 0;
  while (kills < 4 && !notes(ws).includes('merge')) {
    await sleep(next() * 1500);
    const pid = Number((await master.supervisor()).process?.match(/\d+/)[0]);
    if (pid && isAlive(pid) && process.kill(pid, 'SIGKILL')) kills += 1;
  }
  expect(kills).toBeGreaterThan(0);
  await expectItDone(ws, master);
});

test.skipIf(!slow)('they also finish when the pool is restarted', async ({ ws, master }) => {
  await submitCampaign(ws);
  await poll(async () => (await master.supervisor()).state).toBe('running');
  const { process: before } = await master.supervisor();
  await execa('condor_restart', ['-fast']);
  await poll(async () => [null, before].includes((await master.supervisor()).process)).toBe(false);
  ws.openGate();
  await expectItDone(ws, master);
});

test('a supervisor leaves while a merge is blocked, and a retry brings one back', async ({ ws, master }) => {
  ws.configure('Supervisor = yes');
  await ws.dcapi(['submit', '--tag', 'map', '--', 'test', '-e', ws.gate]);
  await ws.dcapi(['submit', '--tag', 'merge', '--after', 'map', '--', 'sh', '-c', note(ws, 'merge')]);
  await poll(queue).toBe('');
  expect(await master.statuses({ tag: 'merge' })).toMatchObject([{ phase: 'waiting', blocked: true }]);
  ws.openGate();
  await ws.dcapi(['retry', '--failed']);
  await poll(() => notes(ws)).toEqual(['merge']);
  await poll(queue).toBe('');
});
