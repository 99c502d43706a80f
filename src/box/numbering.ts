// Chooses the number of a new file in a box. It must be above every unread one, and listing the box for each file
// would make sending quadratic while nobody reads.
import { lstat } from '../support/files.js';

/** A master writes to the boxes of any number of units. Forgetting a box only costs one listing. */
const MAX_REMEMBERED = 1024;

/** The number that this process last used, by `<box>/<kind>`. */
const lastUsed = new Map<string, number>();

export function rememberNumber(prefix: string, number: number): void {
  if (lastUsed.size >= MAX_REMEMBERED) lastUsed.clear();
  lastUsed.set(prefix, number);
}

/**
 * The highest number in use, found without a listing, or undefined if the box must be listed. `counted` is the
 * writers' shared counter, which lags if one of them is slow or was killed.
 *
 * Readers take the lowest number first. So while this process's last file is unread, all later ones are still there,
 * and stepping over them finds the end. Once it has been read, a listing holds none of this process's files.
 */
export function probeHighest(prefix: string, counted: number): number | undefined {
  const own = lastUsed.get(prefix);
  if (own === undefined) return undefined;
  let number = Math.max(own, counted);
  while (lstat(`${prefix}.${number + 1}`)) number += 1;
  // This is checked last, because a reader may have removed files during the loop.
  return lstat(`${prefix}.${own}`) ? number : undefined;
}
