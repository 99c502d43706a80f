// The rows that need a real pool.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Master } from 'dcapi';
import { execa } from 'execa';
import { bindings, inFolder, inTurns, median, NO_BINDINGS, perSecond, seconds, times } from './measure.mjs';

const open = (workingDirectory) => Master.open({ workingDirectory, backend: 'condor', instanceUUID: 'bench' });
const trivial = (n) => ({ executable: '/bin/true', args: [String(n)] });
// No slot has this much, so these jobs stay queued and take no CPU from what is measured.
const unmatched = (n) => ({ ...trivial(n), resources: { memory: 4_194_304 } });

/** As a script would: a directory, a log and output files for each job. */
async function bareSubmit(dir, from, count, more) {
  for (let n = from; n < from + count; n += 1) fs.mkdirSync(`${dir}/${n}`);
  const commands =
    'executable = /bin/true\narguments = $(n)\nlog = log\noutput = out\nerror = err\nshould_transfer_files = NO\ntransfer_executable = false';
  const input = `${commands}\ninitialdir = ${dir}/$(n)\n${more}\nqueue n in (${times(count, (n) => from + n).join(' ')})\n`;
  await execa('condor_submit', ['-terse', '-'], { input });
}

function withEmptyQueue(work) {
  return inFolder(async (dir) => {
    try {
      return await work(dir);
    } finally {
      await execa('condor_rm', ['-all'], { reject: false });
      while ((await execa('condor_q', ['-af', 'ProcId'])).stdout) await sleep(200);
    }
  });
}

async function withMaster(dir, work) {
  const master = await open(dir);
  try {
    return await work(master);
  } finally {
    await master.close();
  }
}

export const rows = {
  async submit() {
    const { ours, bare, python } = await inTurns(7, {
      bare: () =>
        withEmptyQueue((dir) =>
          seconds(async () => {
            for (const from of [0, 500]) await bareSubmit(dir, from, 500, 'request_memory = 4194304');
          }),
        ),
      ours: () =>
        withEmptyQueue((dir) => seconds(() => withMaster(dir, (master) => master.submit(times(1000, unmatched))))),
      python: () => withEmptyQueue((dir) => bindings('submit', dir, '1000')),
    });
    const theirs = python ? `bindings ${perSecond(1000, python)}` : NO_BINDINGS;
    return [
      'Create and submit 1,000 units',
      `${perSecond(1000, ours)}; bare condor_submit ${perSecond(1000, bare)}; ${theirs}`,
      `${(ours / bare).toFixed(2)} times the bare time`,
      ours / bare <= 1.6,
    ];
  },

  async turnaround() {
    const { ours, bare } = await inTurns(9, {
      bare: () =>
        withEmptyQueue((dir) =>
          seconds(async () => {
            await bareSubmit(dir, 0, 200, `log = ${dir}/all.log`);
            await execa('condor_wait', [`${dir}/all.log`]);
          }),
        ),
      ours: () =>
        withEmptyQueue((dir) =>
          seconds(() =>
            withMaster(dir, (master) => master.submit(times(200, trivial)).then(() => master.process({ result() {} }))),
          ),
        ),
    });
    return [
      '200 trivial units, submit to last result',
      `${ours.toFixed(1)} s; bare HTCondor ${bare.toFixed(1)} s`,
      `${(ours / bare).toFixed(2)} times`,
      ours / bare <= 1.1,
    ];
  },

  async latency() {
    const delays = [];
    await withEmptyQueue((dir) =>
      withMaster(dir, async (master) => {
        await master.submit(times(100, (n) => ({ executable: '/bin/sleep', args: [String(0.3 + (n % 7) / 10)] })));
        await master.process({
          result: (unit) => delays.push(Date.now() - fs.statSync(`${unit.dir}/_dcapi_internal_log.txt`).mtimeMs),
        });
      }),
    );
    return [
      'Terminate event to handler',
      `slowest of 100: ${Math.round(Math.max(...delays))} ms`,
      `median ${median(delays).toFixed(0)} ms`,
      median(delays) <= 25,
    ];
  },

  async idle() {
    const code = `
      import fs from 'node:fs';
      import { setTimeout as sleep } from 'node:timers/promises';
      import { Master } from 'dcapi';
      const master = await Master.open({ workingDirectory: process.argv[1], instanceUUID: 'bench' });
      const ticks = () => fs.readFileSync('/proc/self/stat', 'utf8').split(') ')[1].split(' ').slice(11, 15).reduce((a, b) => a + Number(b), 0);
      master.process({ result() {}, message() {} }).catch(() => {});
      await sleep(20_000);
      const before = ticks();
      await sleep(300_000);
      console.log((ticks() - before) / 300);
      await master.close();`;
    const percent = await withEmptyQueue(async (dir) => {
      await withMaster(dir, (master) => master.submit(times(10_000, unmatched)));
      return Number(
        (await execa(process.execPath, ['--input-type=module', '-e', code, dir], { cwd: import.meta.dirname })).stdout,
      );
    });
    return [
      'Idle master, 10,000 queued units',
      'over 300 s, which hold one comparison with the queue',
      `${percent.toFixed(1)}% of a core`,
      percent < 2,
    ];
  },
};
