import { isRemoteImage } from '../model/container.js';
import { stat } from '../support/files.js';

/** The absolute path of an image that is a file on this host. Only the content of such an image is known. */
export function imageFileOf(container: string | undefined, resolve: (source: string) => string): string | undefined {
  if (container === undefined || isRemoteImage(container)) return undefined;
  const file = resolve(container);
  return stat(file)?.isFile() ? file : undefined;
}
