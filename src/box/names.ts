/** The names in a unit's directory that the config can change, under their config keys. */
export const DEFAULT_LAYOUT = {
  MasterMessageBox: '_dcapi_master_messages',
  ClientMessageBox: '_dcapi_client_messages',
  SubresultBox: '_dcapi_client_subresults',
  SystemMessageBox: '_dcapi_system_messages',
  SavedOutputs: '_dcapi_saved_output',
  CheckpointFile: '_dcapi_checkpoint',
  LogFile: 'dc_clientlog.txt',
  SubmitFile: '_dcapi_condor_submit.txt',
  CondorLog: '_dcapi_internal_log.txt',
};
export type Layout = typeof DEFAULT_LAYOUT;

/** The renamable boxes and files that a client must be told about. */
export const CLIENT_LAYOUT_KEYS = [
  'MasterMessageBox',
  'ClientMessageBox',
  'SubresultBox',
  'SystemMessageBox',
  'SavedOutputs',
  'CheckpointFile',
] as const satisfies (keyof Layout)[];

export const CLIENT_CONFIG = '_dcapi_configfile.txt';
export const STDOUT = 'dc_stdout.txt';
export const STDERR = 'dc_stderr.txt';
/** The file in the system message box that holds the fraction done. */
export const PROGRESS = 'progress';
/** The directory in the subresult box where C clients put their data. */
export const REAL_FILES = 'real_files';

export const MAX_MESSAGE_BYTES = 16_384;

export function checkpointName(layout: Layout, stage: 'creating' | 'finished'): string {
  return `${layout.CheckpointFile}_${stage}.txt`;
}

/** Says why `name` is not a plain file name, or returns undefined if it is one. */
export function plainNameFault(name: string): string | undefined {
  if (name === '' || name === '.' || name === '..') return 'it is not the name of a file';
  if (/[/\\]/.test(name)) return 'a slash or backslash could lead out of the directory';
  if (/[\0\r\n]/.test(name)) return 'it holds a line break or NUL';
  return Buffer.byteLength(name) > 255 ? 'it is longer than 255 bytes' : undefined;
}
