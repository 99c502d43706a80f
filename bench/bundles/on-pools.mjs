// on-pools.mjs [PYTHON]: runs short tasks on a shared pool and with file transfer, and prints the rows as JSON.
import { startPool } from '../../test/pool/pool.mjs';
import { entriesOf } from '../instances.mjs';
import { inTurns, mean, perSecond, removeFolders, sized, spelled, times } from '../measure.mjs';
import { commandLine, library, SLOTS, taskVine } from './contenders.mjs';

const python = process.argv[2];
// Most take a few hundredths of a second, and a few take several seconds.
const uneven = (n) => Math.min(6, 0.02 / (((n + 1) * 0.6180339887) % 1) ** 1.2).toFixed(2);
const WORKLOADS = {
  '`/bin/echo`': times(sized(10_000), () => 0),
  '0.1 s': times(sized(800), () => 0.1),
  '1 s': times(sized(96), () => 1),
  'uneven lengths': times(sized(400), (n) => Number(uneven(n))),
};
process.on('exit', removeFolders);

async function onPool(transfer, work) {
  const pool = await startPool({ transfer });
  const before = { ...process.env };
  Object.assign(process.env, pool.env);
  try {
    return await work();
  } finally {
    Object.assign(process.env, before);
    await pool.stop();
  }
}

let entries;
const figures = {};
await onPool(false, async () => {
  for (const [name, pauses] of Object.entries(WORKLOADS)) {
    const count = async (dir) => {
      entries ??= (await entriesOf(dir)).length / pauses.length;
    };
    const contenders = {
      ...(python && { peer: () => taskVine(python, pauses) }),
      library: () => library('condor', pauses, count),
      command: () => commandLine('condor', pauses),
    };
    // The first jobs wait either a second for the negotiator or not at all, and a median would jump between the two.
    figures[name] = await inTurns(pauses[0] === 0 ? 7 : 1, contenders, mean);
  }
});
await onPool(true, async () => {
  for (const [name, pauses] of Object.entries(WORKLOADS)) figures[name].transfer = await commandLine('condor', pauses);
});

const rows = Object.entries(WORKLOADS).map(([name, pauses]) => {
  const { peer, library, command, transfer } = figures[name];
  const ideal = pauses.reduce((sum, pause) => sum + pause, 0) / SLOTS;
  const shown = (took) => `${took.toFixed(1)} s${ideal ? '' : ` (${perSecond(pauses.length, took)})`}`;
  const ours = `library ${shown(library)}; command line ${shown(command)}; with file transfer ${shown(transfer)}`;
  const theirs = peer ? `TaskVine ${shown(peer)}` : 'TaskVine skipped';
  return [
    `${spelled(pauses.length)} tasks of ${name}, \`--bundle auto\``,
    `${ours}; ${theirs}${ideal ? `; with no overhead ${shown(ideal)}` : ''}`,
    peer ? `${[library, command, transfer].map((took) => (peer / took).toFixed(2)).join(', ')} times its rate` : '',
    peer && !ideal ? peer / Math.max(library, command) >= 2 : undefined,
  ];
});
rows.push(['Directory entries for a bundled unit', '', `${entries.toFixed(1)} each`, entries <= 5]);
console.log(JSON.stringify(rows));
