// Gives a local job the variables that HTCondor's starter would set for its share of the machine.
import { listDir } from '../../support/files.js';

/** The GPUs that this process may hand out. */
export function visibleGpus(): string[] {
  const chosen = process.env.CUDA_VISIBLE_DEVICES;
  if (chosen !== undefined)
    return chosen
      .split(',')
      .map((name) => name.trim())
      .filter((name) => /^[^-]/.test(name));
  return listDir('/dev')
    .filter((name) => /^nvidia\d+$/.test(name))
    .map((_, index) => String(index));
}

/** `gpus` is undefined on a machine that has none. A job that has been given none must not see the others'. */
export function shareVariables(cpus: number, gpus: string[] | undefined): [string, string][] {
  // The launcher makes the thread variables from it.
  const threads: [string, string][] = [['_DCAPI_CPUS', String(cpus)]];
  return gpus ? [...threads, ['CUDA_VISIBLE_DEVICES', gpus.join() || '-1']] : threads;
}
