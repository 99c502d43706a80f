import type { SubmitFile } from '../backends/condor/submit-files/read.js';
import { Tools } from '../backends/condor/tools.js';
import type { Config } from '../config/config.js';
import type { Engine } from '../engine/engine.js';
import { DcapiError } from '../errors.js';
import { checkOptions } from '../model/filter.js';
import type { SubmitFileOptions } from './types.js';

export async function expandSubmitFile(
  { backends, catalog }: Engine,
  config: Config,
  file: string,
  options: SubmitFileOptions,
): Promise<SubmitFile> {
  checkOptions('option', options, ['signal', 'variables']);
  if (typeof file !== 'string') throw new DcapiError('BAD_ARGUMENT', 'Expected the path of a submit file.');
  const { readSubmitFile } = await import('../backends/condor/submit-files/read.js');
  return readSubmitFile(file, {
    tools: new Tools(config.setting('SchedulerTimeout')),
    workingDirectory: catalog.instance.paths.workingDirectory,
    variables: options.variables ?? {},
    transfers: async () =>
      backends.choose().backend.name === 'condor' && (await backends.condor.transferFor(undefined)).transfer,
    signal: options.signal,
  });
}
