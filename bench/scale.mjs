// scale.mjs DIR COUNT STEP: one step on an instance of COUNT units, in a process of its own. Prints its figures.
import fs from 'node:fs';
import { Master } from 'dcapi';
import { seconds } from './measure.mjs';

const [workingDirectory, count, step] = process.argv.slice(2);
let master;
let [files, watches] = [0, 0];
const open = () => Master.open({ workingDirectory, backend: 'local', instanceUUID: 'bench' });
const expectAll = (found) => {
  if (found !== Number(count)) throw new Error(`${step} found ${found} units`);
};
function countHandles() {
  const fds = fs.readdirSync('/proc/self/fdinfo');
  // The listing's own descriptor is closed by now.
  const info = (fd) =>
    fs.existsSync(`/proc/self/fdinfo/${fd}`) ? fs.readFileSync(`/proc/self/fdinfo/${fd}`, 'utf8') : '';
  files = Math.max(files, fds.length);
  watches = Math.max(
    watches,
    fds
      .map(info)
      .join()
      .match(/^inotify/gm)?.length ?? 0,
  );
}

const steps = {
  async create() {
    for (let n = 0; n < count; n += 1)
      await master.create({ key: `k${n}`, executable: '/bin/true', inputs: { in: { text: `${n}` } } });
  },
  reopen: async () => expectAll((await master.process({ result() {} })).total),
  list: async () => expectAll((await master.list()).length),
  destroy: async () => expectAll((await Promise.all((await master.list()).map((unit) => unit.destroy()))).length),
};

const timer = setInterval(countHandles, 250);
const took = await seconds(async () => {
  master = await open();
  await steps[step]();
  countHandles();
  await master.close();
});
clearInterval(timer);
console.log(JSON.stringify({ took, megabytes: process.resourceUsage().maxRSS / 1024, files, watches }));
