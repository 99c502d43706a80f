// What a portal pays through `dcapi serve`, beside what it paid for the released command line.
import { once } from 'node:events';
import fs from 'node:fs';
import readline from 'node:readline';
import { execa } from 'execa';
import { buildRelease, MISSING, releaseDir } from '../test/support/release-build.mjs';
import { DCAPI } from './commands.mjs';
import { inInstance, processAll, trivial, withMaster } from './instances.mjs';
import { median, sized, spelled, times } from './measure.mjs';

const USERS = times(20, (n) => `user${n}`);
const EACH = sized(250);
const DOWNLOAD_MB = sized(1024);
const ROUNDS = 5;

/** Users submit in turns, so each one's units are spread over all batches. The release has tags, but no owners. */
const specsBy = (field) => times(EACH * USERS.length, (n) => ({ ...trivial(n), [field]: USERS[n % USERS.length] }));

function cpuSeconds(pid) {
  const nanoseconds = (thread) =>
    Number(fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8').split(' ')[0]);
  return fs.readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + nanoseconds(thread), 0) / 1e9;
}

/** Of the children that have ended, from clock ticks of 10 ms. */
function childrenCpuSeconds() {
  const fields = fs.readFileSync('/proc/self/stat', 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[13]) + Number(fields[14])) / 100;
}

const memoryMb = (pid) => Number(/VmRSS:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

function expectCount(found) {
  if (found !== EACH) throw new Error(`A list has ${found} units, not ${EACH}.`);
}

async function withServer(cwd, work) {
  const server = execa(process.execPath, [DCAPI, 'serve', '--port', '0', '--json'], { cwd, reject: false });
  try {
    const { url, token } = JSON.parse((await once(readline.createInterface(server.stdout), 'line'))[0]);
    const get = (path, headers) =>
      fetch(`${url}/v1${path}`, { headers: { authorization: `Bearer ${token}`, ...headers } });
    return await work(get, server.pid);
  } finally {
    server.kill();
    await server;
  }
}

async function releaseLists(cwd) {
  const master = await (await import(`${releaseDir}/dist/index.js`)).Master.open(`${cwd}/dcapi.conf`);
  await master.submit(specsBy('tag'));
  await processAll(master, EACH * USERS.length);
  await master.close();
  const before = childrenCpuSeconds();
  for (const user of USERS) {
    const args = [`${releaseDir}/dist/bin/dcapi.cjs`, 'ls', '--json', '--tag', user];
    expectCount((await execa(process.execPath, args, { cwd, lines: true })).stdout.length);
  }
  return childrenCpuSeconds() - before;
}

/** The CPU seconds of each round of lists. */
async function serverLists(dir) {
  await withMaster(dir, async (master) => {
    await master.submit(specsBy('owner'));
    await processAll(master, EACH * USERS.length);
  });
  return withServer(dir, async (get, pid) => {
    const rounds = [];
    while (rounds.length < ROUNDS) {
      const before = cpuSeconds(pid);
      for (const user of USERS) expectCount((await (await get('/units', { 'dcapi-owner': user })).json()).units.length);
      rounds.push(cpuSeconds(pid) - before);
    }
    return rounds;
  });
}

async function listsRow() {
  if (!(await buildRelease())) throw new Error(MISSING);
  const before = await inInstance('local', releaseLists);
  const rounds = await inInstance('local', serverLists);
  const ms = (seconds) => `${spelled(Math.round(seconds * 1000))} ms`;
  return [
    `CPU for the lists of ${USERS.length} users among ${spelled(EACH * USERS.length)} units`,
    `serve ${ms(median(rounds))} (its first round ${ms(rounds[0])}), the release's command ${ms(before)}`,
    `1/${Math.round(before / median(rounds))} of the release's`,
    median(rounds) < before / 100,
  ];
}

async function downloadRow(dir) {
  await withMaster(dir, async (master) => {
    await master.submit([
      { key: 'big', executable: 'truncate', args: ['-s', `${DOWNLOAD_MB}M`, 'out'], outputs: ['out'] },
    ]);
    await processAll(master, 1);
  });
  return withServer(dir, async (get, pid) => {
    await (await get('/units/big/files/out', { range: 'bytes=0-0' })).arrayBuffer();
    const before = memoryMb(pid);
    let [bytes, peak] = [0, before];
    for await (const chunk of (await get('/units/big/files/out')).body) {
      bytes += chunk.length;
      peak = Math.max(peak, memoryMb(pid));
    }
    if (bytes !== DOWNLOAD_MB * 2 ** 20) throw new Error(`Only ${bytes} bytes arrived.`);
    return [
      `The server's memory during a download of ${spelled(DOWNLOAD_MB)} MB`,
      `${Math.round(before)} MB before, ${Math.round(peak)} MB at most`,
      `${Math.round(peak - before)} MB more`,
      peak - before < 32,
    ];
  });
}

export const rows = { serve: async () => [await listsRow(), await inInstance('local', downloadRow)] };
