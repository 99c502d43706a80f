// Gives a local job the variables that HTCondor's starter would set for its share of the machine.
import { listDir } from '../../support/files.js';

/** HTCondor's default for STARTER_NUM_THREADS_ENV_VARS. */
const THREAD_VARIABLES = `CUBACORES GOMAXPROCS JULIA_NUM_THREADS MKL_NUM_THREADS NUMEXPR_NUM_THREADS OMP_NUM_THREADS
  OMP_THREAD_LIMIT OPENBLAS_NUM_THREADS PYTHON_CPU_COUNT ROOT_MAX_THREADS TF_LOOP_PARALLEL_ITERATIONS TF_NUM_THREADS`.split(
  /\s+/,
);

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
  const threads = THREAD_VARIABLES.map((name): [string, string] => [name, String(cpus)]);
  return gpus ? [...threads, ['CUDA_VISIBLE_DEVICES', gpus.join() || '-1']] : threads;
}
