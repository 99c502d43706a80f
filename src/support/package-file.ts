import { fileURLToPath } from 'node:url';

/** The path of a file of this package. This module is two folders deep in it, also in the bundles. */
export function packageFile(name: string): string {
  return fileURLToPath(new URL(`../../${name}`, import.meta.url));
}
