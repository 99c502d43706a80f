// The row that runs the same workflows through dcapi and through DAGMan, on one pool.
import fs from 'node:fs';
import { execa } from 'execa';
import { inInstance, trivial, withMaster } from './instances.mjs';
import { inFolder, seconds, sized, times } from './measure.mjs';

// DAGMan warns of a log in /tmp, where the benchmark's folders are, and by default a warning ends it.
const COMMON = ['DAGMAN_USE_STRICT = 0'];
const TUNED = [
  'DAGMAN_USER_LOG_SCAN_INTERVAL = 1',
  'DAGMAN_MAX_SUBMITS_PER_INTERVAL = 1000',
  'DAGMAN_SUBMIT_DELAY = 0',
  'DAGMAN_AGGRESSIVE_SUBMIT = true',
];
const NODE =
  'executable = /bin/true\nshould_transfer_files = NO\ntransfer_executable = false\noutput = $(JOB).out\nerror = $(JOB).err\nqueue\n';

/** `steps` has the number of jobs in each step. A step waits for all of the one before. */
function timeDcapi(steps) {
  const specs = steps.flatMap((count, step) =>
    times(count, (n) => ({ ...trivial(n), tag: `step${step}`, after: step > 0 ? `step${step - 1}` : [] })),
  );
  return inInstance('condor', (dir) =>
    seconds(() =>
      withMaster(dir, async (master) => {
        const { result, reason } = await (await master.submit(specs)).at(-1).wait();
        if (!result?.ok) throw new Error(`The last step did not succeed: ${reason}`);
      }),
    ),
  );
}

function timeDagman(steps, settings) {
  const names = steps.map((count, step) => times(count, (n) => `s${step}n${n}`));
  const dag = [
    'CONFIG dag.conf',
    ...names.flat().map((name) => `JOB ${name} node.sub`),
    ...names.slice(1).map((children, step) => `PARENT ${names[step].join(' ')} CHILD ${children.join(' ')}`),
  ];
  return inFolder(async (cwd) => {
    fs.writeFileSync(`${cwd}/node.sub`, NODE);
    fs.writeFileSync(`${cwd}/dag.conf`, `${[...COMMON, ...settings].join('\n')}\n`);
    fs.writeFileSync(`${cwd}/work.dag`, `${dag.join('\n')}\n`);
    const took = await seconds(async () => {
      await execa('condor_submit_dag', ['work.dag'], { cwd });
      await execa('condor_wait', ['work.dag.dagman.log'], { cwd });
    });
    if (!fs.readFileSync(`${cwd}/work.dag.dagman.log`, 'utf8').includes('(return value 0)'))
      throw new Error(`DAGMan failed: ${fs.readFileSync(`${cwd}/work.dag.dagman.out`, 'utf8').slice(-2000)}`);
    return took;
  });
}

async function compare(work, steps, target) {
  const ours = await timeDcapi(steps);
  const [plain, tuned] = [await timeDagman(steps, []), await timeDagman(steps, TUNED)];
  return [
    work,
    `${ours.toFixed(1)} s; DAGMan ${plain.toFixed(1)} s with its defaults, and ${tuned.toFixed(1)} s tuned`,
    `${(ours / plain).toFixed(2)} of DAGMan's time, and ${(ours / tuned).toFixed(2)} of its tuned time`,
    ours / plain <= target,
  ];
}

export const rows = {
  async dagman() {
    const [length, width] = [Math.max(2, sized(20)), sized(500)];
    return [
      await compare(`A chain of ${length} steps`, Array(length).fill(1), 0.2),
      await compare(`${width} jobs and one merge`, [width, 1], 0.6),
    ];
  },
};
