import { createHash } from 'node:crypto';

/** Seeded numbers from 0 up to 1. */
export function random(seed) {
  let count = 0;
  return () => createHash('sha256').update(`${seed}/${count++}`).digest().readUInt32BE() / 2 ** 32;
}
