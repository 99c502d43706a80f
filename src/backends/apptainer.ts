// What apptainer must be told so that the launcher works inside an image, whoever starts it.
import path from 'node:path';
import type { StoredSpec } from '../model/schema.js';
import { quoted, refuse } from '../model/spec.js';
import { shellWord } from '../support/shell.js';
import type { JobRequest } from './backend.js';

/** Without file transfer the launcher needs the instance, the linked inputs, and the image in order to check it. */
export function pathsToMount({ spec, paths, resolve }: JobRequest, imageFile: string | undefined): string[] {
  const links = spec.inputs.flatMap(({ mode, source }) => (mode === 'link' && source ? resolve(source) : []));
  return [...new Set([path.resolve(paths.dir, '../..'), ...links, ...(imageFile ? [imageFile] : [])])];
}

export function bindList(files: string[]): string {
  const odd = files.find((file) => /[,:$`\\"\r\n]/.test(file));
  if (odd)
    refuse(
      `apptainer cannot mount ${quoted(odd)}, because the path holds a comma, colon, quote, backslash or dollar sign. Rename it, or use file transfer.`,
    );
  return files.join();
}

/** Steps for the start of a plan. apptainer ignores a HOME that it is given. */
export function homeSteps({ env }: Pick<StoredSpec, 'env'>): string[] {
  return env.flatMap(([name, value]) => (name === 'HOME' ? `export HOME=${shellWord(value)}` : []));
}
