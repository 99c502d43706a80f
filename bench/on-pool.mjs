// The rows that need a real pool.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { DCAPI, timeNode } from './commands.mjs';
import { entriesRow, finishUnits, inInstance, processAll, trivial, withMaster } from './instances.mjs';
import {
  bindings,
  inFolder,
  inTurns,
  median,
  NO_BINDINGS,
  perSecond,
  seconds,
  sized,
  spelled,
  times,
} from './measure.mjs';

// No slot has this much, so these jobs stay queued and take no CPU from what is measured.
const TOO_MUCH_MEMORY = 4_194_304;
const unmatched = (n) => ({ ...trivial(n), resources: { memory: TOO_MUCH_MEMORY } });

/** As a script would: a directory, a log and output files for each job. */
async function bareSubmit(dir, from, count, more) {
  for (let n = from; n < from + count; n += 1) fs.mkdirSync(`${dir}/${n}`);
  const commands =
    'executable = /bin/true\narguments = $(n)\nlog = log\noutput = out\nerror = err\nshould_transfer_files = NO\ntransfer_executable = false';
  const input = `${commands}\ninitialdir = ${dir}/$(n)\n${more}\nqueue n in (${times(count, (n) => from + n).join(' ')})\n`;
  await execa('condor_submit', ['-terse', '-'], { input });
}

function withEmptyQueue(work) {
  return inInstance('condor', async (dir) => {
    try {
      return await work(dir);
    } finally {
      await execa('condor_rm', ['-all'], { reject: false });
      while ((await execa('condor_q', ['-af', 'ProcId'])).stdout) await sleep(200);
    }
  });
}

/** The seconds that `dcapi COMMAND --each` takes for a table of trivial rows. */
function timeSweep(dir, count, command, ...options) {
  fs.writeFileSync(`${dir}/rows.csv`, `n\n${times(count, String).join('\n')}\n`);
  return timeNode(dir, [DCAPI, command, '--json', '--each', 'rows.csv', ...options, '--', '/bin/true', '{n}'], count);
}

/** Writes a project of small files, 50 to a folder, and gives its path. */
function writeProject(dir, count) {
  for (let n = 0; n < count; n += 1) {
    const folder = `${dir}/package${Math.floor(n / 50)}`;
    fs.mkdirSync(folder, { recursive: true });
    fs.writeFileSync(`${folder}/module${n}.py`, `value = ${n}\n`.repeat(100));
  }
  return dir;
}

/** Submits jobs that end one by one. `follow` calls its second argument with a unit as soon as it learns of its end. */
function delaysOf(count, follow) {
  return withEmptyQueue(async (dir) => {
    const specs = times(count, (n) => ({ executable: '/bin/sleep', args: [String(0.3 + (n % 7) / 10)] }));
    await withMaster(dir, (master) => master.submit(specs));
    const delays = [];
    await follow(dir, (unit) =>
      delays.push(
        performance.timeOrigin + performance.now() - fs.statSync(`${unit.dir}/_dcapi_internal_log.txt`).mtimeMs,
      ),
    );
    return delays;
  });
}

export const rows = {
  async submit() {
    const count = sized(1000);
    const { bare, python, ...ours } = await inTurns(3, {
      bare: () =>
        withEmptyQueue((dir) =>
          seconds(async () => {
            for (let from = 0; from < count; from += 500)
              await bareSubmit(dir, from, Math.min(500, count - from), `request_memory = ${TOO_MUCH_MEMORY}`);
          }),
        ),
      library: () =>
        withEmptyQueue((dir) => seconds(() => withMaster(dir, (master) => master.submit(times(count, unmatched))))),
      '`dcapi submit --each`': () =>
        withEmptyQueue((dir) => timeSweep(dir, count, 'submit', '--memory', String(TOO_MUCH_MEMORY))),
      python: () => withEmptyQueue((dir) => bindings('submit', dir, String(count))),
    });
    const theirs = python ? `bindings ${perSecond(count, python)}` : NO_BINDINGS;
    return Object.entries(ours).map(([way, took]) => [
      `Create and submit ${spelled(count)} units, ${way}`,
      `${perSecond(count, took)}; bare condor_submit ${perSecond(count, bare)}; ${theirs}`,
      `${(took / bare).toFixed(2)} times the bare time`,
      took / bare <= 1.6,
    ]);
  },

  async project() {
    const [count, files] = [sized(1000), sized(2000)];
    const project = await inFolder((dir) => writeProject(dir, files));
    const ways = {
      library: (dir, more) => {
        const specs = times(count, (n) => ({ ...unmatched(n), ...more }));
        return seconds(() => withMaster(dir, (master) => master.submit(specs)));
      },
      '`dcapi submit --each`': (dir, more) =>
        timeSweep(dir, count, 'submit', '--memory', String(TOO_MUCH_MEMORY), ...(more ? ['--project', project] : [])),
    };
    const results = [];
    for (const [way, submit] of Object.entries(ways)) {
      const { plain, ours } = await inTurns(9, {
        plain: () => withEmptyQueue((dir) => submit(dir)),
        ours: () => withEmptyQueue((dir) => submit(dir, { project })),
      });
      results.push([
        `Submit ${spelled(count)} rows with a project of ${spelled(files)} files, ${way}`,
        `${ours.toFixed(2)} s; without a project ${plain.toFixed(2)} s`,
        `${(ours / plain).toFixed(2)} times`,
        ours / plain <= 1.2,
      ]);
    }
    return results;
  },

  async turnaround() {
    const count = sized(200);
    const { bare, ...ours } = await inTurns(3, {
      bare: () =>
        withEmptyQueue((dir) =>
          seconds(async () => {
            await bareSubmit(dir, 0, count, `log = ${dir}/all.log`);
            await execa('condor_wait', [`${dir}/all.log`]);
          }),
        ),
      library: () =>
        withEmptyQueue((dir) =>
          seconds(() =>
            withMaster(dir, (master) => master.submit(times(count, trivial)).then(() => processAll(master, count))),
          ),
        ),
      '`dcapi run --each`': () => withEmptyQueue((dir) => timeSweep(dir, count, 'run')),
    });
    return Object.entries(ours).map(([way, took]) => [
      `${count} trivial units, submit to last result, ${way}`,
      `${took.toFixed(1)} s; bare HTCondor ${bare.toFixed(1)} s`,
      `${(took / bare).toFixed(2)} times`,
      took / bare <= 1.15,
    ]);
  },

  async latency() {
    const count = sized(100);
    const delays = {
      handler: await delaysOf(count, (dir, ended) => withMaster(dir, (master) => master.process({ result: ended }))),
      '`dcapi watch`': await delaysOf(count, async (dir, ended) => {
        const watch = execa(process.execPath, [DCAPI, 'watch', '--json'], { cwd: dir, reject: false });
        let seen = 0;
        for await (const line of watch) {
          const status = JSON.parse(line);
          if (status.state !== 'finished') continue;
          ended(status);
          seen += 1;
          if (seen === count) watch.kill('SIGINT');
        }
        if (seen !== count) throw new Error(`dcapi watch showed ${seen} ends of ${count}`);
      }),
    };
    return Object.entries(delays).map(([way, values]) => [
      `Terminate event to ${way}`,
      `slowest of ${count}: ${Math.round(Math.max(...values))} ms`,
      `median ${median(values).toFixed(1)} ms`,
      median(values) <= 5,
    ]);
  },

  'pool-entries': () =>
    withEmptyQueue(async (dir) => {
      const count = sized(500);
      await finishUnits(dir, count);
      return entriesRow('pool', dir, count);
    }),
};
