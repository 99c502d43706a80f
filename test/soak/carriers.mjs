// Finds and interrupts the carrier of a member, by the process id that the member has recorded.
import { execa } from 'execa';
import { read } from '../support/read.mjs';

const parentOf = (pid) => Number(/^PPid:\s*(\d+)/m.exec(read(`/proc/${pid}/status`))?.[1]);
const bundleOf = (pid) => /_dcapi_bundle_\w+\.sh\0(bundle-[^\0]+)/.exec(read(`/proc/${pid}/cmdline`))?.[1];

/** The bundle's name, and its processes above the member's parent: the carrier's shell and the job's launcher. */
export function carrierAbove(worker) {
  const bundle = bundleOf(worker);
  const pids = [];
  for (let pid = parentOf(worker); bundle && bundleOf(pid) === bundle; pid = parentOf(pid)) pids.push(pid);
  return pids.length > 0 ? { bundle, pids } : undefined;
}

export const KILLS = { killShell: [0, 1], killLauncher: [-1], killBoth: [0] };
export const EVICTIONS = { vacate: [], vacateFast: ['-fast'] };

/** `how` is a name from the two lists above. Resolves with whether the carrier was still there. */
export async function interrupt(how, { bundle, pids }, jobId) {
  if (how in EVICTIONS) {
    const { failed } = await execa('condor_vacate_job', [...EVICTIONS[how], jobId], { reject: false, timeout: 10_000 });
    return !failed;
  }
  const victims = pids.slice(...KILLS[how]).filter((pid) => bundleOf(pid) === bundle);
  for (const pid of victims) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch (error) {
      if (error.code !== 'ESRCH') throw error;
    }
  }
  return victims.length > 0;
}
