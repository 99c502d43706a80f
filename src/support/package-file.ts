import { fileURLToPath } from 'node:url';

/** The path of a file of this package. This module is two folders deep in it, also in the command line's bundle. */
export function packageFile(name: string): string {
  return fileURLToPath(new URL(`../../${name}`, import.meta.url));
}
