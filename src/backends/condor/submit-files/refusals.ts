// What a submit file can ask for and a unit cannot do.
import { isUrl } from '../../../model/placement.js';
import { refuse } from '../../../model/spec.js';
import type { JobAd } from './job-ad.js';

const UNIVERSES: Record<number, string> = {
  7: 'scheduler',
  9: 'grid',
  10: 'java',
  11: 'parallel',
  12: 'local',
  13: 'vm',
};
const PLAIN_RETRIES = /^NumJobCompletions > JobMaxRetries \|\| ExitCode (=\?=|==|is) 0$/;
const TEXTS = {
  Cmd: 'executable',
  Args: 'arguments',
  Arguments: 'arguments',
  Environment: 'environment',
  In: 'input',
  Out: 'output',
  Err: 'error',
  TransferInput: 'transfer_input_files',
  TransferOutput: 'transfer_output_files',
  TransferOutputRemaps: 'transfer_output_remaps',
};

export function checkJob(ad: JobAd): void {
  const has = (name: string): boolean => ad.expression(name) !== undefined;
  const universe = ad.number('JobUniverse') ?? 5;
  const retries = has('JobMaxRetries');
  const obstacles: [boolean, string][] = [
    [universe !== 5, `universe = ${UNIVERSES[universe] ?? universe} (units are vanilla or container jobs)`],
    [!ad.text('Cmd'), 'a job without an executable (name the program in the image)'],
    [ad.number('JobStatus') === 5, 'hold (submit, and then use dcapi hold)'],
    [has('IsNoopJob'), 'noop_job'],
    [has('RemoteIwd'), 'remote_initialdir'],
    [has('DAGManNodesLog'), 'dagman_log'],
    [has('TransferPlugins'), "transfer_plugins (only the pool's own plugins work)"],
    [has('OutputDestination'), 'output_destination (give each file its URL in transfer_output_remaps)'],
    [has('OutputDirectory'), 'output_directory (use transfer_output_remaps)'],
    [has('CheckpointDestination'), 'checkpoint_destination'],
    [ad.is('WantParallelScheduling'), 'WantParallelScheduling'],
    [isUrl(ad.text('Out') ?? '') || isUrl(ad.text('Err') ?? ''), 'a URL as output or error'],
    [has('JobSuccessExitCode') && ad.number('JobSuccessExitCode') !== 0, 'success_exit_code (only 0 is a success)'],
    [
      retries && !has('JobSuccessExitCode') && !PLAIN_RETRIES.test(ad.expression('OnExitRemove') ?? ''),
      'retry_until or on_exit_remove beside max_retries',
    ],
    [
      ad.text('WhenToTransferOutput') === 'ON_EXIT_OR_EVICT',
      'when_to_transfer_output = ON_EXIT_OR_EVICT (use checkpoint_exit_code with transfer_checkpoint_files)',
    ],
    [
      has('SuccessCheckpointExitCode') && !has('TransferCheckpoint'),
      'checkpoint_exit_code without transfer_checkpoint_files',
    ],
    ...Object.entries(TEXTS).map(([name, command]): [boolean, string] => [
      ad.text(name)?.includes('$$(') ?? false,
      `$$() in ${command} (its value is not known until the job is matched)`,
    ]),
  ];
  const found = obstacles.flatMap(([applies, what]) => (applies ? what : []));
  if (found.length > 0) refuse(`dcapi cannot honour ${found.join(', nor ')}.`);
}
