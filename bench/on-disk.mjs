// The rows that need neither a pool nor a big instance.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserLogReader } from 'dcapi/userlog';
import { entriesOf, inInstance, processAll, trivial, withMaster } from './instances.mjs';
import { bindings, inFolder, inTurns, NO_BINDINGS, perSecond, seconds, sized, spelled, times } from './measure.mjs';

const root = path.dirname(import.meta.dirname);

export const rows = {
  async deliver() {
    const count = sized(1000);
    const { ours } = await inTurns(3, {
      ours: () =>
        inInstance('local', async (dir) => {
          await withMaster(dir, async (first) => {
            await first.submit(times(count, trivial));
            // Nobody looks at the units, so every verdict is still to be made.
            while ((await first.setup()).queued > 0) await sleep(200);
          });
          return seconds(() => withMaster(dir, (master) => processAll(master, count)));
        }),
    });
    return [
      `Deliver ${spelled(count)} finished results`,
      'a new master, with no verdict yet journaled',
      perSecond(count, ours),
      count / ours >= 2000,
    ];
  },

  parse: () =>
    inFolder(async (dir) => {
      const job = fs.readFileSync(`${root}/fixtures/userlogs/transfer-success.log`, 'utf8');
      const minute = (n) => new Date(1.7e12 + n * 1000).toISOString().slice(0, 19).replace('T', ' ');
      const text = times(Math.ceil(sized(20e6) / job.length), (n) =>
        job.replace(/^(\d{3}) \(\d+(\S+) \S+ \S+/gm, `$1 (${1000 + n}$2 ${minute(n)}`),
      ).join('');
      const count = text.match(/^\.\.\.$/gm).length;
      fs.writeFileSync(`${dir}/log`, text);
      const { ours, python } = await inTurns(3, {
        ours: () =>
          seconds(() => {
            if (new UserLogReader(`${dir}/log`).read().length !== count) throw new Error('events are missing');
          }),
        python: () => bindings('parse', `${dir}/log`, String(count)),
      });
      if (!python) return ['Parse a 20 MB user log', NO_BINDINGS, `${perSecond(count, ours)}`, undefined];
      return [
        'Parse a 20 MB user log',
        `events ${perSecond(count, ours)}; JobEventLog ${perSecond(count, python)}`,
        `${(python / ours).toFixed(1)} times as fast`,
        python / ours >= 25,
      ];
    }),

  sharing: () =>
    inInstance('local', async (dir) => {
      const [count, size] = [sized(10_000), 50e6];
      for (const name of ['program', 'data']) fs.writeFileSync(`${dir}/${name}`, randomBytes(size), { mode: 0o755 });
      const spec = {
        executable: `./${path.relative('.', dir)}/program`,
        inputs: { data: { path: `${dir}/data`, mode: 'link' } },
      };
      const took = await seconds(() =>
        withMaster(dir, async (master) => {
          for (let n = 0; n < count; n += 1) await master.create(spec);
        }),
      );
      const files = (await entriesOf(dir)).filter(({ isFile }) => isFile);
      const sizes = new Map(files.map(({ inode, bytes }) => [inode, bytes]));
      const total = [...sizes.values()].reduce((sum, bytes) => sum + bytes, 0);
      return [
        `${spelled(count)} units, a 50 MB executable and a 50 MB linked input`,
        `created at ${perSecond(count, took)}`,
        `${Math.round(total / 1e6)} MB in the instance's files`,
        // One snapshot of the executable, none of the input, and the records.
        total < 2 * size,
      ];
    }),
};
